// What the command line draws. Text from a file reaches the terminal only through `printable`.
import { type Analysis, serializeAnalysis } from '../models/index.js';

/** Controls, which start escape codes, and the invisible marks that reorder or break a line. */
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

/** The text with those characters spelled out as JSON spells them. */
export const printable = (text: string): string =>
  text.replace(UNSAFE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** JSON.stringify leaves some of those characters as they are. The result parses to the same value. */
export function* printableJson(analysis: Analysis): Generator<string> {
  for (const piece of serializeAnalysis(analysis)) yield printable(piece);
  yield '\n';
}

/** CSV has no escapes of its own, and a pipe may well end at a terminal. */
export function* printableCsv(analysis: Analysis): Generator<string> {
  for (const piece of serializeAnalysis(analysis, 'csv')) yield piece.split('\r\n').map(printable).join('\r\n');
}

export const note = (text: string): void => void process.stderr.write(`${printable(text)}\n`);

/** Shows each sentence once, and keeps them all. Only warnings get past a `tell` that is quiet. */
export function noticeBoard(tell: (text: string) => void) {
  const seen = new Set<string>();
  const poster = (show: (text: string) => void, label: string) => (notices: readonly string[]) => {
    for (const notice of notices) {
      if (!seen.has(notice)) show(`${label}: ${notice}`);
      seen.add(notice);
    }
  };
  return { note: poster(tell, 'Note'), warn: poster(note, 'Warning'), all: () => [...seen] };
}

/** In MB of a million bytes, with two decimals or three significant digits. `--max-size` reads it. */
export function formatBytes(bytes: number, round = Math.round): string {
  const decimals = bytes === 0 ? 2 : Math.min(Math.max(9 - String(bytes).length, 2), 6);
  return `${(round(bytes / 10 ** (6 - decimals)) / 10 ** decimals).toFixed(decimals)} MB`;
}

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

/** Columns are aligned right, except those whose index is in `left`. */
export function table(rows: readonly (readonly string[])[], left: readonly number[]): string {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) for (const [i, cell] of row.entries()) widths[i] = Math.max(widths[i] ?? 0, cell.length);
  const pad = (cell: string, i: number) => cell[left.includes(i) ? 'padEnd' : 'padStart'](widths[i] ?? 0);
  return cells.map((row) => `${row.map(pad).join('  ').trimEnd()}\n`).join('');
}

export type Screen = Pick<NodeJS.WriteStream, 'isTTY' | 'columns'> & { write(text: string): unknown };

const REDRAW_MS = 100;
const BAR_CELLS = 24;

/** What an analysis, a write and a run of a model report. */
interface Progress {
  fraction: number;
  tensorsDone?: number;
  tensorCount?: number;
  stage?: string;
  secondsLeft?: number;
}

export const formatTime = (seconds: number) =>
  seconds < 120 ? `${Math.ceil(seconds)} s` : `${Math.round(seconds / 60)} min`;

/** Gives `work` a callback that draws a bar, if the screen is a terminal, and wipes the bar afterwards. */
export async function withProgress<T>(
  label: string,
  screen: Screen | undefined,
  work: (onProgress?: (progress: Progress) => void) => Promise<T>,
): Promise<T> {
  if (!screen?.isTTY) return work();
  const started = performance.now();
  let drawn = -REDRAW_MS;
  const draw = ({ fraction, tensorsDone, tensorCount, stage, secondsLeft }: Progress) => {
    const elapsed = performance.now() - started;
    if (elapsed - drawn < REDRAW_MS) return;
    drawn = elapsed;
    const bar = '#'.repeat(Math.round(fraction * BAR_CELLS)).padEnd(BAR_CELLS, '-');
    const seconds = secondsLeft ?? (fraction > 0 && elapsed > 1000 ? (elapsed / fraction - elapsed) / 1000 : undefined);
    const left = seconds === undefined ? '' : `, ${formatTime(seconds)} left`;
    const line = `${label} [${bar}] ${Math.floor(fraction * 100)}%, ${stage ?? `${tensorsDone}/${tensorCount} tensors`}${left}`;
    screen.write(`\r${line.slice(0, (screen.columns || 80) - 1)}\x1b[K`);
  };
  try {
    return await work(draw);
  } finally {
    screen.write('\r\x1b[K');
  }
}
