// Boils a model, an analysis and a plan down to what the view shows.

import { type Model, outline, type Plan, type TensorAnalysis } from '../../../models/index.js';
import {
  type AnalysisSummary,
  type Assignment,
  type ListedTensor,
  MARKS,
  type PlanSummary,
  UNFIT,
} from '../protocol.js';
import { gridOf } from './grid.js';

export function summariseModel(model: Model) {
  const { files, formats, values: allValues, quantized, tensors: outlined } = outline(model);
  const tensors = model.tensors.map((tensor, index): ListedTensor => {
    const values = tensor.shape.reduce((product, size) => product * size, 1);
    return { ...tensor, values, rank: 0, kept: outlined[index]?.kept };
  });
  const { compare } = new Intl.Collator('en', { numeric: true });
  for (const [rank, tensor] of tensors.toSorted((a, b) => compare(a.name, b.name)).entries()) tensor.rank = rank;
  const grid = gridOf(tensors, outlined);
  const fileBytes = files.reduce((sum, { bytes }) => sum + bytes, 0);
  return { file: files[0]?.name, fileBytes, formats, about: { tensors, grid, values: allValues ?? 0, quantized } };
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
  about: Pick<AnalysisSummary, 'key' | 'model' | 'schemes' | 'unstorable'>,
  tensors: number,
): AnalysisSummary => ({
  ...{ ...about, tensorsDone: 0, estimate: false, totals: [] },
  assignments: about.schemes.map(() => blank(tensors)),
  marks: new Uint8Array(tensors),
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
): Pick<PlanSummary, 'assignment' | 'shares'> {
  const assignment = blank(tensors.length);
  const shares = new Map<string, PlanSummary['shares'][number]>();
  for (const [index, { scheme, bytes, sqnrDb, reason }] of tensors.entries()) {
    const unmeasured = reason === 'pinned' && scheme !== 'keep' && sqnrDb === null;
    assign(assignment, index, scheme, bytes, unmeasured ? Number.NaN : sqnrDb);
    // A packed weight's other parts are written only with it, and their bytes count as its own.
    if (listed[index]?.kept === 'scale') continue;
    const before = shares.get(scheme) ?? { tensors: 0, bytes: 0 };
    shares.set(scheme, { scheme, tensors: before.tensors + 1, bytes: before.bytes + bytes });
  }
  return { assignment, shares: [...shares.values()].sort((a, b) => b.bytes - a.bytes) };
}
