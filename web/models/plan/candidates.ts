// What each tensor may become in a plan, with its size and its error.

import type { ToolsEngine } from '../../core/engine/tools-engine.js';
import { QuantscopeError, toQuantscopeError } from '../../core/errors.js';
import { canonicalScheme, layoutOf, resolveScheme } from '../../core/schemes.js';
import type { Measurement } from '../../core/types.js';
import { quoted } from '../limits.js';
import type { TensorAnalysis } from '../types/analysis.js';
import type { PlanFormat } from '../types/plan.js';
import { ggmlTypeOf, ggufBytes } from '../writers/gguf.js';

export interface Candidate {
  scheme: string;
  bytes: number;
  /** Mean squared error over the tensor's mean square. Null if it was not measured. */
  error: number | null;
  sqnrDb: number | null;
}

/** An FP8 weight's companion scale is written only if the weight is kept, so its bytes count as the weight's. */
export function withScalesFolded(tensors: readonly TensorAnalysis[]): TensorAnalysis[] {
  const scaleBytes = new Map(tensors.map(({ scaleOf, byteLength }) => [scaleOf, byteLength]));
  return tensors.map((tensor) => ({
    ...tensor,
    byteLength: tensor.scaleOf === undefined ? tensor.byteLength + (scaleBytes.get(tensor.name) ?? 0) : 0,
  }));
}

export const asStored = ({ byteLength }: TensorAnalysis): Candidate => ({
  scheme: 'keep',
  bytes: byteLength,
  error: 0,
  sqnrDb: null,
});

function toCandidate(tensor: TensorAnalysis, report: Measurement, format: PlanFormat): Candidate {
  const scheme = report.fallback ?? report.scheme;
  const power = tensor.stats ? tensor.stats.mean ** 2 + tensor.stats.std ** 2 : 0;
  return {
    scheme,
    bytes: format === 'gguf' ? ggufBytes(tensor, scheme) : report.bytes,
    error: power > 0 ? (report.weightedRmse ?? report.rmse) ** 2 / power : 0,
    sqnrDb: report.sqnrDb,
  };
}

/** The analysed schemes that the tensor can take and the format can store. */
export const measured = (tensor: TensorAnalysis, format: PlanFormat): Candidate[] =>
  tensor.reports
    .filter((report): report is Measurement => report.error === undefined && report.scheme !== 'keep')
    .filter((report) => format !== 'gguf' || ggmlTypeOf(report.fallback ?? report.scheme))
    .map((report) => toCandidate(tensor, report, format));

function unmeasured(engine: ToolsEngine, tensor: TensorAnalysis, scheme: string, format: PlanFormat): Candidate {
  if (format === 'gguf') return { scheme, bytes: ggufBytes(tensor, scheme), error: null, sqnrDb: null };
  const { data, parameterBytes, widths } = layoutOf(engine, scheme, tensor.shape);
  if (widths > 0) throw new QuantscopeError('INVALID_ARGUMENT', 'its size depends on the values, so analyse it first');
  return { scheme, bytes: data + parameterBytes, error: null, sqnrDb: null };
}

/** The one candidate of a pinned tensor. The scheme need not have been analysed. */
export function pinned(engine: ToolsEngine, tensor: TensorAnalysis, pin: string, format: PlanFormat): Candidate {
  try {
    const asked = canonicalScheme(engine, pin);
    if (asked === 'keep') return asStored(tensor);
    if (tensor.stats?.nonFinite) throw new QuantscopeError('NON_FINITE', 'it holds NaN or infinity');
    const report = tensor.reports.find(({ scheme }) => scheme === asked);
    if (report?.error !== undefined) throw new QuantscopeError(report.code, report.error);
    if (report) return toCandidate(tensor, report, format);
    const scheme = resolveScheme(engine, asked, tensor.shape);
    const twin = measured(tensor, format).find((candidate) => candidate.scheme === scheme);
    return twin ?? unmeasured(engine, tensor, scheme, format);
  } catch (error) {
    const { code, message } = toQuantscopeError(error);
    throw new QuantscopeError(code, `Cannot pin ${quoted(tensor.name)} to ${pin}: ${message}`, { cause: error });
  }
}
