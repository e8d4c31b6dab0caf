// How much each tensor's relative error matters. docs/planning.md has the measurements behind these factors.
import { sizeOf } from '../../core/arguments.js';
import { anatomyOf } from '../architectures/anatomy.js';
import type { Role } from '../architectures/architecture.js';
import type { TensorAnalysis } from '../types/analysis.js';
import type { Model } from '../types/model.js';

const HEAD_FACTOR = 3;
const MAX_GAIN_FACTOR = 32;

/** Any other tensor has the factor 1. */
const ROLE_FACTORS: Partial<Record<Role, number>> = {
  token_embd: 0.2,
  attn_v: 6,
  attn_qkv: 2,
  attn_k: 1.3,
  attn_q: 0.6,
  attn_output: 0.5,
  ffn_gate: 0.5,
  ffn_up: 0.9,
  ffn_down: 1.1,
};

/** Each token adds a row of these to its row of the token embedding, so they count as much, however few their rows. */
const isAddedToTokens = (role?: Role): boolean => role === 'position_embd' || role === 'token_types';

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

/** For each tensor, its number of values times the factors for its role and its layer. */
export function tensorWeights(model: Model, tensors: readonly TensorAnalysis[]): number[] {
  const { identities, heads, finalNorm = -1, lastLayers, activeExperts } = anatomyOf(model);
  const tokens = identities.findIndex(({ role }) => role === 'token_embd');
  return identities.map(({ role: own, stack, layer = 0, inLayers, stacked }, index) => {
    const [role, like] = isAddedToTokens(own) && tokens >= 0 ? (['token_embd', tokens] as const) : [own, index];
    const values = sizeOf(tensors[like]?.shape ?? []);
    if (heads.includes(index)) return values * (HEAD_FACTOR * gainFactor(tensors[finalNorm]));
    const byLayer = inLayers ? layerFactor(layer, lastLayers.get(stack) ?? 0) : 1;
    return values * (((role && ROLE_FACTORS[role]) ?? 1) * byLayer * (stacked ? activeExperts : 1));
  });
}
