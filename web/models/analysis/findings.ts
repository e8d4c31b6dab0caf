// Turns what was measured on a tensor, or on a sample of it, into its entry in an analysis.
import { sizeOf } from '../../core/arguments.js';
import type { ModelsEngine } from '../../core/engine/models-engine.js';
import { layoutOf } from '../../core/schemes.js';
import type { Measurement, Report } from '../../core/types.js';
import { schemeFor } from '../architectures/fallback.js';
import { shortRowsAdvice } from '../architectures/short-rows.js';
import { codeBits, isUncounted } from '../tensors/dtypes.js';
import type { StoredTensor } from '../tensors/tensor.js';
import type { Flag, KeepReason, TensorAnalysis } from '../types/analysis.js';
import type { Measured, Outliers } from '../workers/measure.js';
import { type Selection, sourceRow } from './sample.js';

export interface Subject {
  tensor: StoredTensor;
  /** What a packed weight's scales and other parts take. */
  partBytes: number;
  kept?: KeepReason;
  /** For each scheme, the one that the output file would hold this tensor in. */
  held: readonly string[];
  selection?: Selection;
}

/** The schemes that have to be measured for these. */
export const encodedIn = (schemes: readonly string[]): string[] =>
  [...new Set(schemes)].filter((each) => each !== 'keep');

const perValue = (bytes: number, shape: readonly number[]) => (sizeOf(shape) > 0 ? (8 * bytes) / sizeOf(shape) : 0);

/** The report of `keep`, which copies the stored bytes whatever they hold. A packed weight's other parts have
 * reports of their own, so they count in its bits but not in its bytes. */
function asStored(tensor: StoredTensor, partBytes: number): Measurement {
  const { shape, byteLength: bytes } = tensor;
  return {
    ...{ scheme: 'keep', bytes, bitsPerValue: perValue(bytes + partBytes, shape) },
    ...{ maxError: 0, meanError: 0, rmse: 0, cosine: 1, sqnrDb: null, clipped: 0, padding: 0 },
    ...{ levels: 2 ** Math.min(codeBits(tensor) || 32, 32), levelsUsed: null },
  };
}

/** A sample's report with the whole tensor's size, which follows from the shape unless widths vary. */
function scaledUp(
  engine: ModelsEngine,
  report: Measurement,
  shape: readonly number[],
  sampled: Selection,
): Measurement {
  const factor = sizeOf(shape) / sizeOf(sampled.shape);
  const { data, parameterBytes, widths, padding } = layoutOf(engine, report.fallback ?? report.scheme, shape);
  const bytes = widths > 0 ? Math.round(report.bytes * factor) : data + parameterBytes;
  return {
    ...report,
    bytes,
    bitsPerValue: perValue(bytes, shape),
    padding: padding / (sizeOf(shape) + padding),
    clipped: Math.round(report.clipped * factor),
  };
}

function outlierFlags(axis: 'rows' | 'columns', { count, ratio, largest }: Outliers, selection?: Selection): Flag[] {
  if (count === 0) return [];
  const channels = Array.from(largest, (index) => (selection && axis === 'rows' ? sourceRow(selection, index) : index));
  const noun = axis.slice(0, -1);
  const times = ratio < 1e6 ? Math.round(ratio) : ratio.toExponential(1);
  const message = `${count} outlier ${count === 1 ? noun : axis}: ${noun} ${channels[0]} peaks at ${times} times the median ${noun}`;
  return [{ kind: 'outliers', axis, count, ratio, channels, message }];
}

function reportFlags(report: Report, columns: number, isForOperator: boolean): Flag[] {
  const { scheme } = report;
  if (report.error !== undefined) return [{ kind: 'unfit', scheme, message: `${scheme}: ${report.error}` }];
  const { fallback } = report;
  if (fallback === undefined) return [];
  const outcome = fallback === 'keep' ? 'the stored type is kept' : `${fallback} is used`;
  const forOperator = fallback === 'keep' ? 'Codes would save nothing' : "The weight's operator limits its scheme";
  const cause = isForOperator ? forOperator : `${scheme} cannot take rows of ${columns} values`;
  return [{ kind: 'fallback', scheme, fallback, message: `${cause}, so ${outcome}` }];
}

/** `measured.reports` follows `encodedIn(held)`. */
export function toFindings(
  engine: ModelsEngine,
  { tensor, partBytes, kept, held, selection }: Subject,
  schemes: readonly string[],
  measured: Measured,
): TensorAnalysis {
  const { name, shape, dtype, byteLength, scaleOf } = tensor;
  const { description } = measured;
  const flags: Flag[] = [];
  let { fault } = measured;
  if (fault) flags.push({ kind: 'unreadable', message: fault.error });
  else if (description) {
    const count = description.stats.nonFinite;
    if (count > 0) {
      const error = `${count} ${selection ? 'sampled ' : ''}${count === 1 ? 'value is' : 'values are'} NaN or infinite`;
      fault = { code: 'NON_FINITE', error };
      flags.push({ kind: 'non-finite', count, message: error });
    }
    // The rows and columns of scales and masks are not a weight's channels.
    const axes = kept === 'scale' || kept === 'buffer' ? [] : (['columns', 'rows'] as const);
    for (const axis of axes) flags.push(...outlierFlags(axis, description[axis], selection));
  }
  const encoded = encodedIn(held);
  const reports = schemes.map((scheme, index): Report => {
    if (scheme === 'keep' && !isUncounted(tensor)) return asStored(tensor, partBytes);
    const used = held[index] as string;
    let report = measured.reports[encoded.indexOf(used)] as Report;
    const isCopied = !isUncounted(tensor) && schemeFor(engine, used, tensor) === 'keep';
    if (isCopied) report = { ...asStored(tensor, partBytes), scheme, fallback: 'keep' };
    else if (fault) return { scheme, ...fault };
    else if (used !== scheme) report = { ...report, scheme, ...(report.error === undefined && { fallback: used }) };
    if (!kept) flags.push(...reportFlags(report, shape.at(-1) ?? 1, used !== scheme));
    if (report.error !== undefined) return report;
    const advice = !kept && shortRowsAdvice(engine, used, shape);
    if (advice) flags.push({ kind: 'short-rows', scheme, message: advice });
    return selection && !isCopied ? scaledUp(engine, report, shape, selection) : report;
  });
  return {
    ...{ name, shape: [...shape], dtype, byteLength },
    ...(kept && { kept }),
    ...(scaleOf !== undefined && { scaleOf }),
    ...(isUncounted(tensor) && { uncounted: true }),
    ...(selection && { estimate: true }),
    stats: description?.stats ?? null,
    reports,
    flags,
  };
}
