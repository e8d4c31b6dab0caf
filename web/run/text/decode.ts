// Tokens as text to show. The library's decoders drop a leading space, and garble special tokens that it does not match.
import { SPACE, TOKEN_TYPE } from '../../models/convert/tokenizer/vocabulary.js';
import type { GgufVocabulary } from './vocabulary.js';

const isPrintable = (byte: number) => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);

/** Byte-level BPE writes a printable byte as itself, and the others as the characters from U+0100 on. */
const UNPRINTABLE = Array.from({ length: 256 }, (_, byte) => byte).filter((byte) => !isPrintable(byte));

const utf8 = (text: string) => [...new TextEncoder().encode(text)];

function bytesOf({ model, tokens, types }: GgufVocabulary, id: number): number[] {
  const token = tokens[id];
  if (token === undefined) return utf8('\ufffd');
  if (types[id] === TOKEN_TYPE.byte) return [Number.parseInt(token.slice('<0x'.length), 16)];
  if (types[id] === TOKEN_TYPE.control) return utf8(token);
  if (model !== 'gpt2') return utf8(token.replaceAll(SPACE, ' '));
  if (types[id] !== TOKEN_TYPE.normal) return utf8(token);
  return [...token].flatMap((character) => {
    const code = character.charCodeAt(0);
    return code < 256 ? code : (UNPRINTABLE[code - 256] ?? utf8(character));
  });
}

/** Part of a character, or an id that has no token, becomes U+FFFD. */
export function decode(vocabulary: GgufVocabulary, ids: ArrayLike<number>): string {
  const bytes = Array.from(ids).flatMap((id) => bytesOf(vocabulary, id));
  return new TextDecoder('utf-8', { ignoreBOM: true }).decode(Uint8Array.from(bytes));
}
