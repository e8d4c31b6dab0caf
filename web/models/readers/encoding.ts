// Text and JSON, in whichever encoding they were saved.
import { checkJsonSize } from '../../core/storage/header.js';
import { checkLimit, damaged, MAX_TEXT_BYTES } from '../limits.js';
import type { Input } from '../sources/location.js';
import { readBytes } from '../sources/read.js';

/** By the byte order mark, or else by where the zero bytes of ASCII characters fall. */
function wideEncodingOf(bytes: Uint8Array): { width: 2 | 4; little: boolean } | undefined {
  const view = new DataView(bytes.buffer, bytes.byteOffset, Math.min(bytes.length, 1024));
  for (const width of [4, 2] as const) {
    for (const little of [true, false]) {
      const units = Array.from({ length: Math.floor(view.byteLength / width) }, (_, i) =>
        width === 4 ? view.getUint32(4 * i, little) : view.getUint16(2 * i, little),
      );
      const ascii = units.filter((unit) => unit >= 9 && unit < 127).length;
      if (units[0] === 0xfeff || (ascii > units.length / 2 && !units.includes(0))) return { width, little };
    }
  }
  return undefined;
}

function fromUtf32(bytes: Uint8Array, little: boolean): string {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const points = Array.from({ length: bytes.length >> 2 }, (_, i) => view.getUint32(4 * i, little));
  return String.fromCodePoint(...points.map((point) => (point > 0x10ffff ? 0xfffd : point)));
}

const PIECE_BYTES = 2 ** 15;

/** UTF-8, UTF-16 or UTF-32, and otherwise Windows-1252, in which digits are the same as in any other code page. */
function decodePieces(bytes: Uint8Array, partial: boolean): string[] {
  const pieces = Array.from({ length: Math.ceil(bytes.length / PIECE_BYTES) }, (_, i) =>
    bytes.subarray(i * PIECE_BYTES, (i + 1) * PIECE_BYTES),
  );
  const decode = (decoder: TextDecoder, unfinished = partial) =>
    pieces.map((piece, i) => decoder.decode(piece, { stream: unfinished || i < pieces.length - 1 }));
  const wide = wideEncodingOf(bytes);
  if (wide?.width === 4) return pieces.map((piece) => fromUtf32(piece, wide.little).replace(/^\ufeff/, ''));
  if (wide) return decode(new TextDecoder(wide.little ? 'utf-16le' : 'utf-16be'));
  try {
    return decode(new TextDecoder('utf-8', { fatal: true }));
  } catch {
    // As a stream, because some versions of Node otherwise decode this as Latin-1.
    return decode(new TextDecoder('windows-1252'), true);
  }
}

export const decodeText = (bytes: Uint8Array, { partial = false } = {}): string =>
  decodePieces(bytes, partial).join('');

/** An eighth of random bytes are control characters, while text has a stray one at most, or a terminal's colours. */
export function isText(head: Uint8Array): boolean {
  const text = decodeText(head, { partial: true }).replace(/\p{Cc}\[[\d;]*m/gu, '');
  return (text.match(/[^\P{Cc}\s\cZ\x80-\x9f]/gu)?.length ?? 0) <= text.length / 32;
}

/** Curly and full-width marks. An editor may have put them for quotes and separators, or they may be a label's own. */
export const LOOKALIKE = /[“”＂，；｜]/;

const LINE_END = /\r\r?\n|[\r\n]/g;
const RARE_LINE_END = /[\v\f\u0085\u2028\u2029]/g;

/**
 * Undoes what editors, terminals, web pages and chat programs do to text. It works on one piece at a time, in place,
 * because a replacement takes memory for each match.
 */
function tidy(pieces: string[]): string {
  const count = (pattern: RegExp) => pieces.reduce((sum, piece) => sum + (piece.match(pattern)?.length ?? 0), 0);
  // Among ordinary line ends, a rare one is only an odd space: vocabularies have them as tokens.
  const rare = count(RARE_LINE_END);
  const endsLines = rare > 0 && rare >= count(LINE_END);
  let held = '';
  for (const [i, piece] of pieces.entries()) {
    const text = held + piece;
    // A line end, a colour code or a fence may go on in the next piece.
    held =
      i < pieces.length - 1 ? (/(\r+|\r*\n`{1,3}\w*|\p{Cc}(?<!\s)[[\d;]*)$/u.exec(text.slice(-40))?.[0] ?? '') : '';
    pieces[i] = text
      .slice(0, text.length - held.length)
      .replace(/\p{Cc}(?<!\s)\[[\d;]*m/gu, '')
      .replace(/\r\r?\n|\r/g, '\n')
      .replace(RARE_LINE_END, endsLines ? '\n' : '\u2003')
      .replace(/[\cZ\ufeff\u200b-\u200f\u2060\u202a-\u202e]|^```\w*$/gm, '')
      .replace(/[\u2010-\u2013\u2212]/g, '-')
      .replace(/[\uff01-\uff5e]/g, (wide) => (LOOKALIKE.test(wide) ? wide : wide.normalize('NFKC')));
  }
  return pieces.join('');
}

/** The text with its lookalikes as the quotes and separators that they resemble. */
export function withPlainPunctuation(text: string): string {
  const all = new RegExp(LOOKALIKE, 'g');
  return Array.from({ length: Math.ceil(text.length / PIECE_BYTES) }, (_, i) =>
    text
      .slice(i * PIECE_BYTES, (i + 1) * PIECE_BYTES)
      .replace(all, (mark) => ('“”'.includes(mark) ? '"' : mark.normalize('NFKC'))),
  ).join('');
}

async function readPieces({ location }: Input, signal?: AbortSignal): Promise<string[]> {
  checkLimit(location.name, location.size, MAX_TEXT_BYTES, 'bytes of text');
  return decodePieces(await readBytes(location, 0, location.size, signal), false);
}

export const readText = async (input: Input, signal?: AbortSignal): Promise<string> =>
  (await readPieces(input, signal)).join('');

export const readTidyText = async (input: Input, signal?: AbortSignal): Promise<string> =>
  tidy(await readPieces(input, signal));

/** A file that was edited by hand may have comments or trailing commas. */
export async function readJson(input: Input, signal?: AbortSignal): Promise<unknown> {
  const { name } = input.location;
  const text = await readText(input, signal);
  checkJsonSize(text, name);
  try {
    return JSON.parse(text);
  } catch {
    const { parseLooseJson } = await import('./text/literal.js');
    try {
      return parseLooseJson(withPlainPunctuation(tidy([text])));
    } catch (error) {
      throw damaged(name, `it is not valid JSON: ${(error as Error).message}`);
    }
  }
}
