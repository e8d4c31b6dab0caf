// What each kind of tokenizer is read into, before tokens are added to it.
import { QuantscopeError } from '../../../core/errors.js';
import { quoted } from '../../limits.js';
import type { Setting } from '../metadata.js';
import type { Definition } from './definition.js';
import type { RoleNames } from './files.js';

/** The numbers of both GGUF and SentencePiece. */
export const TOKEN_TYPE = { normal: 1, unknown: 2, control: 3, userDefined: 4, unused: 5, byte: 6 };

/** SentencePiece's stand-in for a space. */
export const SPACE = '▁';

export interface Vocabulary {
  /** For `tokenizer.ggml.model`: byte-level BPE, SentencePiece or WordPiece. */
  model: 'gpt2' | 'llama' | 'bert';
  pre: string;
  /** By id. An id that has no token is a hole here, in `types` and in `scores`. */
  tokens: string[];
  types: number[];
  scores?: number[];
  /** Whether llama.cpp starts a text with the BOS token when the file does not say. */
  addsBos: boolean;
  /** Whether llama.cpp is to put a space before a text. */
  addsSpace: boolean;
  usualNames: RoleNames;
  /** Those that only this kind has. */
  settings: Setting[];
  notices: string[];
}

/** Embeddings are padded to a round number of rows, by no more than this. */
const MOST_PADDING = 2048;

/** Whether an embedding's rows beyond the first `used` are few enough to be padding. */
export const isPadded = (used: number, rows: number): boolean => rows - used <= Math.min(rows / 2, MOST_PADDING);

export const beyondRows = (token: string, id: number, rows: number): QuantscopeError =>
  new QuantscopeError(
    'INVALID_FILE',
    `The tokenizer gives ${quoted(token)} the id ${id}, but the model's embedding has ${rows} rows. ` +
      'The tokenizer may be that of another model',
  );

export function tokensById(
  { model: { vocab }, added }: Definition,
  rows: number,
): Pick<Vocabulary, 'tokens' | 'types'> {
  const tokens = new Array<string>(rows);
  for (const token in vocab) {
    const id = vocab[token] as number;
    if (id >= rows) {
      // An added token is left out later, with a notice.
      if (added.some((other) => other.id === id)) continue;
      throw beyondRows(token, id, rows);
    }
    if (id in tokens) {
      const both = `${quoted(tokens[id] as string)} and ${quoted(token)}`;
      throw new QuantscopeError('INVALID_FILE', `The tokenizer gives both ${both} the id ${id}`);
    }
    tokens[id] = token;
  }
  return { tokens, types: tokens.map(() => TOKEN_TYPE.normal) };
}
