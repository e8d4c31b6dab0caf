// An analysis as text for a terminal.
import type { Report } from '../core/index.js';
import type { Analysis, TensorAnalysis, Total } from '../models/index.js';
import { counted, formatBytes, printable, table } from './terminal.js';

/** How many tensors and flags are shown unless all are asked for. */
const SHOWN = 12;

function decibels(sqnrDb: number | null, estimate?: true): string {
  if (sqnrDb === null) return estimate ? 'none seen' : 'exact';
  return `${estimate ? '~' : ''}${sqnrDb.toFixed(1)}`;
}

function totalRow(total: Total): string[] {
  const { scheme, bytes, bitsPerValue, sqnrDb, maxError, quantized, fallbacks, unfit, estimate } = total;
  const notes = [
    fallbacks && counted(fallbacks, 'fallback'),
    unfit && `${unfit} unfit`,
    quantized === 0 && 'nothing is quantized',
  ]
    .filter(Boolean)
    .join(', ');
  const errors = [decibels(sqnrDb, estimate), `${estimate ? '~' : ''}${maxError.toPrecision(3)}`];
  return [
    scheme,
    formatBytes(bytes),
    bitsPerValue > 0 ? bitsPerValue.toFixed(2) : '-',
    ...(quantized > 0 ? errors : ['-', '-']),
    notes,
  ];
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
  if (shown.length === 0) return '';
  const cell = (report: Report, estimate?: true) =>
    report.error === undefined ? decibels(report.sqnrDb, estimate) + (report.fallback ? '*' : ' ') : 'unfit ';
  const rows = shown.map(({ name, shape, dtype, kept, estimate, reports }) => [
    ...[name, `[${shape.join(', ')}]`, dtype],
    ...reports.map((report) => (kept || report.scheme === 'keep' ? 'kept ' : cell(report, estimate))),
  ]);
  const title = whole
    ? 'SQNR of each tensor, in dB'
    : 'The tensors with the lowest SQNR, in dB (--all shows every one)';
  return `${title}:\n${table([['Tensor', 'Shape', 'Type', ...schemes.map((scheme) => `${scheme} `)], ...rows], [0, 1, 2])}`;
}

function groupsOf<Item>(items: readonly Item[], keyOf: (item: Item) => string): Item[][] {
  const groups = new Map<string, Item[]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return [...groups.values()];
}

/** One for each fallback, and one for all short rows. A flag's own message serves where they all say the same. */
function footnotes(tensors: readonly TensorAnalysis[]): string[] {
  const flags = tensors.flatMap(({ name, shape, flags }) =>
    flags.flatMap((flag) =>
      flag.kind === 'fallback' || flag.kind === 'short-rows' ? { ...flag, name, width: shape.at(-1) ?? 1 } : [],
    ),
  );
  return groupsOf(flags, (flag) => (flag.kind === 'fallback' ? flag.fallback : '')).map((group) => {
    const first = group[0] as (typeof flags)[number];
    const count = counted(new Set(group.map(({ name }) => name)).size, 'tensor');
    if (group.every(({ message }) => message === first.message)) return `* ${first.message} (${count})`;
    const widthsOf = (some: typeof group) =>
      [...new Set(some.map(({ width }) => width))].sort((a, b) => a - b).join(', ');
    const schemesOf = (some: typeof group) => [...new Set(some.map(({ scheme }) => scheme))].join(', ');
    if (first.kind === 'short-rows') {
      return (
        `* The blocks of ${schemesOf(group)} run along the last axis, which is only ${widthsOf(group)} wide here, as in a ` +
        'convolution, so they are cut short or do not fit. Use blocks over the flattened tensor, such as int4:flat=32, ' +
        `or a scale for each output, such as int8:axis=0 (${count})`
      );
    }
    const alike = groupsOf(
      groupsOf(group, ({ scheme }) => scheme),
      widthsOf,
    ).map((each) => each.flat());
    const causes = alike
      .map((some) => `${schemesOf(some)} cannot take rows of ${widthsOf(some)} values`)
      .join(', and ');
    const outcome = first.fallback === 'keep' ? 'the stored type is kept' : `${first.fallback} is used`;
    return `* ${causes}, so ${outcome} (${count})`;
  });
}

/** Fallbacks and short rows are counted, since they come by the hundred. Of the other flags, outliers are the least pressing. */
function flagLines({ tensors }: Analysis, all: boolean): string[] {
  const flags = tensors.flatMap(({ name, flags }) => flags.map((flag) => ({ name, ...flag })));
  const isCommon = (kind: string) => kind === 'fallback' || kind === 'short-rows';
  const urgency = (flag: (typeof flags)[number]) => (flag.kind === 'outliers' ? flag.ratio : Number.MAX_VALUE);
  const others = flags.filter(({ kind }) => !isCommon(kind)).sort((a, b) => urgency(b) - urgency(a));
  const shown = all ? others : others.slice(0, SHOWN);
  return [
    ...footnotes(tensors),
    ...shown.map(({ name, message }) => `! ${name}: ${message}`),
    ...(others.length > shown.length ? [`  and ${others.length - shown.length} more (--all shows every one)`] : []),
  ];
}

export const quantizedWarning = ({ source: { quantized } }: Analysis): string | undefined =>
  quantized &&
  `The source is already quantized (${quantized.join(', ')}). The errors shown come on top of that one, and leave it out.`;

export function summarize(analysis: Analysis, all: boolean): string {
  const { source, tensors, totals, estimate } = analysis;
  const kept = tensors.filter((tensor) => tensor.kept).length;
  const unknown = tensors.filter((tensor) => tensor.uncounted).length;
  const sizeOf = ({ shape }: TensorAnalysis) => shape.reduce((size, axis) => size * axis, 1);
  const unsized = tensors.filter((tensor) => tensor.byteLength === 0 && sizeOf(tensor) > 0).length;
  const inBuffers = tensors.reduce((sum, tensor) => sum + (tensor.kept === 'buffer' ? sizeOf(tensor) : 0), 0);
  const heading = [
    `${counted(tensors.length, 'tensor')}, ${counted(source.values, 'value')}, ${formatBytes(source.bytes)}` +
      `${kept > 0 ? `. Every scheme keeps ${counted(kept, 'tensor')} as stored, such as vectors and norms` : ''}.`,
    unknown > 0 && `That leaves out the values of ${counted(unknown, 'tensor')} in an unknown packing.`,
    unsized > 0 && `Sizes leave out ${counted(unsized, 'tensor')} of an unknown type.`,
    inBuffers > source.values / 1000 &&
      `Sizes and bits per value include ${counted(inBuffers, 'value')} in buffers such as masks, which are not weights.`,
    quantizedWarning(analysis),
    estimate && 'Figures marked ~ are estimates from a sample of rows.',
  ]
    .flatMap((line) => (line ? `${printable(line)}\n` : []))
    .join('');
  const columns = ['Scheme', 'Size', 'Bits/value', 'SQNR (dB)', 'Max error', ''];
  const flags = flagLines(analysis, all).map((line) => `${printable(line)}\n`);
  return [heading, table([columns, ...totals.map(totalRow)], [0, 5]), tensorTable(analysis, all), flags.join('')]
    .filter(Boolean)
    .join('\n');
}
