// What each tensor may become in a plan, with its size and its error.

import type { ModelsEngine } from '../../core/engine/models-engine.js';
import { QuantscopeError, toQuantscopeError } from '../../core/errors.js';
import { typeHolding } from '../../core/format-table.js';
import { canonicalScheme, layoutOf } from '../../core/schemes.js';
import type { Measurement } from '../../core/types.js';
import { partBytes } from '../analysis/totals.js';
import { schemeFor } from '../architectures/fallback.js';
import { quoted } from '../limits.js';
import type { TensorAnalysis } from '../types/analysis.js';
import type { Model } from '../types/model.js';
import type { Writer } from '../writers/writer.js';
import { checkWrittenAs } from './agreement.js';
import { type Doubt, lossOf } from './loss.js';

export interface Candidate {
  scheme: string;
  bytes: number;
  /** Mean squared error over the tensor's mean square. Null if it was not measured. */
  error: number | null;
  sqnrDb: number | null;
  doubt?: Doubt;
}

/** A packed weight's scales are written only if the weight is kept, so their bytes count as the weight's. */
export function withScalesFolded(tensors: readonly TensorAnalysis[]): TensorAnalysis[] {
  const scaleBytes = partBytes(tensors);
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

/** Undefined where the size depends on the values. */
function bytesByShape(engine: ModelsEngine, scheme: string, shape: readonly number[]): number | undefined {
  const { data, parameterBytes, widths } = layoutOf(engine, scheme, shape);
  return widths > 0 ? undefined : data + parameterBytes;
}

function toCandidate(engine: ModelsEngine, tensor: TensorAnalysis, report: Measurement): Candidate {
  const scheme = report.fallback ?? report.scheme;
  checkWrittenAs(engine, tensor, scheme);
  const bytes = bytesByShape(engine, scheme, tensor.shape) ?? report.bytes;
  return { scheme, bytes, ...lossOf(tensor, report, bytes) };
}

/** The file that is planned. */
export interface Target {
  engine: ModelsEngine;
  model: Model;
  writer: Writer;
}

const heldAs = ({ engine, model, writer }: Target, tensor: TensorAnalysis, scheme: string): string =>
  writer.heldAs?.(engine, model, tensor, scheme) ?? scheme;

/** The analysed schemes that the tensor can take and the format can store. */
export const measured = (target: Target, tensor: TensorAnalysis): Candidate[] =>
  tensor.reports.flatMap((report) => {
    if (report.error !== undefined || report.scheme === 'keep') return [];
    const scheme = report.fallback ?? report.scheme;
    if (scheme !== 'keep' && !target.writer.stores(scheme)) return [];
    const held = heldAs(target, tensor, scheme);
    return held === 'keep' ? asStored(tensor) : held === scheme ? toCandidate(target.engine, tensor, report) : [];
  });

function unmeasured(engine: ModelsEngine, tensor: TensorAnalysis, scheme: string): Candidate {
  const bytes = bytesByShape(engine, scheme, tensor.shape);
  if (bytes !== undefined) return { scheme, bytes, error: null, sqnrDb: null };
  throw new QuantscopeError('INVALID_ARGUMENT', 'its size depends on the values, so analyse it first');
}

/** The one candidate of a pinned tensor. The scheme need not have been analysed. */
export function pinned(target: Target, tensor: TensorAnalysis, pin: string): Candidate {
  const { engine, writer } = target;
  try {
    const asked = canonicalScheme(engine, pin);
    const scheme = schemeFor(engine, heldAs(target, tensor, asked), tensor);
    if (scheme === 'keep') return asStored(tensor);
    if (tensor.stats?.nonFinite) throw new QuantscopeError('NON_FINITE', 'it holds NaN or infinity');
    const report = tensor.reports.find(({ scheme }) => scheme === asked);
    if (report?.error !== undefined) throw new QuantscopeError(report.code, report.error);
    writer.checkScheme(tensor, scheme);
    const known = measured(target, tensor);
    // With a calibration every encoder searches, so `fit` hardly changes a stored type's error.
    const type = tensor.sensitivity === undefined ? undefined : typeHolding(scheme);
    const twin =
      known.find((candidate) => candidate.scheme === scheme) ??
      known.find((candidate) => type && typeHolding(candidate.scheme) === type);
    return twin ? { ...twin, scheme } : unmeasured(engine, tensor, scheme);
  } catch (error) {
    const { code, message } = toQuantscopeError(error);
    throw new QuantscopeError(code, `Cannot pin ${quoted(tensor.name)} to ${pin}: ${message}`, { cause: error });
  }
}
