// What Sentence Transformers does around a model: to a text before it, and to the tokens' vectors after it.
import { isRecord } from '../../core/arguments.js';
import { damaged, quoted, someOf } from '../limits.js';
import { cannotConvert, type Folder, missingFile } from './folder.js';
import { readConfig } from './tokenizer/files.js';

/** llama.cpp's number for each mode. */
const POOLING = new Map(Object.entries({ mean: 1, cls: 2, lasttoken: 3 }));
/** llama.cpp normalises its embeddings unless it is told not to. */
const MODULES = ['Transformer', 'Pooling', 'Normalize'];

/** By their newer names. Older versions have a switch for each, such as pooling_mode_cls_token. */
function poolingModes(config: Record<string, unknown>): string[] {
  const switched = Object.keys(config).flatMap(
    (key) => (config[key] === true && /^pooling_mode_(.+)/.exec(key)?.[1]) || [],
  );
  const modes = config.pooling_mode == null ? switched : [config.pooling_mode].flat().map(String);
  return modes.map((mode) => mode.replace(/_tokens?$/, ''));
}

const countIn = (value: unknown) => (/^[1-9]\d{0,8}$/.test(String(value)) ? Number(value) : undefined);

/** In one form for every version, and without what is at its default. Undefined for any other kind of folder. */
export async function readPipeline(folder: Folder) {
  const listed = await folder.json('modules.json');
  if (listed === undefined) return undefined;
  if (!Array.isArray(listed) || !listed.every(isRecord)) throw damaged('modules.json', 'it must list objects');
  const modules = listed.map(({ type }) => String(type).replace(/.*\./, ''));
  const module = listed[modules.indexOf('Pooling')];
  const pooling = module && (await folder.record(`${module.path}/config.json`));
  if (module && !pooling) throw missingFile(`${module.path}/config.json`);
  const input = (await folder.record('sentence_bert_config.json')) ?? {};
  const {
    prompts,
    default_prompt_name: name,
    truncate_dim: width,
  } = (await folder.record('config_sentence_transformers.json')) ?? {};
  const texts = Object.entries(isRecord(prompts) ? prompts : {}).filter(
    (entry): entry is [string, string] => typeof entry[1] === 'string' && entry[1] !== '',
  );
  return {
    modules,
    pooling_mode: pooling && poolingModes(pooling),
    include_prompt: pooling?.include_prompt === false ? false : undefined,
    // Newer versions keep it as the tokenizer's.
    max_seq_length: countIn(input.max_seq_length) ?? countIn((await readConfig(folder)).model_max_length),
    do_lower_case: input.do_lower_case === true || undefined,
    prompts: Object.fromEntries(texts),
    default_prompt: texts.find(([key]) => key === name)?.[1],
    truncate_dim: countIn(width),
  };
}

type Pipeline = NonNullable<Awaited<ReturnType<typeof readPipeline>>>;

/** Undefined if the tokens are not pooled. */
export function poolingType({ modules, pooling_mode: modes }: Pipeline): number | undefined {
  const unknown = modules.find((kind) => !MODULES.includes(kind));
  if (unknown)
    throw cannotConvert(`modules.json lists a ${unknown} module, and the embeddings would be wrong without it`);
  if (!modes) return undefined;
  const type = modes.length === 1 ? POOLING.get(modes[0] as string) : undefined;
  if (type === undefined)
    throw cannotConvert(`the pooling is ${someOf(modes) || 'not stated'}, not one of mean, cls and lasttoken`);
  return type;
}

/** For the steps that GGUF has no key for. `file` is what the GGUF file does say. */
export function pipelineNotices(pipeline: Pipeline, file: { context: number; width: number; lowercases: boolean }) {
  const { max_seq_length: length = file.context, truncate_dim: width = file.width, default_prompt: prompt } = pipeline;
  const steps: [applies: unknown, does: string, advice: string][] = [
    [
      length < file.context,
      `reads only a text's first ${length} tokens (max_seq_length)`,
      `cut longer texts to ${length} tokens, counting the special ones`,
    ],
    [pipeline.do_lower_case && !file.lowercases, 'puts each text in lower case (do_lower_case)', 'do that first'],
    [prompt, `starts each text with the default prompt ${quoted(prompt ?? '')}`, 'put it before each text'],
    [
      pipeline.include_prompt === false && Object.keys(pipeline.prompts).length > 0,
      "leaves a prompt's tokens out of the pooling (include_prompt)",
      'run with --pooling none and pool the other tokens',
    ],
    [
      width < file.width,
      `keeps only an embedding's first ${width} values (truncate_dim)`,
      `cut each to ${width} values, and normalise it again if you need a length of 1`,
    ],
  ];
  return steps.flatMap(([applies, does, advice]) =>
    applies ? `Sentence Transformers ${does}, and llama.cpp does not. For the same embeddings, ${advice}.` : [],
  );
}
