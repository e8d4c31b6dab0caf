// A pair's sums as figures, and the totals of several pairs.
import type { Diff, DiffErrors, DiffTotal, TensorDiff } from '../types/diff.js';
import { addSums, NO_SUMS, type Sums } from '../workers/measure-pair.js';

export interface Finding {
  tensor: TensorDiff;
  sums: Sums;
  /** How many values each one that was read stands for. */
  weight: number;
  /** False for what is not a weight, and for figures that may mean nothing. */
  inTotals: boolean;
  /** Set if only a bound from its bits says that the difference is rounding. */
  loosely?: true;
}

/** As in a report, it stands in for the signal of a tensor of zeros, so that the SQNR is a number. */
const SMALLEST_NORMAL = 2 ** -1022;

/** `count` is how many values are in the sums. */
export function errorsOf({ largest, squared, original, other, product }: Sums, count: number): DiffErrors {
  if (squared === 0) return { sqnrDb: null, rmse: 0, maxError: 0, cosine: 1 };
  const norms = Math.sqrt(original) * Math.sqrt(other);
  return {
    sqnrDb: 10 * (Math.log10(Math.max(original, SMALLEST_NORMAL)) - Math.log10(squared)),
    rmse: Math.sqrt(squared / count),
    maxError: largest,
    // A vector of zeros has no direction, and counts as 0.
    cosine: norms > 0 ? Math.min(Math.max(product / norms, -1), 1) : 0,
  };
}

function totalOf(findings: readonly Finding[]): DiffTotal {
  const sum = (of: (finding: Finding) => number) => findings.reduce((total, finding) => total + of(finding), 0);
  const values = sum(({ tensor }) => tensor.values);
  const sums = findings.reduce((total, { sums, weight }) => addSums(total, sums, weight), NO_SUMS);
  return {
    tensors: findings.length,
    values,
    bits: sum(({ tensor }) => tensor.bits * tensor.values) / (values || 1),
    otherBits: sum(({ tensor }) => tensor.otherBits * tensor.values) / (values || 1),
    ...errorsOf(sums, values - sum(({ sums, weight }) => weight * sums.nonFinite)),
  };
}

export function totalsOf(findings: readonly Finding[]): Diff['totals'] {
  const counted = findings.filter(({ inTotals }) => inTotals);
  const groups = new Map<string, Finding[]>();
  for (const finding of counted) {
    const key = `${finding.tensor.dtype} ${finding.tensor.otherDtype}`;
    if (!groups.get(key)?.push(finding)) groups.set(key, [finding]);
  }
  const byType = [...groups.values()].map((group) => {
    const { dtype, otherDtype } = (group[0] as Finding).tensor;
    return { dtype, otherDtype, ...totalOf(group) };
  });
  // Biases can be so large, and are so seldom quantized, that they would hide what the matrices lost.
  const matrices = counted.filter(({ tensor }) => tensor.shape.length > 1);
  return { ...totalOf(matrices.length > 0 ? matrices : counted), byType: byType.sort((a, b) => b.values - a.values) };
}
