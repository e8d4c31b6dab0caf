// SentencePiece's BPE, which llama.cpp calls llama: from tokenizer.model, from tokenizer.json, or from both.
import { quoted } from '../../limits.js';
import { cannotConvert } from '../folder.js';
import type { Setting } from '../metadata.js';
import { type Definition, partsOf } from './definition.js';
import type { TokenizerConfig } from './files.js';
import { MODEL_TYPES, type SentencePieceModel } from './sentencepiece-file.js';
import { matches, type Step, unknownSteps } from './steps.js';
import { beyondRows, SPACE, TOKEN_TYPE, tokensById, type Vocabulary } from './vocabulary.js';

const COMMON = { model: 'llama', pre: 'default', addsBos: true } as const;

const SPACE_NOTICE =
  'llama.cpp puts a space after each added or special token, and before a text that already starts with one. The ' +
  'tokenizer does not always, so the first token in those places can differ.';

function piecesOf({ pieces }: SentencePieceModel, rows: number) {
  const extra = pieces[rows];
  if (extra) throw beyondRows(extra.text, rows, rows);
  return {
    tokens: pieces.map(({ text }) => text),
    types: pieces.map(({ type }) => type),
    scores: pieces.map(({ score }) => score),
  };
}

export function fromModelFile(file: SentencePieceModel, config: TokenizerConfig, rows: number): Vocabulary {
  const type = MODEL_TYPES[file.type] ?? file.type;
  if (type !== 'BPE') throw cannotConvert(`tokenizer.model is a ${type} model, not BPE`);
  if (!file.byteFallback) throw cannotConvert('tokenizer.model has no byte_fallback for characters that it lacks');
  if (file.spaceIsSuffix) throw cannotConvert('tokenizer.model sets treat_whitespace_as_suffix');
  if (!file.escapesSpaces) throw cannotConvert('tokenizer.model turns escape_whitespaces off');

  const addsSpace = config.add_prefix_space ?? file.addsSpace;
  const notices: string[] = [];
  if (file.mapsCharacters) {
    const rule = quoted(file.normalizer);
    notices.push(
      `The tokenizer normalizes text by ${rule}, and llama.cpp does not, so some characters get other tokens.`,
    );
  }
  if (file.removesSpaces) {
    notices.push('The tokenizer removes leading, trailing and repeated spaces, and llama.cpp keeps them as tokens.');
  }
  const { tokens, types, scores } = piecesOf(file, rows);
  // llama.cpp looks for these in the text before it replaces spaces.
  const spelt = tokens.map((text, id) => (types[id] === TOKEN_TYPE.userDefined ? text.replaceAll(SPACE, ' ') : text));
  const hasSymbols = types.includes(TOKEN_TYPE.userDefined);
  if (addsSpace && (hasSymbols || config.legacy === false)) notices.push(SPACE_NOTICE);
  const usualNames = { unk: tokens[file.ids.unk], bos: tokens[file.ids.bos], eos: tokens[file.ids.eos] };
  return { ...COMMON, tokens: spelt, types, scores, addsSpace, usualNames, settings: [], notices };
}

const PREPEND = { type: 'Prepend', prepend: SPACE };
const REPLACE = { type: 'Replace', pattern: { String: ' ' }, content: SPACE };
const METASPACE = { type: 'Metaspace', replacement: SPACE, split: false };
/** Gemma's. It does nothing, since no space is left by then. */
const SPLIT = { type: 'Split', pattern: { String: ' ' }, invert: false };

/** The three ways in which tokenizer.json says what becomes of spaces. */
function spacingOf({ normalizers, preTokenizers }: Definition): { addsSpace: boolean; metaspace?: Step } {
  const prepends = matches(normalizers, [PREPEND, REPLACE]);
  if (prepends || matches(normalizers, [REPLACE])) {
    if (preTokenizers.length === 0 || matches(preTokenizers, [SPLIT])) return { addsSpace: prepends };
  } else if (normalizers.length > 0) throw unknownSteps('normalizer', normalizers);
  else if (matches(preTokenizers, [METASPACE])) {
    const metaspace = preTokenizers[0] as Step;
    return { addsSpace: metaspace.prepend_scheme !== 'never' && metaspace.add_prefix_space !== false, metaspace };
  }
  throw unknownSteps('pre-tokenizer', preTokenizers);
}

/** A fine-tune can change tokenizer.json and leave the base model's tokenizer.model beside it. */
function hasSamePieces({ pieces }: SentencePieceModel, tokens: string[], { added }: Definition): boolean {
  const addedIds = new Set(added.map(({ id }) => id));
  const isSame = (id: number) =>
    tokens[id] === pieces[id]?.text || addedIds.has(id) || pieces[id]?.type === TOKEN_TYPE.byte;
  return tokens.every((_, id) => isSame(id)) && pieces.every((_, id) => isSame(id));
}

/** llama.cpp joins the two neighbours that make the token of highest score, so an earlier merge scores higher. */
function scoresFromMerges({ model, added }: Definition, tokens: string[], notices: string[]): number[] {
  const merges = model.merges ?? [];
  const has = (token: string) => Object.hasOwn(model.vocab, token);
  const never = -merges.length - 1;
  const scores = tokens.map(() => never);
  const ways = new Uint32Array(tokens.length);
  merges.forEach((merge, rank) => {
    const token = partsOf(merge).join('');
    const id = model.vocab[token] as number;
    if (!ways[id]) scores[id] = -1 - rank;
    ways[id] = (ways[id] ?? 0) + 1;
  });
  // Merges that were derived from a SentencePiece model have every way to make a token. Trained ones have a single way.
  const addedIds = new Set(added.map(({ id }) => id));
  const hasUnlistedWay = (token: string, id: number) => {
    let count = 0;
    for (let i = 1; i < token.length; i++) if (has(token.slice(0, i)) && has(token.slice(i))) count++;
    return count > (ways[id] ?? 0) && !addedIds.has(id);
  };
  if (tokens.some(hasUnlistedWay)) {
    notices.push(
      'llama.cpp joins any two tokens that make a third, while the tokenizer joins only the pairs in its merges, so ' +
        'some words can get other tokens.',
    );
  }
  return scores;
}

/** llama.cpp crashes on a byte that it has no token for. Gemma's tab is a token in place of its byte's. */
function checkBytes(vocab: Record<string, number>): void {
  for (let byte = 0; byte < 256; byte++) {
    const token = `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`;
    if (token in vocab || (byte < 128 && String.fromCharCode(byte) in vocab)) continue;
    throw cannotConvert(`the tokenizer sets byte_fallback, but lacks the token ${token}`);
  }
}

export function fromDefinition(
  definition: Definition,
  file: SentencePieceModel | undefined,
  config: TokenizerConfig,
  rows: number,
): Vocabulary {
  const { model, usualNames } = definition;
  if (model.ignore_merges) throw cannotConvert('the tokenizer sets both byte_fallback and ignore_merges');
  const { metaspace, ...spacing } = spacingOf(definition);
  const addsSpace = config.add_prefix_space ?? spacing.addsSpace;
  const scheme = metaspace?.prepend_scheme;
  const settings: Setting[] = [];
  if (typeof scheme === 'string') settings.push(['tokenizer.ggml.metaspace.prepend_scheme', 'string', scheme]);
  const notices = addsSpace && (metaspace || config.legacy === false) ? [SPACE_NOTICE] : [];
  const common = { ...COMMON, addsSpace, usualNames, settings, notices };

  const { tokens } = tokensById(definition, rows);
  if (file && hasSamePieces(file, tokens, definition)) {
    const pieces = piecesOf(file, rows);
    // Here it is tokenizer.json's list of added tokens that says which are matched whole.
    const types = pieces.types.map((type) => (type === TOKEN_TYPE.userDefined ? TOKEN_TYPE.normal : type));
    return { ...common, ...pieces, types };
  }
  if (file)
    notices.push('tokenizer.model and tokenizer.json have different tokens. Those of tokenizer.json are written.');
  checkBytes(model.vocab);
  const types = tokens.map((token) => (/^<0x[\dA-F]{2}>$/.test(token) ? TOKEN_TYPE.byte : TOKEN_TYPE.normal));
  return { ...common, tokens, types, scores: scoresFromMerges(definition, tokens, notices) };
}
