// Reading a tokenizer's JSON files, and the settings that Transformers keeps beside the vocabulary.
import * as v from 'valibot';
import { checkJsonSize } from '../../../core/storage/header.js';
import { damaged } from '../../limits.js';
import type { Folder } from '../folder.js';

/** Not `folder.json`, whose mending of hand-edited files would change the quotes and wide characters in tokens. */
function parseExactly(text: string, name: string): unknown {
  checkJsonSize(text, name);
  try {
    return JSON.parse(text);
  } catch (error) {
    try {
      // Python writes this for a length without a limit.
      return JSON.parse(text.replace(/(?<=[^\\]"\s?:\s?)Infinity\b/g, 'null'));
    } catch {
      throw damaged(name, `it is not valid JSON: ${(error as Error).message.replace(/\s+/g, ' ')}`);
    }
  }
}

export function checked<Schema extends v.GenericSchema>(name: string, schema: Schema, value: unknown) {
  const result = v.safeParse(schema, value, { abortEarly: true });
  if (result.success) return result.output as v.InferOutput<Schema>;
  const [issue] = result.issues;
  throw damaged(name, `${v.getDotPath(issue) ?? 'its content'} is not valid. ${issue.message.slice(0, 200)}`);
}

/** Undefined if there is no such file. */
export async function readChecked<Schema extends v.GenericSchema>(folder: Folder, name: string, schema: Schema) {
  const text = await folder.text(name);
  return text === undefined ? undefined : checked(name, schema, parseExactly(text, name));
}

export const Id = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
export const Flag = v.nullish(v.boolean());

/** Passed through as it is: Valibot's records would copy it, and leave out a token such as "constructor". */
export const TokenIds = v.custom<Record<string, number>>(
  (ids) =>
    typeof ids === 'object' &&
    ids !== null &&
    !Array.isArray(ids) &&
    Object.values(ids).every((id) => Number.isSafeInteger(id) && id >= 0),
  'Expected tokens, each with a whole number from 0',
);

export const AddedToken = v.object({
  content: v.string(),
  special: Flag,
  lstrip: Flag,
  rstrip: Flag,
  normalized: Flag,
  single_word: Flag,
});

const Name = v.union([
  v.string(),
  v.pipe(
    v.object({ content: v.string() }),
    v.transform(({ content }) => content),
  ),
]);
const Names = v.nullish(
  v.union([
    v.array(Name),
    v.pipe(
      v.record(v.string(), Name),
      v.transform((names) => Object.values(names)),
    ),
  ]),
);

/** In the order in which Transformers gives ids to those that the vocabulary lacks. */
export const ROLES = ['bos', 'eos', 'unk', 'sep', 'pad', 'cls', 'mask'] as const;
export type Role = (typeof ROLES)[number];
export type RoleNames = Partial<Record<Role, string>>;

const SpecialTokens = v.object({
  ...v.entriesFromList(
    ROLES.map((role) => `${role}_token` as const),
    v.nullish(Name),
  ),
  additional_special_tokens: Names,
  extra_special_tokens: Names,
});

export const ChatTemplate = v.nullish(
  v.union([v.string(), v.array(v.object({ name: v.string(), template: v.string() }))]),
);

const Config = v.object({
  ...SpecialTokens.entries,
  ...v.entriesFromList(['add_bos_token', 'add_eos_token', 'add_sep_token', 'add_prefix_space'], Flag),
  ...v.entriesFromList(['do_lower_case', 'strip_accents', 'tokenize_chinese_chars', 'do_basic_tokenize'], Flag),
  clean_up_tokenization_spaces: Flag,
  legacy: Flag,
  model_max_length: v.optional(v.unknown()),
  tokenizer_class: v.nullish(v.string()),
  added_tokens_decoder: v.nullish(v.record(v.pipe(v.string(), v.digits()), AddedToken)),
  chat_template: ChatTemplate,
});

export type TokenizerConfig = v.InferOutput<typeof Config> & {
  /** The special tokens that have a role. */
  names: RoleNames;
  /** Those that have none. */
  otherNames: string[];
};

/** tokenizer_config.json, with special_tokens_map.json for the tokens that it does not name. Either may be missing. */
export async function readConfig(folder: Folder): Promise<TokenizerConfig> {
  const config = (await readChecked(folder, 'tokenizer_config.json', Config)) ?? {};
  const map = (await readChecked(folder, 'special_tokens_map.json', SpecialTokens)) ?? {};
  const names: RoleNames = {};
  for (const role of ROLES) {
    const name = config[`${role}_token`] || map[`${role}_token`];
    if (name) names[role] = name;
  }
  const lists = [config, map].flatMap((file) => [file.additional_special_tokens, file.extra_special_tokens]);
  return { ...config, names, otherNames: lists.flatMap((list) => list ?? []) };
}
