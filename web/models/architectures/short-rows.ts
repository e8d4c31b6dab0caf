// Blocks run along the last axis. In a convolution that is the kernel's width, where no block fits.
import { sizeOf } from '../../core/arguments.js';
import type { ModelsEngine } from '../../core/engine/models-engine.js';
import { formatOf } from '../../core/format-table.js';
import { layoutOf } from '../../core/schemes.js';

/** No format has blocks of fewer values. */
const SMALLEST_BLOCK = 16;

/** A sentence, if this canonical scheme's blocks are cut short by the tensor's last axis. The scheme must fit its rank. */
export function shortRowsAdvice(engine: ModelsEngine, scheme: string, shape: readonly number[]): string | undefined {
  const [outputs = 0, width = 0] = [shape[0], shape.at(-1)];
  if (shape.length < 3 || width >= SMALLEST_BLOCK || sizeOf(shape) <= outputs * width) return undefined;
  const fallsBack = (formatOf(scheme)?.rowMultiple ?? 1) > 1;
  // Blocks are cut short if longer rows would need no more scales.
  const scalesFor = (columns: number) => layoutOf(engine, scheme, shape.with(-1, columns)).scales;
  if (!fallsBack && (scalesFor(width) < sizeOf(shape) / width || scalesFor(width + 1) > scalesFor(width)))
    return undefined;
  const outcome = fallsBack
    ? 'no block fits and it is not quantized'
    : `each scale serves only ${width === 1 ? 'one value' : `${width} values`}`;
  return (
    `${scheme} runs its blocks along the last axis, which is only ${width} wide here, as in a convolution, so ${outcome}. ` +
    'Use blocks over the flattened tensor, such as int4:flat=32, or a scale for each output, such as int8:axis=0'
  );
}
