// A diff as text for a terminal.
import type { Diff, DiffErrors, DiffTotal, Match, MetadataDiff, MetadataValue, TensorDiff } from '../models/index.js';
import { counted, printable, table } from './terminal.js';

/** How many pairs and keys are shown unless all are asked for, and how much of a value. */
const [SHOWN, SHOWN_CHARS] = [8, 48];
/** Only a tensor of zeros has an SQNR below this. */
const NO_SIGNAL_DB = -2000;

const VERDICTS: Record<Match, string> = {
  identical: 'The weights are identical',
  rounded: 'The weights agree as far as their types can show',
  different: 'These are not the same weights',
  unknown: 'Whether these are the same weights is not known',
};
const UNSEEN = "A change smaller than the types' own error, such as a light fine-tune, cannot be seen.";
const TITLES = { settings: 'settings', vocabulary: 'vocabulary', template: 'chat template' };

const lines = (...texts: string[]) => texts.map((text) => `${printable(text)}\n`).join('');
const change = (from: string, to: string) => (from === to ? from : `${from} -> ${to}`);
const bitsOf = ({ bits, otherBits }: DiffTotal | TensorDiff) => change(bits.toFixed(2), otherBits.toFixed(2));

const ERROR_COLUMNS = ['Bits/value', 'SQNR (dB)', 'Max error'];

function errorCells({ sqnrDb, maxError }: DiffErrors, estimate?: true): string[] {
  if (sqnrDb === null) return [estimate ? 'none seen' : 'exact', '-'];
  const figures = [sqnrDb < NO_SIGNAL_DB ? '-inf' : sqnrDb.toFixed(1), maxError.toPrecision(3)];
  return figures.map((figure) => (estimate ? `~${figure}` : figure));
}

function typeTable({ totals, tensors, estimate }: Diff): string {
  if (totals.tensors === 0) return '';
  const row = (label: string, total: DiffTotal, sampled?: true) => [
    ...[label, `${total.tensors}`, total.values.toLocaleString('en'), bitsOf(total)],
    ...errorCells(total, sampled),
  ];
  const rows = totals.byType.map((total) => {
    const isOfType = ({ dtype, otherDtype }: TensorDiff) => dtype === total.dtype && otherDtype === total.otherDtype;
    const sampled = tensors.find((tensor) => tensor.estimate && isOfType(tensor))?.estimate;
    return row(change(total.dtype, total.otherDtype), total, sampled);
  });
  if (rows.length > 1)
    rows.push(row(tensors.some(({ shape }) => shape.length > 1) ? 'All matrices' : 'All', totals, estimate));
  return table([['Type', 'Pairs', 'Values', ...ERROR_COLUMNS], ...rows], [0]);
}

function remarkOn({ match, uncertain, nonFinite }: TensorDiff): string {
  if (uncertain) return 'may be mispaired or in another order';
  if (nonFinite?.changed) return `differs in ${nonFinite.changed} NaN or infinite`;
  return { identical: '', rounded: '', different: 'more than its type loses', unknown: 'not judged' }[match];
}

function pairTable({ tensors }: Diff, all: boolean): string {
  const urgency = ({ match, uncertain }: TensorDiff) => (match === 'different' ? 0 : uncertain ? 2 : 1);
  const worst = tensors
    .filter(({ match }) => match !== 'identical')
    .sort((a, b) => urgency(a) - urgency(b) || (a.sqnrDb ?? NO_SIGNAL_DB) - (b.sqnrDb ?? NO_SIGNAL_DB));
  const rows = (all ? tensors : worst.slice(0, SHOWN)).map((tensor) => [
    ...[tensor.tied ? change(tensor.name, tensor.otherName) : tensor.name, change(tensor.dtype, tensor.otherDtype)],
    bitsOf(tensor),
    ...(tensor.sqnrDb === null && tensor.nonFinite?.changed ? ['-', '-'] : errorCells(tensor, tensor.estimate)),
    remarkOn(tensor),
  ]);
  if (rows.length === 0) return '';
  const title = all ? 'Every pair' : 'The pairs that lost most (--all shows every one)';
  return `${title}:\n${table([['Tensor', 'Type', ...ERROR_COLUMNS, ''], ...rows], [0, 1, 5])}`;
}

/** GGUF's settings are f32, so 1e-5 would show as 0.000009999999747378752. */
function shortened(_: string, value: unknown): unknown {
  if (typeof value !== 'number' || Number.isInteger(value)) return value;
  const short = Number(value.toPrecision(6));
  return Math.fround(short) === value ? short : value;
}

/** Of two long texts, the parts where they first differ. */
function excerpts(values: (MetadataValue | undefined)[]): string[] {
  const [a = '', b = ''] = values.map((value) => JSON.stringify(value, shortened) ?? 'none');
  let parting = 0;
  while (parting < a.length && a[parting] === b[parting]) parting++;
  const start = parting > SHOWN_CHARS / 2 ? parting - SHOWN_CHARS / 4 : 0;
  return [a, b].map((text) => {
    if (text.length <= SHOWN_CHARS) return text;
    const end = start + SHOWN_CHARS;
    return `${start > 0 ? '...' : ''}${text.slice(start, end)}${end < text.length ? '...' : ''}`;
  });
}

function keyLine({ key, original, other, list }: MetadataDiff): string {
  const values = excerpts([original, other]).join(' -> ');
  if (!list) return `  ${key}: ${values}`;
  const { length, otherLength, changed, first } = list;
  return `  ${key}: ${change(`${length}`, `${otherLength}`)} items, ${changed} changed. Item ${first}: ${values}`;
}

function metadataLines({ metadata, metadataCompared }: Diff, all: boolean): string {
  const sections = Object.entries(TITLES).flatMap(([kind, title]) => {
    if (!metadataCompared.some((compared) => compared === kind)) return [];
    const keys = metadata.filter((each) => each.kind === kind).map(keyLine);
    if (keys.length === 0) return [`No difference in the ${title}.`];
    const more = all || keys.length <= SHOWN ? [] : [`  and ${keys.length - SHOWN} more (--all shows every one)`];
    return [`Differences in the ${title}:`, ...keys.slice(0, more.length > 0 ? SHOWN : undefined), ...more];
  });
  const described = metadata.filter(({ kind }) => kind === 'description').map(keyLine);
  if (described.length === 0) return lines(...sections);
  const title = `Differences in ${counted(described.length, 'key')} of description`;
  return lines(...sections) + (all ? lines(`${title}:`, ...described) : lines(`${title} (--all shows them).`));
}

export function summarizeDiff(diff: Diff, all = false): string {
  const { match, estimate, tensors, skipped, onlyInOriginal, onlyInOther, notices } = diff;
  const counts = [
    `${counted(tensors.length, 'pair')} of tensors compared`,
    skipped.length > 0 && `${skipped.length} skipped`,
    onlyInOriginal.length > 0 && `${counted(onlyInOriginal.length, 'tensor')} only in the original`,
    onlyInOther.length > 0 && `${counted(onlyInOther.length, 'tensor')} only in the other`,
  ];
  const verdict = `${VERDICTS[match]}${estimate ? ', going by a sample of rows' : ''}.`;
  const leftOver = [
    ...skipped.map(({ name, reason }) => `Skipped: ${name}. ${reason}`),
    ...onlyInOriginal.map((name) => `Only in the original: ${name}`),
    ...onlyInOther.map((name) => `Only in the other: ${name}`),
  ];
  return [
    lines(verdict, ...(match === 'rounded' ? [UNSEEN] : []), `${counts.filter(Boolean).join(', ')}.`),
    typeTable(diff),
    pairTable(diff, all),
    all && leftOver.map((line) => lines(line)).join(''),
    metadataLines(diff, all),
    lines(...notices.map((notice) => `! ${notice}`)),
  ]
    .filter(Boolean)
    .join('\n');
}
