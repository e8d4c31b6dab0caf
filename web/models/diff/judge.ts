// Tells a difference that the stored types explain from one that they do not.
import type { Engine } from '../../core/engine/engine.js';
import { storedType } from '../../core/format-table.js';
import { layoutOf } from '../../core/schemes.js';
import { codeBits, holdsReals, isQuantized, storedScheme } from '../tensors/dtypes.js';
import { leavesOf, matrixOf, type StoredTensor } from '../tensors/tensor.js';
import type { Match } from '../types/diff.js';
import { LONGEST_WHOLE_ROW, type MeasuredPair, type Trial } from '../workers/measure-pair.js';
import { type Both, both, isBuffer, type Pair } from './pairing.js';

/** A quantizer that heeds importance or feeds errors back loses more than ours on the values themselves. In RMSE. */
const MARGIN = 2;
/** Arithmetic in f32 leaves at least this SQNR, and rounding to bf16 at least the second. */
const [F32_DB, BF16_DB] = [120, 48];
/** Values that are this few bits finer than a scheme may lie on its grid, so that trying it on them loses too little. */
const FINER_BY_BITS = 2;

/** Well under what any format of that many bits gives on weights. Unrelated values give less than 0. */
const leastSqnrDb = (bits: number) => Math.max(4 * bits - 8, 0);

/** What a pair's difference is held against. */
export interface Yardstick {
  trials: Trial[];
  /** Set if neither side is quantized. There are then no trials. */
  floats?: true;
  /** Where no trial tells: an SQNR that is good enough. If `firm`, one below it is too low. */
  bound?: { sqnrDb: number; firm: boolean };
}

/** How many of a row's values share a packed weight's scale, or 0 if scales span rows. */
function groupLength({ view }: StoredTensor): number {
  if (view?.kind === 'reordered') return groupLength(view.sources[0]);
  return view?.kind === 'patches' && view.patch[0] === 1 ? view.patch[1] : 0;
}

/** The tensor's own scheme, or for packed codes the plain integers of their width and groups. */
function schemeLike(tensor: StoredTensor): string | undefined {
  const own = storedScheme(tensor);
  const [codes] = leavesOf(tensor) as [StoredTensor];
  if (own || !tensor.entry || storedType(codes.dtype)?.family === 'minifloat') return own;
  const [bits, length] = [tensor.maySpareBit ? 7 : (codeBits(tensor) ?? 0), groupLength(tensor)];
  if (bits < 2) return undefined;
  const [, columns] = matrixOf(tensor.shape);
  // A convolution's channel is many rows.
  if (length > columns && length % columns === 0 && tensor.shape.length > 2) return `int${bits}:flat=${length}`;
  return length > 0 ? `int${bits}:block=${Math.min(length, columns)}` : `int${bits}`;
}

/** Whether the scheme does to some rows what it does to them in the whole tensor. */
function goesByRows(engine: Engine, scheme: string, shape: readonly number[]): boolean {
  const [rows, columns] = matrixOf(shape);
  try {
    const [all, one] = [layoutOf(engine, scheme, shape), layoutOf(engine, scheme, [1, columns])];
    return !all.globalScale && all.scales === rows * one.scales && (columns <= LONGEST_WHOLE_ROW || all.scales === 0);
  } catch {
    return false;
  }
}

/** `bits` is what each side stores for a value. */
export function yardstickFor(engine: Engine, { sides, cut }: Pair, bits: Both<number>): Yardstick {
  if (!sides.every(({ stored }) => holdsReals(stored))) return { trials: [] };
  const quantized = both(sides, ({ stored }) => isQuantized(stored));
  if (!quantized.includes(true)) return { floats: true, trials: [] };
  const coarse = quantized[0] && !(quantized[1] && bits[1] <= bits[0]) ? 0 : 1;
  const fine = coarse === 0 ? 1 : 0;
  const { stored, turned } = sides[coarse];
  // A converted tensor has become floats, and no longer says how it was quantized.
  if (stored.quantizedAs) return { trials: [], bound: { sqnrDb: BF16_DB, firm: false } };
  // A bias in 32 bits has the scale of its product, whatever its own range.
  if ((codeBits(stored) ?? 0) > 16) return { trials: [], bound: { sqnrDb: leastSqnrDb(8), firm: false } };
  const scheme = schemeLike(stored);
  const byRows = scheme !== undefined && goesByRows(engine, scheme, stored.shape);
  const isFinerEnough = !quantized[fine] || bits[fine] >= bits[coarse] + FINER_BY_BITS;
  const canTry = scheme !== undefined && isFinerEnough && !turned && (byRows || !cut);
  // With a scale for many rows, an outlier can cost any amount.
  const firm = (scheme === undefined || byRows) && !sides[fine].stored.quantizedAs;
  return {
    trials: canTry ? [{ side: fine, scheme, whole: !byRows }] : [],
    bound: { sqnrDb: leastSqnrDb(Math.min(bits[coarse], codeBits(stored) ?? bits[coarse])), firm },
  };
}

/** `loosely` is set where only the bound spoke for the pair. */
export function judge(
  { sides }: Pair,
  { floats, bound }: Yardstick,
  { sums, trials, isRounding }: MeasuredPair,
  sqnrDb: number | null,
): { match: Match; loosely?: true } {
  const roundedIf = (fits: boolean) => ({ match: fits ? 'rounded' : 'different' }) as const;
  if (sums.nonFiniteChanged > 0) return { match: 'different' };
  if (sqnrDb === null) return { match: 'identical' };
  if (floats) {
    if (isRounding) return { match: 'rounded' };
    // Values that were rounded before a constant was added no longer show it.
    if (sides.some(({ shifted }) => shifted)) return roundedIf(sqnrDb >= BF16_DB);
    // Each program works a buffer out in its own way. A weight is only ever copied.
    return roundedIf(isBuffer(sides[0].stored) && sqnrDb >= F32_DB);
  }
  if (!bound) return { match: 'different' };
  const [trial] = trials;
  if (trial?.lost !== undefined) return roundedIf(trial.found <= MARGIN * trial.lost || sqnrDb >= F32_DB);
  if (sqnrDb >= bound.sqnrDb) return { match: 'rounded', loosely: true };
  return { match: bound.firm ? 'different' : 'unknown' };
}
