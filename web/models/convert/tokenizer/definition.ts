// A tokenizer's definition: tokenizer.json, or the same made from the files that came before it.
import * as v from 'valibot';
import { isRecord } from '../../../core/arguments.js';
import { damaged, quoted } from '../../limits.js';
import { cannotConvert, type Folder, missingFile } from '../folder.js';
import { AddedToken, Flag, Id, type RoleNames, readChecked, TokenIds, type TokenizerConfig } from './files.js';
import { BYTE_LEVEL, QWEN2, type Step } from './steps.js';

type Merge = string | [string, string];
const isMerge = (merge: unknown) =>
  typeof merge === 'string'
    ? /^[^ ]+ [^ ]+$/.test(merge)
    : Array.isArray(merge) && merge.length === 2 && merge.every((part) => typeof part === 'string');

const Text = v.nullish(v.string());
const Stage = v.nullish(v.looseObject({ type: v.string() }));

const TokenizerJson = v.object({
  added_tokens: v.nullish(v.array(v.object({ ...AddedToken.entries, id: Id }))),
  normalizer: Stage,
  pre_tokenizer: Stage,
  post_processor: Stage,
  model: v.object({
    type: Text,
    // A list is a Unigram model's.
    vocab: v.union([TokenIds, v.custom<unknown[]>(Array.isArray)], 'Expected tokens, each with a whole number from 0'),
    merges: v.nullish(v.custom<Merge[]>((list) => Array.isArray(list) && list.every(isMerge), 'Expected pairs')),
    unk_token: Text,
    continuing_subword_prefix: Text,
    end_of_word_suffix: Text,
    byte_fallback: Flag,
    ignore_merges: Flag,
  }),
});
type TokenizerJson = v.InferOutput<typeof TokenizerJson>;

export interface Definition {
  model: TokenizerJson['model'] & { type: 'BPE' | 'WordPiece'; vocab: Record<string, number> };
  added: NonNullable<TokenizerJson['added_tokens']>;
  normalizers: Step[];
  preTokenizers: Step[];
  postProcessors: Step[];
  /** The special tokens that hold unless others are named, if the vocabulary has them. */
  usualNames: RoleNames;
}

export const partsOf = (merge: Merge): string[] => (typeof merge === 'string' ? merge.split(' ') : merge);

function checkMerges(file: string, vocab: Record<string, number>, merges: Merge[]): void {
  for (const merge of merges) {
    const parts = partsOf(merge);
    const unknown = [...parts, parts.join('')].find((token) => !Object.hasOwn(vocab, token));
    if (unknown === undefined) continue;
    throw damaged(
      file,
      `the merge ${quoted(parts.join(' '))} needs ${quoted(unknown)}, which is not in the vocabulary`,
    );
  }
}

/** The steps of a stage, with sequences flattened. */
function stepsOf(stage: unknown): Step[] {
  if (stage === null || stage === undefined) return [];
  if (!isRecord(stage) || typeof stage.type !== 'string') throw damaged('tokenizer.json', 'a step has no type');
  if (stage.type !== 'Sequence') return [stage as Step];
  const steps = stage.normalizers ?? stage.pretokenizers ?? stage.processors;
  if (!Array.isArray(steps)) throw damaged('tokenizer.json', 'a Sequence has no list of steps');
  return steps.flatMap(stepsOf);
}

const BERT_NAMES = { unk: '[UNK]', sep: '[SEP]', pad: '[PAD]', cls: '[CLS]', mask: '[MASK]' };

export async function readTokenizerJson(folder: Folder): Promise<Definition | undefined> {
  const json = await readChecked(folder, 'tokenizer.json', TokenizerJson);
  if (!json) return undefined;
  const { vocab, merges, continuing_subword_prefix: prefix, unk_token: unk } = json.model;
  // Early files leave the type out.
  const type =
    json.model.type ?? (Array.isArray(vocab) ? 'Unigram' : merges ? 'BPE' : prefix ? 'WordPiece' : 'WordLevel');
  if (type !== 'BPE' && type !== 'WordPiece') throw cannotConvert(`the tokenizer's model is ${quoted(type)}`);
  if (Array.isArray(vocab)) throw damaged('tokenizer.json', 'model.vocab must give each token its id');
  if (type === 'BPE' && !merges) throw damaged('tokenizer.json', 'model.merges is missing');
  checkMerges('tokenizer.json', vocab, merges ?? []);
  return {
    model: { ...json.model, type, vocab },
    added: json.added_tokens ?? [],
    normalizers: stepsOf(json.normalizer),
    preTokenizers: stepsOf(json.pre_tokenizer),
    postProcessors: stepsOf(json.post_processor),
    usualNames: type === 'WordPiece' ? { ...BERT_NAMES, ...(unk && { unk }) } : {},
  };
}

const END = '<|endoftext|>';
const NFC = { type: 'NFC' };
const GPT2_CLASS = { preTokenizers: [BYTE_LEVEL], usualNames: { bos: END, eos: END, unk: END } };
const QWEN2_CLASS = { preTokenizers: QWEN2, usualNames: { eos: END, unk: END, pad: END } };

/** Without tokenizer.json, the steps are those of the tokenizer's class in Transformers. */
const BPE_CLASSES = [
  { name: 'GPT2Tokenizer', architectures: ['gpt2'], normalizers: [], ...GPT2_CLASS },
  { name: 'GPTNeoXTokenizer', architectures: ['gptneox'], normalizers: [NFC], ...GPT2_CLASS },
  { name: 'Qwen2Tokenizer', architectures: ['qwen2', 'qwen3'], normalizers: [NFC], ...QWEN2_CLASS },
];

/** No token in these files holds a plain space or a tab, though one may be another kind of space. */
const linesOf = (text: string) => text.split(/\r\n?|\n/).map((line) => line.replace(/^[ \t]+|(?<![ \t])[ \t]+$/g, ''));

function unknownClass(name: string | undefined): Error {
  const which = name ? `its class ${quoted(name)} is unknown` : 'tokenizer_config.json names no class';
  return cannotConvert(`the tokenizer has no tokenizer.json to say how it splits text, and ${which}`);
}

async function fromMerges(folder: Folder, className: string | undefined, architecture: string) {
  const vocab = await readChecked(folder, 'vocab.json', TokenIds);
  if (!vocab) return undefined;
  const text = await folder.text('merges.txt');
  if (text === undefined) throw missingFile('merges.txt');
  const merges = linesOf(text).filter((line, i) => line !== '' && !(i === 0 && line.startsWith('#version')));
  const bad = merges.find((merge) => !isMerge(merge));
  if (bad !== undefined) throw damaged('merges.txt', `the line ${quoted(bad)} is not a pair of tokens`);
  if (merges.length === 0) throw damaged('merges.txt', 'it has no merges');
  checkMerges('merges.txt', vocab, merges);
  const known = BPE_CLASSES.find(({ name, architectures }) =>
    className ? name === className : architectures.includes(architecture),
  );
  if (!known) throw unknownClass(className);
  const { normalizers, preTokenizers, usualNames } = known;
  const model = { type: 'BPE', vocab, merges } as const;
  return { model, added: [], normalizers, preTokenizers, postProcessors: [], usualNames };
}

async function fromWords(folder: Folder, className: string | undefined, config: TokenizerConfig) {
  const text = await folder.text('vocab.txt');
  if (text === undefined) return undefined;
  if (text.trim() === '') throw damaged('vocab.txt', 'it has no tokens');
  if (className && !/^(Distil)?BertTokenizer$/.test(className)) throw unknownClass(className);
  const vocab = Object.fromEntries(linesOf(text).flatMap((token, id) => (token ? [[token, id]] : [])));
  const { cls, sep } = { ...BERT_NAMES, ...config.names };
  const normalizer = {
    type: 'BertNormalizer',
    lowercase: config.do_lower_case ?? true,
    strip_accents: config.strip_accents,
    handle_chinese_chars: config.tokenize_chinese_chars,
  };
  return {
    model: { type: 'WordPiece', vocab, continuing_subword_prefix: '##' } as const,
    added: [],
    normalizers: [normalizer],
    preTokenizers: [{ type: config.do_basic_tokenize === false ? 'WhitespaceSplit' : 'BertPreTokenizer' }],
    postProcessors: [{ type: 'BertProcessing', cls: [cls], sep: [sep] }],
    usualNames: BERT_NAMES,
  };
}

/** From vocab.json with merges.txt, or from vocab.txt. */
export async function readOlderFiles(
  folder: Folder,
  config: TokenizerConfig,
  architecture: string,
): Promise<Definition | undefined> {
  const className = config.tokenizer_class?.replace(/Fast$/, '');
  return (await fromMerges(folder, className, architecture)) ?? fromWords(folder, className, config);
}
