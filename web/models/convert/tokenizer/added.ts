// Tokens that are found whole in a text before it is split: special ones, and those that a fine-tune adds.
import type * as v from 'valibot';
import { quoted, someOf } from '../../limits.js';
import type { Folder } from '../folder.js';
import type { Definition } from './definition.js';
import { type AddedToken, ROLES, readChecked, TokenIds, type TokenizerConfig } from './files.js';
import { SPACE, TOKEN_TYPE, type Vocabulary } from './vocabulary.js';
import { isOneWord } from './wordpiece.js';

type Added = v.InferOutput<typeof AddedToken>;

/** What llama.cpp's converter gives an added token. */
const ADDED_SCORE = -1000;

/** Some models leave their control tokens unmarked. These are the ones that llama.cpp's converter marks for them. */
const LOOKS_SPECIAL = /^(<\|.*\|>|<｜.*｜>|<unused.*>|<pad>|<mask>|<2mass>|\[@BOS@\])$/s;

const listOf = (tokens: Added[]) => someOf(tokens.map(({ content }) => quoted(content)));

async function listedTokens(folder: Folder, definition: Definition | undefined, config: TokenizerConfig) {
  const older = (await readChecked(folder, 'added_tokens.json', TokenIds)) ?? {};
  // Where they disagree about an id, the later is the one that Transformers takes.
  return new Map<number, Added>([
    ...Object.entries(older).map(([content, id]) => [id, { content }] as const),
    ...(definition?.added ?? []).map((token) => [token.id, token] as const),
    ...Object.entries(config.added_tokens_decoder ?? {}).map(([id, token]) => [Number(id), token] as const),
  ]);
}

/** A token that is named as special is an added one, and gets the next id if the vocabulary lacks it. */
function markNamed(added: Map<number, Added>, { tokens, usualNames }: Vocabulary, config: TokenizerConfig): void {
  const ids = new Map([...added].map(([id, { content }]) => [content, id]));
  let last = [...added.keys()].reduce((a, b) => Math.max(a, b), tokens.findLastIndex(Boolean));
  const usual = ROLES.map((role) => (config.names[role] ? undefined : usualNames[role]));
  const names = [
    ...Object.values(config.names),
    ...config.otherNames,
    ...usual.filter((name) => name && tokens.includes(name)),
  ];
  for (const content of new Set(names)) {
    if (!content) continue;
    let id = ids.get(content) ?? tokens.indexOf(content);
    if (id < 0) id = ++last;
    added.set(id, { ...added.get(id), content, special: true });
  }
}

/** llama.cpp looks for an added token's exact text, wherever it stands. In WordPiece it looks for a word as for any other. */
function isFoundOtherwise(token: Added, isControl: boolean, { model, addsSpace }: Vocabulary): boolean {
  if (token.single_word) return true;
  if (model === 'bert') return Boolean(token.normalized) || (!isControl && isOneWord(token.content));
  // Normalizing puts SentencePiece's space before the token as well.
  return Boolean(token.lstrip || token.rstrip || (token.normalized && addsSpace));
}

/** Puts them into `vocabulary`. */
export async function addTokens(
  vocabulary: Vocabulary,
  folder: Folder,
  definition: Definition | undefined,
  config: TokenizerConfig,
  rows: number,
): Promise<void> {
  const { model, tokens, types, scores, notices } = vocabulary;
  const added = await listedTokens(folder, definition, config);
  markNamed(added, vocabulary, config);
  const dropped: Added[] = [];
  const inexact: Added[] = [];
  for (const [id, token] of added) {
    const { content } = token;
    if (id >= rows) {
      dropped.push(token);
      continue;
    }
    const isControl = token.special || LOOKS_SPECIAL.test(content);
    if (isFoundOtherwise(token, isControl, vocabulary)) inexact.push(token);
    // llama.cpp's converter keeps the type and score of tokenizer.model's own, unless tokenizer_config.json lists them.
    const isBuiltIn = tokens[id] === content && (types[id] === TOKEN_TYPE.control || types[id] === TOKEN_TYPE.unknown);
    if (isBuiltIn && !config.added_tokens_decoder?.[id]) continue;
    tokens[id] = model === 'llama' && !isControl ? content.replaceAll(SPACE, ' ') : content;
    types[id] = isControl ? TOKEN_TYPE.control : TOKEN_TYPE.userDefined;
    if (scores) scores[id] = ADDED_SCORE;
  }
  if (dropped.length > 0) {
    notices.push(`The model's embedding has no row for these added tokens, so they are left out: ${listOf(dropped)}.`);
  }
  if (inexact.length > 0) {
    notices.push(
      'llama.cpp has other rules than the tokenizer for finding these added tokens in a text, so text that holds ' +
        `them can get other tokens: ${listOf(inexact)}.`,
    );
  }
}
