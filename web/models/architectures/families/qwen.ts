// Qwen2, with Qwen2.5, and Qwen3.
import { type Architecture, headSize } from '../architecture.js';
import { llama } from './llama.js';

const { vocab_size: _, 'rope.dimension_count': __, ...settings } = llama.conversion.settings;

export const qwen2 = {
  ...llama,
  ggufNames: ['qwen2'],
  block: { ...llama.block, rotation: 'halves' },
  conversion: {
    ...llama.conversion,
    modelTypes: ['qwen2'],
    biases: ['attn_q', 'attn_k', 'attn_v'],
    rowOrder: undefined,
    defaults: { max_position_embeddings: 32_768, rms_norm_eps: 1e-6, rope_theta: 10_000, num_key_value_heads: 32 },
    settings,
    misfit: (config) =>
      (config.head_dim ?? headSize(config)) === headSize(config)
        ? undefined
        : `head_dim is ${config.head_dim}, where llama.cpp takes ${headSize(config)} for Qwen2`,
    losesWindow: (config) => config.use_sliding_window === true,
    ropeTypes: ['linear', 'dynamic', 'yarn'],
  },
} satisfies Architecture;

export const qwen3 = {
  ...qwen2,
  layer: { ...qwen2.layer, 'self_attn.q_norm': 'attn_q_norm', 'self_attn.k_norm': 'attn_k_norm' },
  ggufNames: ['qwen3'],
  conversion: {
    ...qwen2.conversion,
    modelTypes: ['qwen3'],
    biases: [],
    misfit: undefined,
    defaults: { ...qwen2.conversion.defaults, head_dim: 128 },
  },
} satisfies Architecture;
