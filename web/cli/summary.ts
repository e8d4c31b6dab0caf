// An analysis as text for a terminal.
import type { Report } from '../core/index.js';
import type { Analysis, TensorAnalysis, Total } from '../models/index.js';
import { counted, formatBytes, printable, table } from './terminal.js';

/** How many tensors and flags are shown unless all are asked for. */
const SHOWN = 12;

const decibels = (sqnrDb: number | null, estimate?: true): string =>
  `${estimate ? '~' : ''}${sqnrDb === null ? 'exact' : sqnrDb.toFixed(1)}`;

function totalRow(total: Total): string[] {
  const { scheme, bytes, bitsPerValue, sqnrDb, maxError, quantized, fallbacks, unfit, estimate } = total;
  const notes = [fallbacks && counted(fallbacks, 'fallback'), unfit && `${unfit} unfit`].filter(Boolean).join(', ');
  const errors = [decibels(sqnrDb, estimate), `${estimate ? '~' : ''}${maxError.toPrecision(3)}`];
  const measured = quantized > 0 || unfit === 0;
  return [scheme, formatBytes(bytes), bitsPerValue.toFixed(2), ...(measured ? errors : ['-', '-']), notes];
}

function tensorTable({ schemes, tensors }: Analysis, all: boolean): string {
  const lowest = ({ reports }: TensorAnalysis) =>
    Math.min(
      Number.MAX_VALUE,
      ...reports.map((report) => (report.error === undefined ? report.sqnrDb : null) ?? Infinity),
    );
  const whole = all || tensors.length <= SHOWN;
  const shown = whole
    ? tensors
    : tensors
        .filter(({ kept }) => !kept)
        .sort((a, b) => lowest(a) - lowest(b))
        .slice(0, SHOWN);
  const cell = (report: Report, estimate?: true) =>
    report.error === undefined ? decibels(report.sqnrDb, estimate) + (report.fallback ? '*' : ' ') : 'unfit ';
  const rows = shown.map(({ name, shape, dtype, kept, estimate, reports }) => [
    ...[name, `[${shape.join(', ')}]`, dtype],
    ...reports.map((report) => (kept ? 'kept ' : cell(report, estimate))),
  ]);
  const title = whole
    ? 'SQNR of each tensor, in dB'
    : 'The tensors with the lowest SQNR, in dB (--all shows every one)';
  return `${title}:\n${table([['Tensor', 'Shape', 'Type', ...schemes.map((scheme) => `${scheme} `)], ...rows], [0, 1, 2])}`;
}

/** Fallbacks are counted, since they come by the hundred. Of the other flags, outliers are the least pressing. */
function flagLines({ tensors }: Analysis, all: boolean): string[] {
  const flags = tensors.flatMap(({ name, flags }) => flags.map((flag) => ({ name, ...flag })));
  const fallbacks = new Map<string, number>();
  for (const { kind, message } of flags)
    if (kind === 'fallback') fallbacks.set(message, (fallbacks.get(message) ?? 0) + 1);
  const urgency = (flag: (typeof flags)[number]) => (flag.kind === 'outliers' ? flag.ratio : Number.MAX_VALUE);
  const others = flags.filter(({ kind }) => kind !== 'fallback').sort((a, b) => urgency(b) - urgency(a));
  const shown = all ? others : others.slice(0, SHOWN);
  return [
    ...[...fallbacks].map(([message, count]) => `* ${message} (${counted(count, 'tensor')})`),
    ...shown.map(({ name, message }) => `! ${name}: ${message}`),
    ...(others.length > shown.length ? [`  and ${others.length - shown.length} more (--all shows every one)`] : []),
  ];
}

export function summarize(analysis: Analysis, all: boolean): string {
  const { source, tensors, totals, estimate } = analysis;
  const kept = tensors.filter((tensor) => tensor.kept).length;
  const heading =
    `${counted(tensors.length, 'tensor')}, ${counted(source.values, 'value')}, ${formatBytes(source.bytes)}` +
    `${kept > 0 ? `. Every scheme keeps ${counted(kept, 'tensor')} as stored, such as vectors and norms` : ''}.\n` +
    `${estimate ? 'Figures marked ~ are estimates from a sample of rows.\n' : ''}`;
  const columns = ['Scheme', 'Size', 'Bits/value', 'SQNR (dB)', 'Max error', ''];
  const flags = flagLines(analysis, all).map((line) => `${printable(line)}\n`);
  return [heading, table([columns, ...totals.map(totalRow)], [0, 5]), tensorTable(analysis, all), flags.join('')]
    .filter(Boolean)
    .join('\n');
}
