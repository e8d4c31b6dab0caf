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
  const pieces: string[] = [];
  for (let at = 0; at + 4 <= bytes.length; ) {
    const points: number[] = [];
    for (; points.length < 8192 && at + 4 <= bytes.length; at += 4) {
      const point = view.getUint32(at, little);
      points.push(point > 0x10ffff ? 0xfffd : point);
    }
    pieces.push(String.fromCodePoint(...points));
  }
  return pieces.join('');
}

/** UTF-8, UTF-16 or UTF-32, and otherwise Windows-1252, in which digits are the same as in any other code page. */
export function decodeText(bytes: Uint8Array, { partial = false } = {}): string {
  const wide = wideEncodingOf(bytes);
  if (wide?.width === 4) return fromUtf32(bytes, wide.little).replace(/^\ufeff/, '');
  if (wide) return new TextDecoder(wide.little ? 'utf-16le' : 'utf-16be').decode(bytes);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes, { stream: partial });
  } catch {
    // As a stream, because some versions of Node otherwise decode this as Latin-1.
    return new TextDecoder('windows-1252').decode(bytes, { stream: true });
  }
}

/** An eighth of random bytes are control characters, while text has a stray one at most, or a terminal's colours. */
export function isText(head: Uint8Array): boolean {
  const text = decodeText(head, { partial: true }).replace(/\p{Cc}\[[\d;]*m/gu, '');
  return (text.match(/[^\P{Cc}\s\cZ\x80-\x9f]/gu)?.length ?? 0) <= text.length / 32;
}

/** Undoes what editors, terminals, web pages and chat programs do to text. */
export const tidy = (text: string): string =>
  text
    .replace(/\p{Cc}(?<!\s)\[[\d;]*m/gu, '')
    .replace(/\r\r?\n|[\r\v\f\u0085\u2028\u2029]/g, '\n')
    .replace(/[\cZ\ufeff\u200b-\u200f\u2060\u202a-\u202e]|^```\w*$/gm, '')
    .replace(/[\u2010-\u2013\u2212]/g, '-')
    .replace(/[“”]/g, '"')
    .replace(/[\uff01-\uff5e]/g, (wide) => wide.normalize('NFKC'));

export async function readText({ location }: Input, signal?: AbortSignal): Promise<string> {
  checkLimit(location.name, location.size, MAX_TEXT_BYTES, 'bytes of text');
  return decodeText(await readBytes(location, 0, location.size, signal));
}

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
      return parseLooseJson(tidy(text));
    } catch (error) {
      throw damaged(name, `it is not valid JSON: ${(error as Error).message}`);
    }
  }
}
