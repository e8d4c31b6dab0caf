// An analysis as a table for spreadsheets.
import { type Cell, toCsvLines } from '../../core/csv.js';
import type { Measurement, Report } from '../../core/types.js';
import type { Analysis, TensorAnalysis } from '../types/analysis.js';
import { parseAnalysis } from './json.js';

type Column = (tensor: TensorAnalysis, report: Report) => Cell;

const measured = (key: keyof Measurement): [string, Column] => [
  key,
  (_, report) => (report.error === undefined ? report[key] : undefined),
];

/** Later releases add columns only at the end. */
const COLUMNS: [string, Column][] = [
  ['tensor', ({ name }) => name],
  ['shape', ({ shape }) => `[${shape.join(' ')}]`],
  ['dtype', ({ dtype }) => dtype],
  ['storedBytes', ({ byteLength }) => byteLength],
  ['kept', ({ kept }) => kept],
  ['estimate', ({ estimate }) => estimate === true],
  ['scheme', (_, { scheme }) => scheme],
  ...(['fallback', 'bytes', 'bitsPerValue', 'sqnrDb', 'rmse', 'weightedRmse', 'maxError'] as const).map(measured),
  ...(['meanError', 'cosine', 'clipped'] as const).map(measured),
  ...(['min', 'max', 'mean', 'std', 'kurtosis', 'zeros', 'nonFinite'] as const).map((key): [string, Column] => [
    key,
    ({ stats }) => stats?.[key],
  ]),
  ['outlierRows', (tensor) => outliers(tensor, 'rows')],
  ['outlierColumns', (tensor) => outliers(tensor, 'columns')],
  ['error', (_, { error }) => error],
];

function outliers({ flags }: TensorAnalysis, axis: 'rows' | 'columns'): number {
  for (const flag of flags) if (flag.kind === 'outliers' && flag.axis === axis) return flag.count;
  return 0;
}

function* rowsOf({ tensors }: Analysis): Generator<Cell[]> {
  for (const tensor of tensors) {
    for (const report of tensor.reports) yield COLUMNS.map(([, cell]) => cell(tensor, report));
  }
}

const HEADINGS = COLUMNS.map(([name]) => name);

export const csvLines = (analysis: Analysis): Iterable<string> => toCsvLines(HEADINGS, rowsOf(analysis));

/** One row for each tensor and scheme, as RFC 4180 text. An apostrophe goes before whatever could start a formula. */
export function analysisToCsv(analysis: Analysis): string {
  return [...csvLines(parseAnalysis(analysis))].join('');
}
