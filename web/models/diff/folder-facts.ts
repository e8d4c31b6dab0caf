// What a model's folder says besides its weights, in one form for every version of Transformers and any architecture.
import { isRecord } from '../../core/arguments.js';
import type { Folder } from '../convert/folder.js';
import { liftRope } from '../convert/rope.js';
import { readPipeline } from '../convert/sentence-transformers.js';
import { chatSettings } from '../convert/tokenizer/chat.js';
import { readConfig } from '../convert/tokenizer/files.js';
import { parseSentencePiece } from '../convert/tokenizer/sentencepiece-file.js';
import { damaged, MAX_METADATA_VALUES } from '../limits.js';
import type { MetadataKind } from '../types/diff.js';
import type { MetadataValue } from '../types/model.js';

export type Fact = [key: string, kind: MetadataKind, value: MetadataValue];

/** Keys of a config that say how the model was saved or quantized. */
const DESCRIPTIVE =
  /(^|\.)(_\w+|transformers(\.js)?_(version|config)|unsloth_\w+|(torch_)?dtype|use_cache|quantization(_config)?|compression_config)(\.|$)/;
/** Keys of tokenizer_config.json that overrule the steps in tokenizer.json. */
const TOKENIZER_SWITCHES = [
  'do_lower_case',
  'strip_accents',
  'tokenize_chinese_chars',
  'do_basic_tokenize',
  'add_prefix_space',
  'legacy',
  'split_special_tokens',
];
/** What lies deeper is compared as one piece of JSON. */
const DEEPEST = 4;

const isScalar = (value: unknown): value is string | number | boolean => value !== null && typeof value !== 'object';
const sortedKeys = (_: string, value: unknown) =>
  isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
const toValue = (value: unknown): MetadataValue =>
  isScalar(value) ? value : Array.isArray(value) && value.every(isScalar) ? value : JSON.stringify(value, sortedKeys);

/** A null counts as no value. */
function flattened(key: string, value: unknown, depth = 0): [string, MetadataValue][] {
  if (value == null) return [];
  if (!isRecord(value) || depth === DEEPEST) return [[key, toValue(value)]];
  return Object.entries(value).flatMap(([name, inner]) => flattened(`${key}.${name}`, inner, depth + 1));
}

async function settings(folder: Folder): Promise<Fact[] | undefined> {
  const config = await folder.record('config.json');
  if (!config) return undefined;
  const { rope_parameters: _, rope_scaling: given, ...lifted } = liftRope(config);
  const { type, rope_type: named = type, ...scaling } = given as Record<string, unknown>;
  const rope = { ...scaling, rope_type: named === 'default' ? undefined : named };
  return [
    ...flattened('config', { ...lifted, rope_scaling: rope }),
    ...flattened('generation_config', await folder.record('generation_config.json')),
    ...flattened('sentence_transformers', await readPipeline(folder)),
  ].map(([key, value]) => [key, DESCRIPTIVE.test(key) ? 'description' : 'settings', value]);
}

/** By id. An id without a token gets an empty one. */
function byId(file: string, entries: readonly (readonly [unknown, unknown])[]): string[] {
  const tokens: string[] = [];
  for (const [token, id] of entries) {
    const isId = typeof id === 'number' && Number.isInteger(id) && id >= 0 && id < MAX_METADATA_VALUES;
    if (!isId || typeof token !== 'string')
      throw damaged(file, 'each token must be text, with a whole number as its id');
    tokens[id] = token;
  }
  return Array.from(tokens, (token) => token ?? '');
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const linesOf = (text?: string) => text?.replace(/\r?\n$/, '').split(/\r?\n/);

/** From tokenizer.json, or else from the files of the slow tokenizers. */
async function readTokenizer(folder: Folder): Promise<Record<string, unknown> | undefined> {
  const json = await folder.record('tokenizer.json');
  if (json) {
    const { model, added_tokens: added, normalizer, pre_tokenizer, post_processor } = json;
    const { vocab, merges, type } = isRecord(model) ? model : ({} as Record<string, unknown>);
    const scored = listOf(vocab).map(listOf);
    const entries = isRecord(vocab) ? Object.entries(vocab) : scored.map(([token], id) => [token, id] as const);
    const more = listOf(added).flatMap((each) => (isRecord(each) ? [[each.content, each.id] as const] : []));
    return {
      ...{ type, normalizer, pre_tokenizer, post_processor },
      tokens: byId('tokenizer.json', [...entries, ...more]),
      scores: scored.length > 0 ? scored.map(([, score]) => score) : undefined,
      merges: merges && listOf(merges).map((merge) => [merge].flat().join(' ')),
    };
  }
  const bytes = await folder.bytes('tokenizer.model');
  if (bytes) {
    const { pieces } = parseSentencePiece(bytes);
    return { tokens: pieces.map(({ text }) => text), scores: pieces.map(({ score }) => score) };
  }
  const vocab = await folder.record('vocab.json');
  const tokens = vocab ? byId('vocab.json', Object.entries(vocab)) : linesOf(await folder.text('vocab.txt'));
  const merges = vocab && linesOf(await folder.text('merges.txt'))?.filter((line) => !line.startsWith('#version'));
  return tokens && { tokens, merges };
}

async function vocabulary(folder: Folder): Promise<Fact[] | undefined> {
  const tokenizer = await readTokenizer(folder);
  if (!tokenizer) return undefined;
  const config = {
    ...(await folder.record('special_tokens_map.json')),
    ...(await folder.record('tokenizer_config.json')),
  };
  // Such as eos_token and add_bos_token. Older files give a token as an object.
  const special = Object.entries(config).flatMap(([key, value]) =>
    key.endsWith('_token') || TOKENIZER_SWITCHES.includes(key) ? [[key, isRecord(value) ? value.content : value]] : [],
  );
  const facts = flattened('tokenizer', { ...tokenizer, ...Object.fromEntries(special) });
  return facts.map(([key, value]) => [key, 'vocabulary', value]);
}

async function template(folder: Folder): Promise<Fact[] | undefined> {
  const found = await chatSettings(folder, await readConfig(folder));
  if (found.length === 0 && !(await folder.has('tokenizer_config.json'))) return undefined;
  return found.map(([key, , value]) => [key, 'template', value]);
}

/** Each gives undefined if the folder lacks the files for it. */
export const FOLDER_FACTS = { settings, vocabulary, template };
