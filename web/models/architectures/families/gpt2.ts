// GPT-2.
import type { Architecture } from '../architecture.js';

export const gpt2: Architecture = {
  model: { wte: 'token_embd', wpe: 'position_embd', ln_f: 'output_norm', lm_head: 'output' },
  layers: 'h',
  layer: {
    ln_1: 'attn_norm',
    'attn.c_attn': 'attn_qkv',
    'attn.c_proj': 'attn_output',
    ln_2: 'ffn_norm',
    'mlp.c_fc': 'ffn_up',
    'mlp.c_proj': 'ffn_down',
  },
  ggufNames: ['gpt2'],
  block: { norm: 'layer', activation: 'geluTanh' },
  conversion: {
    modelTypes: ['gpt2'],
    prefix: /^transformer\./,
    buffers: /\.attn\.(masked_)?bias$/,
    biases: 'all',
    transposed: true,
    defaults: {
      n_layer: 12,
      n_positions: 1024,
      n_embd: 768,
      n_head: 12,
      n_inner: (config) => 4 * Number(config.n_embd),
      layer_norm_epsilon: 1e-5,
      tie_word_embeddings: true,
    },
    settings: {
      block_count: 'n_layer',
      context_length: 'n_positions',
      embedding_length: 'n_embd',
      feed_forward_length: 'n_inner',
      'attention.head_count': 'n_head',
      'attention.layer_norm_epsilon': 'layer_norm_epsilon',
    },
    fixed: {
      activation_function: ['gelu_new', 'gelu_pytorch_tanh', 'gelu_fast', 'gelu'],
      scale_attn_weights: [true],
      scale_attn_by_inverse_layer_idx: [false],
    },
  },
};
