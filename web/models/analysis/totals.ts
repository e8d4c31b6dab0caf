// Adds the tensors' reports up to figures for the whole model.
import { sizeOf } from '../../core/arguments.js';
import type { TensorAnalysis, Total } from '../types/analysis.js';

/** By the name of a packed weight, what its parts take besides its codes. */
export function partBytes(tensors: readonly Pick<TensorAnalysis, 'scaleOf' | 'byteLength'>[]): Map<string, number> {
  const bytes = new Map<string, number>();
  for (const { scaleOf, byteLength } of tensors) {
    if (scaleOf !== undefined) bytes.set(scaleOf, (bytes.get(scaleOf) ?? 0) + byteLength);
  }
  return bytes;
}

/** The total of the scheme at `index` in every tensor's reports. Tensors are added in the model's order. */
export function totalOf(tensors: readonly TensorAnalysis[], scheme: string, index: number): Total {
  const counts = { quantized: 0, fallbacks: 0, kept: 0, unfit: 0 };
  let [bytes, values, quantizedValues, maxError, signal, noise] = [0, 0, 0, 0, 0, 0];
  let worst: { name: string; sqnrDb: number } | undefined;
  let estimated = false;
  const scaleBytes = partBytes(tensors);
  for (const { name, shape, byteLength, kept, scaleOf, estimate, stats, reports } of tensors) {
    if (scaleOf !== undefined) continue;
    const size = sizeOf(shape);
    const report = reports[index];
    const copied = kept || scheme === 'keep' || (report?.error === undefined && report?.fallback === 'keep');
    values += size;
    if (copied || !stats || !report || report.error !== undefined) {
      bytes += byteLength + (scaleBytes.get(name) ?? 0);
      counts[copied ? 'kept' : 'unfit']++;
      continue;
    }
    counts.quantized++;
    if (report.fallback !== undefined) counts.fallbacks++;
    bytes += report.bytes;
    quantizedValues += size;
    maxError = Math.max(maxError, report.maxError);
    signal += size * (stats.mean ** 2 + stats.std ** 2);
    noise += size * report.rmse ** 2;
    estimated ||= estimate === true;
    if (report.sqnrDb !== null && !(worst && worst.sqnrDb <= report.sqnrDb)) worst = { name, sqnrDb: report.sqnrDb };
  }
  return {
    scheme,
    bytes,
    bitsPerValue: values > 0 && !tensors.some(({ uncounted }) => uncounted) ? (8 * bytes) / values : 0,
    maxError,
    rmse: noise > 0 ? Math.sqrt(noise / quantizedValues) : 0,
    sqnrDb: noise > 0 && signal > 0 ? 10 * Math.log10(signal / noise) : null,
    ...counts,
    ...(worst && { worst: worst.name }),
    ...(estimated && { estimate: true }),
  };
}
