// Llama, with Mistral and SmolLM. Many other models follow its names.
import { type Architecture, headSize } from '../architecture.js';

export const llama = {
  model: { embed_tokens: 'token_embd', norm: 'output_norm', lm_head: 'output' },
  layers: 'layers',
  layer: {
    input_layernorm: 'attn_norm',
    'self_attn.q_proj': 'attn_q',
    'self_attn.k_proj': 'attn_k',
    'self_attn.v_proj': 'attn_v',
    'self_attn.o_proj': 'attn_output',
    post_attention_layernorm: 'ffn_norm',
    'mlp.gate_proj': 'ffn_gate',
    'mlp.up_proj': 'ffn_up',
    'mlp.down_proj': 'ffn_down',
  },
  aliases: { qkv_proj: 'attn_qkv' },
  ggufNames: ['llama'],
  block: { norm: 'rms', activation: 'silu', rotation: 'neighbours' },
  conversion: {
    modelTypes: ['llama'],
    prefix: /^model\./,
    buffers: /rotary_emb\.(inv_freq|cos_cached|sin_cached)$/,
    biases: 'optional',
    rowOrder: 'rotary',
    defaults: {
      max_position_embeddings: 2048,
      rms_norm_eps: 1e-6,
      rope_theta: 10_000,
      num_key_value_heads: (config) => config.num_attention_heads,
      head_dim: headSize,
    },
    settings: {
      block_count: 'num_hidden_layers',
      context_length: 'max_position_embeddings',
      embedding_length: 'hidden_size',
      feed_forward_length: 'intermediate_size',
      'attention.head_count': 'num_attention_heads',
      'attention.head_count_kv': 'num_key_value_heads',
      'attention.key_length': 'head_dim',
      'attention.value_length': 'head_dim',
      'attention.layer_norm_rms_epsilon': 'rms_norm_eps',
      'rope.freq_base': 'rope_theta',
      'rope.dimension_count': 'head_dim',
      vocab_size: 'vocab_size',
    },
    fixed: { hidden_act: ['silu', 'swish'], partial_rotary_factor: [1], is_causal: [true] },
    ropeTypes: ['linear', 'dynamic', 'yarn', 'llama3'],
  },
} satisfies Architecture;

export const mistral: Architecture = {
  ...llama,
  conversion: {
    ...llama.conversion,
    modelTypes: ['mistral'],
    biases: [],
    defaults: {
      ...llama.conversion.defaults,
      max_position_embeddings: 131_072,
      num_key_value_heads: 8,
      sliding_window: (config) => (config.sliding_window === null ? null : 4096),
    },
    losesWindow: () => true,
  },
};
