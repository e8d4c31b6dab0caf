// How byte-level BPE splits a text into words, for each name that `tokenizer.ggml.pre` can have.
import { PRE_TOKENIZERS, type Step } from '../../models/convert/tokenizer/steps.js';
import { quoted } from '../../models/limits.js';
import { cannotTokenize } from './vocabulary.js';

type PreTokenizer = (typeof PRE_TOKENIZERS)[number];

export const split = (pattern: string): Step => ({
  type: 'Split',
  pattern: { Regex: pattern },
  behavior: 'Isolated',
  invert: false,
});

export const BYTES: Step = { type: 'ByteLevel', use_regex: false };
export const GPT2_WORDS = String.raw`'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`;

/** llama.cpp's other names for those that conversion writes. */
const OTHER_NAMES: Record<string, string> = {
  'gpt-2':
    'phi-2 jina-es jina-de gigachat jina-v2-es jina-v2-de a.x-4.0 mellum modern-bert jina-v1-en jina-v2-code ' +
    'roberta-bpe exaone4 mpt jais trillion granite-docling',
  smollm: 'starcoder refact command-r codeshell exaone minerva-7b mellum2',
  'llama-bpe': 'llama3 llama-v3 falcon3 falcon-h1 midm-2.0 jina-v5-nano lfm2',
  'smaug-bpe': 'dbrx chatglm-bpe',
  qwen2: 'deepseek-r1-qwen kormo f2llmv2 domyn-edge megrez stablelm2 hunyuan solar-open grok-2',
  tekken: 'pixtral',
};

const splitting = (name: string, ...patterns: string[]) => ({ name, steps: [...patterns.map(split), BYTES] });

/** Those that only a GGUF file can have. */
const NOT_CONVERTED: PreTokenizer[] = [
  splitting('falcon', '[\\p{P}$+<=>^~|`]+', GPT2_WORDS, '[0-9]{3}'),
  splitting('deepseek-coder', '[\\r\\n]', '\\s?\\p{L}+', '\\s?\\p{P}+', '[\u0800-\u9fa5\uac00-\ud7ff]+', '\\p{N}'),
  splitting(
    'qwen35',
    String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`,
  ),
];

export function preTokenizerNamed(name: string | undefined): PreTokenizer {
  if (!name) throw cannotTokenize('the model names no pre-tokenizer (tokenizer.ggml.pre)');
  const known = [...PRE_TOKENIZERS, ...NOT_CONVERTED].find(
    (row) => row.name === name || OTHER_NAMES[row.name]?.split(' ').includes(name),
  );
  if (!known) throw cannotTokenize(`the pre-tokenizer ${quoted(name)} is not a known one`);
  return known;
}
