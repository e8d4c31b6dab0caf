// The tokens to run: a text or ids, cut as llama-perplexity cuts them, or into sentences for an embedding model.
import { isList } from '../core/arguments.js';
import { QuantscopeError, wrongArgument } from '../core/errors.js';
import { toWhole } from '../core/matmul/arguments.js';
import { decodeText, isText } from '../models/readers/encoding.js';
import type { OpenContents } from '../models/tensors/contents.js';
import type { Network } from './network.js';
import { bundledText } from './text/bundled.js';
import { loadTokenizer, type Tokenizer } from './text/tokenizer.js';
import { tokensIn } from './workers.js';

const [USUAL_CONTEXT, USUAL_WINDOWS] = [512, 8];
/** The fewest that leave two positions to score. */
const FEWEST_TOKENS = 6;
/** No token of ordinary text is longer, so the rest of a long text need not be tokenized. */
const MOST_CHARACTERS_A_TOKEN = 32;

/** Even a tokenizer of single letters finds more in ordinary text. */
const FEWEST_DISTINCT = 20;
/** The bundled texts have languages that an English vocabulary lacks, but less than this share. */
const MOST_UNKNOWN = 0.2;

/** A calibration takes this many times the usual windows. A wider model would not leave the memory for more. */
export const calibrationFactor = ({ inner }: Network): number => (inner <= 4096 ? 2 : 1);

export interface Windows {
  windows: Int32Array[];
  context: number;
  /** The text of each window, if they are sentences. */
  sentences?: string[];
  /** Gives the ids themselves if there is no tokenizer. */
  decode(ids: ArrayLike<number>): string;
  /** Set where a notice says that the text does not fill the windows. */
  isShort?: boolean;
  notices: string[];
}

function toIds(tokens: unknown, vocabulary: number): Int32Array {
  if (!isList(tokens)) throw wrongArgument('tokens', 'a list of token ids', tokens);
  return Int32Array.from(tokens, (id, index) => toWhole(id, [0, vocabulary - 1], `tokens[${index}]`));
}

/** No code page is guessed, since a wrong one would give other tokens without a word. `most` counts characters. */
function toText(text: unknown, most: number): string {
  if (typeof text === 'string') return text.slice(0, most);
  if (!(text instanceof Uint8Array)) throw wrongArgument('text', "a string or a text file's bytes", text);
  const bytes = text.subarray(0, 4 * most);
  if (!isText(bytes)) throw new QuantscopeError('INVALID_FILE', 'The text is binary data, not plain text');
  const decoded = decodeText(bytes, { partial: true });
  // Only UTF-16 and UTF-32 have zero bytes, or start with these.
  const isWide = bytes.subarray(0, 16).includes(0) || (bytes[0] ?? 0) + (bytes[1] ?? 0) === 0xfe + 0xff;
  try {
    if (!isWide) new TextDecoder('utf-8', { fatal: true }).decode(bytes, { stream: true });
  } catch {
    throw new QuantscopeError('INVALID_FILE', 'The text is not valid UTF-8. Save it as UTF-8');
  }
  return decoded.replace(/\r+\n?/g, '\n').slice(0, most);
}

function checkIds(windows: readonly Int32Array[], vocabulary: number): void {
  const beyond = windows.flatMap((ids) => ids.find((id) => !(id >= 0 && id < vocabulary)) ?? [])[0];
  if (beyond === undefined) return;
  throw new QuantscopeError(
    'INVALID_FILE',
    `The tokenizer gives the id ${beyond}, but the model has ${vocabulary} tokens`,
  );
}

function cut(ids: Int32Array, context: number, most: number, bos?: number) {
  if (ids.length < FEWEST_TOKENS) {
    throw new QuantscopeError(
      'INVALID_ARGUMENT',
      `The text has ${ids.length} token${ids.length === 1 ? '' : 's'}, and needs at least ${FEWEST_TOKENS}`,
    );
  }
  const length = Math.min(context, ids.length);
  const count = Math.min(most, Math.floor(ids.length / length));
  const windows = Array.from({ length: count }, (_, i) => ids.slice(i * length, (i + 1) * length));
  for (const window of windows) window[0] = bos ?? (window[0] as number);
  const isShort = length < context || count < most;
  const size = `${count} ${count === 1 ? 'window' : 'windows'} of ${length}`;
  const notice = `The text has only ${ids.length} tokens, so it fills ${size}, not ${most} of ${context}. The figures are less certain.`;
  return { windows, context: length, isShort, notices: isShort ? [notice] : [] };
}

function intoSentences(text: string, tokenizer: Tokenizer, context: number, budget: number) {
  const segmenter = new Intl.Segmenter('en', { granularity: 'sentence' });
  const [windows, sentences]: [Int32Array[], string[]] = [[], []];
  let [total, shortened] = [0, 0];
  for (const { segment } of segmenter.segment(text)) {
    const sentence = segment.trim();
    if (!/[\p{L}\p{N}]/u.test(sentence)) continue;
    const ids = tokenizer.encode(sentence);
    if (ids.length === 0) continue;
    // The last token stays, since it may be the one that ends every text.
    const window = ids.slice(0, context);
    window[window.length - 1] = ids.at(-1) as number;
    total += window.length;
    if (total > budget) break;
    shortened += Number(ids.length > context);
    windows.push(window);
    sentences.push(sentence);
  }
  if (windows.length === 0)
    throw new QuantscopeError('INVALID_ARGUMENT', 'The text has no sentence with a letter or a digit');
  const notices = [
    ...(total < budget
      ? [
          `The text${shortened > 0 ? "'s sentences give" : ' has'} only ${total} tokens, not ${budget}. The figures are less certain.`,
        ]
      : []),
    ...(shortened > 0
      ? [`${shortened} of the sentences ${shortened === 1 ? 'was' : 'were'} cut to ${context} tokens.`]
      : []),
  ];
  return { windows, sentences, context, notices };
}

const distinctIn = (windows: readonly Int32Array[]): number => new Set(windows.flatMap((ids) => [...ids])).size;

/** With 128 tokens, a plan for pythia-70m was worse than an uncalibrated one. With 1,024, it was far better. */
const THIN = { tokens: 1000, distinct: 200 };

/** Whether a text is too short or too repetitive to calibrate on. */
export const isThin = (windows: readonly Int32Array[], { vocabulary }: Network): boolean =>
  tokensIn(windows) < THIN.tokens || distinctIn(windows) < Math.min(THIN.distinct, vocabulary / 8);

function repetitionNotices(windows: readonly Int32Array[]): string[] {
  const [distinct, all] = [distinctIn(windows), tokensIn(windows)];
  if (distinct >= Math.min(all / 8, FEWEST_DISTINCT)) return [];
  return [
    `The text has only ${distinct} different tokens among ${all}, so it shows little of the model. It repeats itself, or the tokenizer does not know its script.`,
  ];
}

function unknownNotices(windows: readonly Int32Array[], { unknown }: Tokenizer): string[] {
  const share = tokensIn(windows.map((ids) => ids.filter((id) => id === unknown))) / tokensIn(windows);
  if (share < MOST_UNKNOWN) return [];
  return [
    `The tokenizer does not know ${Math.round(100 * share)}% of the text's tokens, so the model cannot read much of it, and the figures mean little.`,
  ];
}

/** Source code has over twice this share. */
const FEWEST_LETTERS = 0.25;

/** Numbers and logs can have many different tokens, and still show little of a model. */
function letterNotices(text: string): string[] {
  const share = text.replace(/[^\p{L}\p{M}]/gu, '').length / text.replace(/\s/g, '').length;
  if (!(share < FEWEST_LETTERS)) return [];
  return [
    `Only ${Math.round(100 * share)}% of the calibration text is letters. Estimates from it can be far too low for ordinary text.`,
  ];
}

export async function windowsFor(
  gguf: OpenContents,
  network: Network,
  purpose: Parameters<typeof bundledText>[0],
  { text, tokens, ...sizes }: Record<string, unknown>,
  signal: AbortSignal,
): Promise<Windows> {
  const context = toWhole(
    sizes.context ?? Math.min(USUAL_CONTEXT, network.context),
    [FEWEST_TOKENS, Infinity],
    'context',
  );
  const usual = USUAL_WINDOWS * (purpose === 'calibration' ? calibrationFactor(network) : 1);
  const most = toWhole(sizes.windows ?? usual, [1, Infinity], 'windows');
  if (context > network.context) {
    throw new QuantscopeError(
      'INVALID_ARGUMENT',
      `A context of ${context} tokens is beyond the model's, which is ${network.context}`,
    );
  }
  if (tokens !== undefined) {
    if (text !== undefined) throw new QuantscopeError('INVALID_ARGUMENT', 'Give text or tokens, but not both');
    return { ...cut(toIds(tokens, network.vocabulary), context, most), decode: (ids) => Array.from(ids).join(' ') };
  }
  const whole = text === undefined ? await bundledText(purpose) : text;
  const start = toText(whole, MOST_CHARACTERS_A_TOKEN * context * most + 2 ** 16);
  const tokenizer = await loadTokenizer(gguf, signal);
  const made =
    network.settings.pooling > 0
      ? intoSentences(start, tokenizer, context, context * most)
      : cut(tokenizer.encode(start), context, most, tokenizer.bos);
  checkIds(made.windows, network.vocabulary);
  return {
    ...made,
    decode: (ids) => tokenizer.decode(ids),
    notices: [
      ...made.notices,
      ...repetitionNotices(made.windows),
      ...unknownNotices(made.windows, tokenizer),
      ...(purpose === 'calibration' ? letterNotices(made.windows.map(tokenizer.decode).join('')) : []),
      ...tokenizer.notices,
    ],
  };
}
