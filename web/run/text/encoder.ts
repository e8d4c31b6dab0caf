// Runs a definition with @huggingface/tokenizers. The build puts the library into this module, so import it lazily.
import { Tokenizer } from '@huggingface/tokenizers';
import type { Step } from '../../models/convert/tokenizer/steps.js';
import { SPACE } from '../../models/convert/tokenizer/vocabulary.js';
import type { Definition } from './definition.js';
import { BYTES, GPT2_WORDS, split } from './pre-tokenizers.js';

const RARE_HAN = '[\u{20000}-\u{2a6df}\u{2a700}-\u{2b81f}\u{2b920}-\u{2ceaf}\u{2f800}-\u{2fa1f}]';

/** Spells out the steps in which the library departs from Transformers' tokenizers and from llama.cpp. */
function exactly(step: Step): Step[] {
  // It knows only the digits 0 to 9.
  if (step.type === 'Digits') return [split(step.individual_digits ? '\\p{N}' : '\\p{N}+')];
  // It takes JavaScript's idea of a space, which has U+FEFF and lacks U+0085.
  if (step.type === 'ByteLevel' && step.use_regex !== false && !step.add_prefix_space)
    return [split(GPT2_WORDS), BYTES];
  // It misses the Chinese characters beyond U+FFFF, each of which is a word too.
  if (step.type === 'BertPreTokenizer') return [step, split(RARE_HAN)];
  if (step.type !== 'BertNormalizer') return [step];
  // It gives a word's last sigma its final form.
  return step.lowercase ? [{ type: 'Replace', pattern: { String: 'Σ' }, content: 'σ' }, step] : [step];
}

/**
 * SentencePiece merges over a whole text, which is slow. Cutting it before each space changes nothing, except after
 * those characters that come before a space within some token.
 */
function splitBetweenTokens(tokens: string[]): Step {
  const joined = new Set([SPACE]);
  for (const token of tokens) {
    if (!token.includes(SPACE, 1)) continue;
    for (const [character] of token.matchAll(new RegExp(`.(?=${SPACE})`, 'gsu'))) joined.add(character);
  }
  const escaped = [...joined].map((character) => `\\x{${character.codePointAt(0)?.toString(16)}}`);
  return split(`(?<![${escaped.join('')}])(?=${SPACE})`);
}

/**
 * Stands in for the library's ranks of merges, whose keys are pairs as JSON. SentencePiece joins any pair that makes a
 * token, by its score, and equal scores go from left to right. A list of merges cannot say that two are equal.
 */
function ranksByScore(vocab: Record<string, number>, scores: readonly number[]) {
  const ranks = new Map([...new Set(scores)].sort((a, b) => b - a).map((score, rank) => [score, rank]));
  const byToken = new Map(Object.entries(vocab).map(([token, id]) => [token, ranks.get(scores[id] as number)]));
  return { get: (pair: string) => byToken.get((JSON.parse(pair) as string[]).join('')) };
}

/** The function gives a text's own ids, with none around them. */
export function createEncoder({ model, normalizers, preTokenizers, added, scores }: Definition) {
  const steps = preTokenizers.flatMap(exactly);
  const isSentencePiece = model.byte_fallback && !steps.some(({ type }) => type === 'ByteLevel');
  if (isSentencePiece) steps.push(splitBetweenTokens(Object.keys(model.vocab)));
  const tokenizer = new Tokenizer(
    {
      model: { ...model, continuing_subword_prefix: model.continuing_subword_prefix ?? '##' },
      added_tokens: added,
      normalizer: { type: 'Sequence', normalizers: normalizers.flatMap(exactly) },
      pre_tokenizer: { type: 'Sequence', pretokenizers: steps },
      post_processor: null,
      decoder: null,
    },
    {},
  );
  if (scores) Object.assign(tokenizer.model as object, { bpe_ranks: ranksByScore(model.vocab, scores) });
  return (text: string): number[] => tokenizer.encode(text).ids;
}
