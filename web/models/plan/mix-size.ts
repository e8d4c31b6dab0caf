// The size of the file that llama-quantize makes for a mix. tests/runtimes/mixes.test.js holds these rules to it.
import type { ModelsEngine } from '../../core/engine/models-engine.js';
import { QuantscopeError } from '../../core/errors.js';
import { type Mix, mainFormat } from '../../core/mixes.js';
import { layoutOf, resolveScheme } from '../../core/schemes.js';
import { keepReasons } from '../architectures/keep.js';
import { identify } from '../architectures/table.js';
import { contentsOf } from '../tensors/contents.js';
import type { Model } from '../types/model.js';
import { ggufWriter } from '../writers/gguf.js';

type Group = 'head' | 'value' | 'key' | 'output' | 'down';

/** The kinds of tensor that a mix may give more bits. A fused matrix counts as the values that it holds. */
const GROUPS = new Map(
  Object.entries({
    head: 'output',
    value: 'attn_v attn_qkv attn_qkv_gate attn_kv_b cross_attn_v',
    key: 'attn_k cross_attn_k indexer.attn_k',
    output: 'attn_output',
    down: 'ffn_down ffn_down_exps ffn_down_shexp ffn_down_chexps',
  }).flatMap(([group, kinds]) => kinds.split(' ').map((kind) => [kind, group as Group])),
);
/** These count as the head where there is none, even in an encoder. */
const EMBEDDINGS = ['token_embd', 'per_layer_token_embd'];

/** Whether a rule covers a group's tensor number `index` of `count`. */
type Span = (index: number, count: number) => boolean;

const part = (count: number, parts: number) => Math.floor(count / parts);
const all: Span = () => true;
const firstTwo: Span = (index) => index < 2;
const firstFour: Span = (index) => index < 4;
const firstEighth: Span = (index, count) => index < part(count, 8);
const firstSixteenth: Span = (index, count) => index < part(count, 16);
/** The first and last eighths, and every third in between. */
const half: Span = (index, count) =>
  firstEighth(index, count) || index >= part(7 * count, 8) || (index - part(count, 8)) % 3 === 2;

/** For each group, formats with the tensors that get them. The first that fits wins. */
type Rules = Partial<Record<Group, Readonly<Record<string, Span>>>>;

/** Any other tensor gets the mix's main format, and the head q6_k. */
const RULES: Record<Mix, Rules> = {
  Q3_K_S: {},
  Q3_K_M: { value: { q5_k: firstTwo, q4_k: all }, output: { q4_k: all }, down: { q5_k: firstSixteenth, q4_k: all } },
  Q3_K_L: { value: { q5_k: all }, output: { q5_k: all }, down: { q5_k: all } },
  Q4_K_S: { value: { q5_k: firstFour }, down: { q5_k: firstEighth } },
  Q4_K_M: { value: { q6_k: half }, down: { q6_k: half } },
  Q5_K_S: {},
  Q5_K_M: { value: { q6_k: half }, down: { q6_k: half } },
};

const FALCON: Partial<Record<Mix, Rules>> = {
  Q3_K_M: { output: {}, down: { q5_k: firstSixteenth, q4_k: half } },
  Q3_K_L: { output: { q4_k: all }, down: { q4_k: all } },
  Q4_K_S: { down: {} },
  Q4_K_M: { down: { q6_k: firstSixteenth, q5_k: half } },
};

const EIGHT_EXPERTS: Rules = { value: { q8_0: all }, key: { q8_0: all }, output: { q5_k: all } };

/** By architecture, the number of layers by which llama.cpp knows a 70B model. Its values get at least q5_k. */
const LAYERS_OF_70B = new Map(Object.entries({ llama: 80, qwen2: 80, deci: 80, olmo: 80, jais2: 68 }));

function rulesFor(mix: Mix, architecture: string, setting: (key: string) => unknown): Rules {
  const rules: Rules = { head: { q6_k: all }, ...RULES[mix] };
  const heads = setting('attention.head_count');
  // A Llama of that depth whose heads share no keys is the 65B.
  const is65B = architecture === 'llama' && (setting('attention.head_count_kv') ?? heads) === heads;
  if (LAYERS_OF_70B.get(architecture) === Number(setting('block_count')) && !is65B) {
    rules.value = { q6_k: rules.value?.q6_k ?? (() => false), q5_k: all };
  }
  if (setting('expert_count') === 8) Object.assign(rules, EIGHT_EXPERTS, mix === 'Q3_K_L' && { output: {} });
  if (architecture === 'falcon') Object.assign(rules, { head: { q8_0: all } }, FALCON[mix]);
  return rules;
}

/** The format of each tensor in order, before any fallback. */
function formatsOf({ tensors, metadata }: Model, mix: Mix): string[] {
  const architecture = String(metadata['general.architecture']);
  const setting = (key: string) => metadata[`${architecture}.${key}`];
  const rules = rulesFor(mix, architecture, setting);
  const places = tensors.map(({ name }) => (name.endsWith('.weight') ? identify(name) : undefined));
  const isTied = !places.some((place) => place?.kind === 'output');
  const groups = places.map((place) => {
    if (!place) return undefined;
    return isTied && EMBEDDINGS.includes(place.kind) ? 'head' : GROUPS.get(place.kind);
  });
  const layerOf = (index: number) => places[index]?.layer ?? -1;
  const layers = Number(setting('block_count') ?? new Set(places.flatMap((place) => place?.layer ?? [])).size);

  const formats = tensors.map(() => mainFormat(mix));
  for (const [group, spans] of Object.entries(rules)) {
    const members = [...groups.keys()].filter((index) => groups[index] === group);
    for (const [rank, index] of members.sort((a, b) => layerOf(a) - layerOf(b)).entries()) {
      // With experts, a layer may have several down projections.
      const number = group === 'down' && Number(setting('expert_count')) > 1 ? layerOf(index) : rank;
      const count = group === 'down' ? layers : members.length;
      formats[index] = Object.entries(spans).find(([, covers]) => covers(number, count))?.[0] ?? mainFormat(mix);
    }
  }
  return formats;
}

/** With the header, as it is without an importance matrix. It reads no values. */
export async function mixBytes(engine: ModelsEngine, model: Model, mix: Mix): Promise<number> {
  const { metadata } = model;
  if (metadata['general.type'] === 'adapter' || metadata['general.architecture'] === 'clip') {
    throw new QuantscopeError(
      'UNSUPPORTED',
      `${mix} is defined for a whole language model, not for an adapter or a projector. Give a size, or a scheme such as q8_0`,
    );
  }
  const kept = keepReasons(contentsOf(model));
  const formats = formatsOf(model, mix);
  const { footprint, fileBytes } = ggufWriter.sizing(model);
  const choices = model.tensors.map(({ name, shape, byteLength }, index) => {
    if (kept[index]) return { name, scheme: 'keep', bytes: byteLength };
    const scheme = resolveScheme(engine, formats[index] as string, shape);
    return { name, scheme, bytes: layoutOf(engine, scheme, shape).data };
  });
  const dataBytes = model.tensors.reduce(
    (sum, tensor, index) => sum + footprint(tensor, choices[index] as (typeof choices)[0]),
    0,
  );
  return fileBytes(() => choices, dataBytes);
}
