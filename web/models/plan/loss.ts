// The error that a plan counts for one tensor in one scheme. No information is never taken for no error.
import { sizeOf } from '../../core/arguments.js';
import { formatOf } from '../../core/format-table.js';
import type { Measurement } from '../../core/types.js';
import { quoted, someOf } from '../limits.js';
import type { TensorAnalysis } from '../types/analysis.js';

/** Why a figure of the analysis was set aside: the rows that were read, or the importance, hide the error. */
export type Doubt = 'values' | 'importance';

export interface Loss {
  /** Mean squared error over the tensor's mean square. */
  error: number;
  sqnrDb: number | null;
  doubt?: Doubt;
}

/** A figure below this share of what it is compared with says nothing about the rest of the tensor. */
const NEXT_TO_NOTHING = 0.01;

/** About what bell-shaped values lose in a block format: 6 dB for each bit after the first. */
const usualError = (bytes: number, shape: readonly number[]): number => 4 ** (1 - (8 * bytes) / sizeOf(shape));

/** `bytes` is the whole tensor's size in the report's scheme. */
export function lossOf(tensor: TensorAnalysis, report: Measurement, bytes: number): Loss {
  const { stats, estimate, shape, byteLength } = tensor;
  const { rmse, weightedRmse = rmse, sqnrDb } = report;
  const power = stats ? stats.mean ** 2 + stats.std ** 2 : 0;
  const relative = (rootMeanSquare: number) => (power > 0 ? rootMeanSquare ** 2 / power : 0);
  const [plain, weighted] = [relative(rmse), relative(weightedRmse)];

  const usual = usualError(bytes, shape);
  // A scheme that saves no bytes may well be exact, as fp32 is for F16, and never displaces the stored tensor.
  if ((estimate || !stats) && bytes < byteLength && plain < NEXT_TO_NOTHING * usual) {
    // Many F32 tensors hold 16-bit values, so it is no surprise that a 16-bit float loses nothing.
    if (formatOf(report.fallback ?? report.scheme)?.family === 'cast') return { error: usual, sqnrDb };
    return { error: usual, sqnrDb: -10 * Math.log10(usual), doubt: 'values' };
  }
  // A calibration weights each token by how much it matters, so no channel hides the others.
  if (tensor.sensitivity !== undefined) return { error: weighted, sqnrDb };
  // Importance may raise the error, but never lower it. It is a mean over tokens, so a channel that is huge on one token
  // can be nearly all of it. The encoder fits that column almost exactly, and the other tokens meet the plain error.
  const error = Math.max(plain, weighted);
  return { error, sqnrDb, ...(weighted < NEXT_TO_NOTHING * plain && { doubt: 'importance' }) };
}

const NOTICES: Record<Doubt, (names: string) => string> = {
  values: (names) =>
    `The sampled rows of ${names} lose next to nothing in some schemes, as zero or constant rows do. That says nothing ` +
    'of the other rows, so the plan assumes the usual error for those schemes. Analyse without a sample to measure it.',
  importance: (names) =>
    `The importance matrix gives next to no weight to the error of ${names}: it is zero there, or a few huge channels ` +
    'hide the others. The plan counts all columns alike there.',
};

/** One notice for each kind of doubt, naming the tensors that have it. */
export function doubtNotices(
  items: readonly { tensor: TensorAnalysis; candidates: readonly { doubt?: Doubt }[] }[],
): string[] {
  return Object.entries(NOTICES).flatMap(([kind, notice]) => {
    const doubted = items.filter(({ candidates }) => candidates.some(({ doubt }) => doubt === kind));
    return doubted.length > 0 ? notice(someOf(doubted.map(({ tensor }) => quoted(tensor.name)))) : [];
  });
}
