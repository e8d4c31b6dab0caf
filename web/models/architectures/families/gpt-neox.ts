// GPT-NeoX, with Pythia.
import { type Architecture, headSize } from '../architecture.js';

export const gptNeoX: Architecture = {
  model: { embed_in: 'token_embd', final_layer_norm: 'output_norm', embed_out: 'output', lm_head: 'output' },
  layers: 'layers',
  layer: {
    input_layernorm: 'attn_norm',
    'attention.query_key_value': 'attn_qkv',
    'attention.dense': 'attn_output',
    post_attention_layernorm: 'ffn_norm',
    'mlp.dense_h_to_4h': 'ffn_up',
    'mlp.dense_4h_to_h': 'ffn_down',
  },
  // Falcon and BLOOM.
  aliases: { word_embeddings: 'token_embd' },
  ggufNames: ['gptneox'],
  block: { norm: 'layer', activation: 'gelu', rotation: 'halves', mayBeParallel: true },
  conversion: {
    modelTypes: ['gpt_neox'],
    prefix: /^gpt_neox\./,
    buffers: /\.attention\.(masked_)?bias$|rotary_emb\.inv_freq$/,
    biases: 'all',
    needsHead: true,
    rowOrder: 'byHead',
    defaults: {
      max_position_embeddings: 2048,
      layer_norm_eps: 1e-5,
      use_parallel_residual: true,
      partial_rotary_factor: (config) => config.rotary_pct ?? 0.25,
      rope_theta: (config) => config.rotary_emb_base ?? 10_000,
      rotary_dimensions: (config) => Math.floor(headSize(config) * Number(config.partial_rotary_factor)),
    },
    settings: {
      block_count: 'num_hidden_layers',
      context_length: 'max_position_embeddings',
      embedding_length: 'hidden_size',
      feed_forward_length: 'intermediate_size',
      'attention.head_count': 'num_attention_heads',
      'attention.layer_norm_epsilon': 'layer_norm_eps',
      'rope.dimension_count': 'rotary_dimensions',
      'rope.freq_base': 'rope_theta',
      use_parallel_residual: 'use_parallel_residual',
    },
    fixed: { hidden_act: ['gelu', 'gelu_new', 'gelu_fast', 'gelu_pytorch_tanh'] },
    ropeTypes: ['linear', 'dynamic'],
  },
};
