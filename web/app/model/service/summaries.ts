// Boils a model, an analysis and a plan down to what the view shows.

import { type Model, outline, type Plan, planSchemes, type TensorAnalysis } from '../../../models/index.js';
import {
  type AnalysisSummary,
  type Assignment,
  type ListedTensor,
  MARKS,
  type ModelSummary,
  type PlanSummary,
  UNFIT,
} from '../protocol.js';
import type { ModelSource } from '../state.js';
import { gridOf } from './grid.js';
import { modelName } from './names.js';

const bytesOf = ({ tensors }: Model) => tensors.reduce((sum, { byteLength }) => sum + byteLength, 0);

/** `model` is `original`, or its conversion. */
export function summariseModel(
  source: ModelSource,
  original: Model,
  model: Model,
): Omit<ModelSummary, 'id' | 'key' | 'formatTable'> {
  const { files, formats, values: allValues, quantized, tensors: outlined } = outline(model);
  const tensors = model.tensors.map((tensor, index): ListedTensor => {
    const values = tensor.shape.reduce((product, size) => product * size, 1);
    return { ...tensor, values, rank: 0, kept: outlined[index]?.kept };
  });
  const { compare } = new Intl.Collator('en', { numeric: true });
  for (const [rank, tensor] of tensors.toSorted((a, b) => compare(a.name, b.name)).entries()) tensor.rank = rank;
  return {
    name: modelName(source, files[0]?.name),
    converted: model !== original,
    tensors,
    grid: gridOf(tensors, outlined),
    values: allValues ?? 0,
    bytes: bytesOf(model),
    sourceBytes: bytesOf(original),
    outputs: formats,
    quantized,
    notices: model === original ? model.notices : [...original.notices, ...model.notices],
    ladders: { gguf: planSchemes('gguf'), safetensors: planSchemes('safetensors') },
  };
}

const blank = (length: number): Assignment => ({
  names: [''],
  scheme: new Uint16Array(length),
  bytes: new Float64Array(length).fill(Number.NaN),
  sqnrDb: new Float64Array(length).fill(Number.NaN),
});

function assign(to: Assignment, index: number, scheme: string, bytes: number, sqnrDb: number | null): void {
  if (!to.names.includes(scheme)) to.names.push(scheme);
  to.scheme[index] = to.names.indexOf(scheme);
  to.bytes[index] = bytes;
  to.sqnrDb[index] = sqnrDb ?? Number.POSITIVE_INFINITY;
}

export const emptyAnalysis = (
  id: number,
  { id: model, tensors }: Pick<ModelSummary, 'id' | 'tensors'>,
  schemes: readonly string[],
): AnalysisSummary => ({
  ...{ id, model, schemes, tensorsDone: 0, fraction: 0, estimate: false, totals: [] },
  assignments: schemes.map(() => blank(tensors.length)),
  marks: new Uint8Array(tensors.length),
});

export function addTensor(findings: AnalysisSummary, index: number, tensor: TensorAnalysis): void {
  const { kept, byteLength, estimate, flags, reports } = tensor;
  const flagged = (kind: 'outliers' | 'non-finite') => (flags.some((flag) => flag.kind === kind) ? MARKS[kind] : 0);
  findings.marks[index] = (estimate ? MARKS.estimate : 0) + flagged('outliers') + flagged('non-finite');
  findings.estimate ||= estimate === true && !kept;
  for (const [position, report] of reports.entries()) {
    const to = findings.assignments[position] as Assignment;
    if (kept) assign(to, index, 'keep', byteLength, null);
    else if (report.error !== undefined) assign(to, index, UNFIT, byteLength, Number.NaN);
    else assign(to, index, report.fallback ?? report.scheme, report.bytes, report.sqnrDb);
  }
}

export function summarisePlan(
  { tensors }: Plan,
  listed: readonly ListedTensor[],
): Pick<PlanSummary, 'assignment' | 'pinned' | 'mix'> {
  const assignment = blank(tensors.length);
  const mix = new Map<string, PlanSummary['mix'][number]>();
  for (const [index, { scheme, bytes, sqnrDb, reason }] of tensors.entries()) {
    const unmeasured = reason === 'pinned' && scheme !== 'keep' && sqnrDb === null;
    assign(assignment, index, scheme, bytes, unmeasured ? Number.NaN : sqnrDb);
    // A packed weight's other parts are written only with it, and their bytes count as its own.
    if (listed[index]?.kept === 'scale') continue;
    const before = mix.get(scheme) ?? { tensors: 0, bytes: 0 };
    mix.set(scheme, { scheme, tensors: before.tensors + 1, bytes: before.bytes + bytes });
  }
  return {
    assignment,
    pinned: Uint8Array.from(tensors, ({ reason }) => Number(reason === 'pinned')),
    mix: [...mix.values()].sort((a, b) => b.bytes - a.bytes),
  };
}
