// Tells whether some floats are others rounded to 16 bits, whatever type each is stored in now.
import { bytesOf, passes } from '../../core/engine/jobs.js';
import type { ModelsEngine } from '../../core/engine/models-engine.js';
import { QuantscopeError } from '../../core/errors.js';

const DTYPES = { fp16: 'F16', bf16: 'BF16' };
type Half = keyof typeof DTYPES;

/** The step between fp16's smallest values, where it is coarser than bf16. */
const FP16_STEP = 2 ** -24;
/** Sums of the same squares in another order differ by less than this share. */
const SUMMING = 1e-12;

/** Undefined if the type cannot hold the values. */
function rounded(engine: ModelsEngine, values: Float32Array, half: Half): Float32Array | undefined {
  const job = engine.call((wasm) => new wasm.EncoderJob(half, [values.length], {}));
  try {
    for (const push of passes(engine, [job])) push(values);
    const bytes = engine.call(() => bytesOf(job.drain().data).slice());
    const result = new Float32Array(values.length);
    engine.call((wasm) => wasm.decodeElements(DTYPES[half], bytes, 0, result));
    return result;
  } catch (error) {
    if (error instanceof QuantscopeError && error.code === 'OVERFLOW') return undefined;
    throw error;
  } finally {
    job.delete();
  }
}

/** Some converters make bf16 by dropping each value's two low bytes. */
const cutToBf16 = ({ buffer, byteOffset, length }: Float32Array) =>
  new Float32Array(new Uint32Array(buffer, byteOffset, length).map((bits) => bits & 0xffff0000).buffer);

/**
 * No values of a type are nearer to `wide` than its rounding, so a sum of squares tests every value at once, and lets a
 * tie go either way. That also covers fp16 and bf16 that were each rounded from one original.
 */
function isRoundingOf(engine: ModelsEngine, wide: Float32Array, narrow: Float32Array): boolean {
  const apart = (a: Float32Array, b?: Float32Array) =>
    b ? engine.call((wasm) => wasm.sumPair(a, b)).squared : Number.NaN;
  const fits = (values: Float32Array, half: Half) => apart(values, rounded(engine, values, half)) === 0;
  const slack = fits(wide, 'fp16') || fits(narrow, 'fp16') ? wide.length * FP16_STEP ** 2 : 0;
  function isNearest(from: Float32Array | undefined, half: Half): boolean {
    if (!from) return false;
    const least = apart(from, rounded(engine, from, half));
    return apart(from, narrow) <= least * (1 + SUMMING) + (least > 0 ? slack : 0);
  }
  if (fits(narrow, 'fp16') && isNearest(wide, 'fp16')) return true;
  if (!fits(narrow, 'bf16')) return false;
  return isNearest(wide, 'bf16') || isNearest(rounded(engine, wide, 'fp16'), 'bf16') || !apart(narrow, cutToBf16(wide));
}

/** Either may be the narrower. NaNs and infinities are passed over. */
export function isRounding(engine: ModelsEngine, sides: [Float32Array, Float32Array]): boolean {
  const [a, b] = sides.map((side) => side.map((value) => (Number.isFinite(value) ? value : 0))) as typeof sides;
  return isRoundingOf(engine, a, b) || isRoundingOf(engine, b, a);
}
