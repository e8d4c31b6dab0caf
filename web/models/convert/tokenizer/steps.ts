// The normalizers and pre-tokenizers that llama.cpp has, as tokenizer.json defines them.
import { isRecord } from '../../../core/arguments.js';
import { cannotConvert } from '../folder.js';

export type Step = { type: string } & Record<string, unknown>;

/** What an option is when a file leaves it out. */
const DEFAULTS: Record<string, unknown> = { use_regex: true, invert: false, individual_digits: false, split: true };

const isSame = (found: unknown, wanted: unknown): boolean =>
  isRecord(wanted)
    ? isRecord(found) && Object.entries(wanted).every(([key, value]) => isSame(found[key] ?? DEFAULTS[key], value))
    : found === wanted;

/** Options that `wanted` does not mention may have any value. */
export const matches = (steps: readonly Step[], wanted: readonly Step[]): boolean =>
  steps.length === wanted.length && steps.every((step, i) => isSame(step, wanted[i]));

export function unknownSteps(stage: string, steps: readonly Step[], detail = ''): Error {
  const shorten = (_: string, value: unknown) =>
    typeof value === 'string' && value.length > 300 ? `${value.slice(0, 300)}…` : value;
  const what = steps.length > 0 ? JSON.stringify(steps, shorten).slice(0, 1000) : 'none';
  return cannotConvert(`the tokenizer's ${stage} is not a known one: ${what}${detail}`);
}

export const BYTE_LEVEL: Step = { type: 'ByteLevel', use_regex: true };

const splitBy = (pattern: string): Step[] => [
  { type: 'Split', pattern: { Regex: pattern }, behavior: 'Isolated', invert: false },
  { type: 'ByteLevel', use_regex: false },
];

const CONTRACTIONS = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
const LEAD = String.raw`[^\r\n\p{L}\p{N}]?`;
const UPPER = String.raw`[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`;
const LOWER = String.raw`[\p{Ll}\p{Lm}\p{Lo}\p{M}]`;
const SIGNS = String.raw` ?[^\s\p{L}\p{N}]+`;
const SPACES = String.raw`\s*[\r\n]+|\s+(?!\S)|\s+`;

const LLAMA3 = splitBy(String.raw`${CONTRACTIONS}|${LEAD}\p{L}+|\p{N}{1,3}|${SIGNS}[\r\n]*|${SPACES}`);
export const QWEN2 = splitBy(String.raw`${CONTRACTIONS}|${LEAD}\p{L}+|\p{N}|${SIGNS}[\r\n]*|${SPACES}`);
const TEKKEN = splitBy(
  String.raw`${LEAD}${UPPER}*${LOWER}+|${LEAD}${UPPER}+${LOWER}*|\p{N}|${SIGNS}[\r\n/]*|${SPACES}`,
);

interface PreTokenizer {
  /** For `tokenizer.ggml.pre`. */
  name: string;
  steps: Step[];
  /** A word that is in the vocabulary is taken whole. */
  ignoreMerges?: true;
  /** llama.cpp starts a text with the BOS token unless the file says not to. */
  addsBos?: true;
  /** Only for tokenizers that normalize to NFC. */
  nfc?: true;
  notice?: string;
}

/** For byte-level BPE. The first that fits is taken. */
export const PRE_TOKENIZERS: PreTokenizer[] = [
  // These two split alike. llama.cpp's converter gives GPT-NeoX's tokenizer the first name.
  { name: 'olmo', steps: [BYTE_LEVEL], nfc: true },
  { name: 'gpt-2', steps: [BYTE_LEVEL] },
  { name: 'smollm', steps: [{ type: 'Digits', individual_digits: true }, BYTE_LEVEL] },
  { name: 'llama-bpe', steps: LLAMA3, ignoreMerges: true, addsBos: true },
  { name: 'smaug-bpe', steps: LLAMA3 },
  { name: 'qwen2', steps: QWEN2 },
  {
    name: 'tekken',
    steps: TEKKEN,
    ignoreMerges: true,
    addsBos: true,
    notice:
      'The tokenizer splits words where their case changes. llama.cpp does so only for the letters A to Z, so words ' +
      'in mixed case or with combining marks can get other tokens.',
  },
];
