// How much each tensor's relative error matters. docs/planning.md has the measurements behind these factors.
import { sizeOf } from '../../core/arguments.js';
import type { TensorAnalysis } from '../types/analysis.js';
import type { Model } from '../types/model.js';

const HEAD = /^(output|lm_head|embed_out)\.weight$/;
const EMBEDDING = /(^|\.)(token_embd|embed_tokens|embed_in|wte|word_embeddings)\.weight$/;
const FINAL_NORM = /^(output_norm|(transformer\.)?ln_f|model\.norm)\.weight$/;
const LAYER = /(?:^|\.)(?:blk|layers?|h|blocks?)\.(\d+)\./;

const HEAD_FACTOR = 3;
const EMBEDDING_FACTOR = 0.2;
const MAX_GAIN_FACTOR = 32;

/** By GGUF and Transformers names. The first match wins, and any other tensor has the factor 1. */
const ROLES: [name: RegExp, factor: number][] = [
  [/\.(attn_v|v_proj|value)\./, 6],
  [/\.(attn_qkv|qkv_proj|c_attn|query_key_value)\./, 2],
  [/\.(attn_k|k_proj|key)\./, 1.3],
  [/\.(attn_q|q_proj|query)\./, 0.6],
  [/\.(attn_output|o_proj|attn\.c_proj|attention\.output\.dense)\./, 0.5],
  [/\.(ffn_gate(_exps|_shexp)?|gate_proj)\./, 0.5],
  [/\.(ffn_up(_exps|_shexp)?|up_proj|c_fc)\./, 0.9],
  [/\.(ffn_down(_exps|_shexp)?|down_proj|mlp\.c_proj)\./, 1.1],
];

function layerFactor(layer: number, lastLayer: number): number {
  if (layer === lastLayer) return 3;
  if (layer === 0) return 2;
  return layer < lastLayer / 10 ? 1.5 : 1;
}

/**
 * E[g⁴] / E[g²]² over the final norm's gains: 1 if they are alike, and large if a few stand out. Such channels carry
 * huge activations into the head, where they multiply the error of its weights.
 */
function gainFactor(norm?: TensorAnalysis): number {
  if (!norm?.stats) return 1;
  const { min, max, counts } = norm.stats.histogram;
  const moment = (power: number) =>
    counts.reduce((sum, count, bin) => sum + count * (min + ((bin + 0.5) * (max - min)) / counts.length) ** power, 0);
  return Math.min((moment(0) * moment(4)) / moment(2) ** 2 || 1, MAX_GAIN_FACTOR);
}

/** The share of a layer's experts that one token passes through. */
function activeShare({ metadata }: Model): number {
  const setting = (key: string) => Number(metadata[`${metadata['general.architecture']}.${key}`]);
  const share = setting('expert_used_count') / setting('expert_count');
  return share > 0 && share < 1 ? share : 1;
}

/** For each tensor, its number of values times the factors for its role and its layer. */
export function tensorWeights(model: Model, tensors: readonly TensorAnalysis[]): number[] {
  const layers = tensors.map(({ name }) => Number(LAYER.exec(name)?.[1] ?? -1));
  const lastLayer = layers.reduce((a, b) => Math.max(a, b), 0);
  const isTied = !tensors.some(({ name }) => HEAD.test(name));
  const head = HEAD_FACTOR * gainFactor(tensors.find(({ name }) => FINAL_NORM.test(name)));
  const experts = activeShare(model);

  function factor(name: string, layer: number): number {
    if (HEAD.test(name)) return head;
    if (EMBEDDING.test(name)) return isTied ? head : EMBEDDING_FACTOR;
    const role = ROLES.find(([pattern]) => pattern.test(name))?.[1] ?? 1;
    return role * (layer < 0 ? 1 : layerFactor(layer, lastLayer)) * (name.includes('_exps.') ? experts : 1);
  }
  return tensors.map(({ name, shape }, index) => sizeOf(shape) * factor(name, layers[index] ?? -1));
}
