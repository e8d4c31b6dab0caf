// Gemma 3's text model, alone or beside its vision tower.
import { type Architecture, type Config, headSize } from '../architecture.js';
import { qwen3 } from './qwen.js';

/** llama.cpp gives every sixth layer full attention. */
const WINDOW_PATTERN = 6;
/** By this depth it knows the largest model, whose queries it scales in another way. */
const LAYERS_OF_27B = 62;

function misfit(config: Config): string | undefined {
  const scalar = config.num_hidden_layers === LAYERS_OF_27B ? headSize(config) : config.head_dim;
  if (config.query_pre_attn_scalar !== scalar) {
    return `query_pre_attn_scalar is ${config.query_pre_attn_scalar}, where llama.cpp takes ${scalar}`;
  }
  const isUsual = (type: unknown, layer: number) =>
    (type === 'full_attention') === ((layer + 1) % WINDOW_PATTERN === 0);
  const types = config.layer_types;
  if (Array.isArray(types) && !types.every(isUsual))
    return 'layer_types does not give every sixth layer full attention';
  return undefined;
}

export const gemma3: Architecture = {
  ...qwen3,
  layer: {
    ...qwen3.layer,
    post_attention_layernorm: 'post_attention_norm',
    pre_feedforward_layernorm: 'ffn_norm',
    post_feedforward_layernorm: 'post_ffw_norm',
  },
  ggufNames: ['gemma3'],
  block: {
    ...qwen3.block,
    activation: 'geluTanh',
    scalesEmbedding: true,
    fullEvery: WINDOW_PATTERN,
    layersScaledByWidth: LAYERS_OF_27B,
  },
  conversion: {
    modelTypes: ['gemma3_text', 'gemma3'],
    prefix: /^(model\.)?(language_model\.)?(model\.)?/,
    leftOut: [/^(model\.)?(vision_tower|multi_modal_projector)\./, 'the vision tower, so the file takes only text'],
    biases: [],
    gainOffset: 1,
    // The configs of the larger models leave most of these out.
    defaults: {
      num_hidden_layers: 26,
      hidden_size: 2304,
      intermediate_size: 9216,
      num_attention_heads: 8,
      num_key_value_heads: 4,
      head_dim: 256,
      query_pre_attn_scalar: 256,
      max_position_embeddings: 131_072,
      sliding_window: 4096,
      rms_norm_eps: 1e-6,
      rope_theta: 1_000_000,
      rope_local_base_freq: 10_000,
      tie_word_embeddings: true,
    },
    settings: {
      ...qwen3.conversion.settings,
      'attention.sliding_window': 'sliding_window',
      'rope.freq_base_swa': 'rope_local_base_freq',
      final_logit_softcapping: 'final_logit_softcapping',
    },
    fixed: {
      hidden_activation: ['gelu_pytorch_tanh'],
      attn_logit_softcapping: [],
      use_bidirectional_attention: [false],
      sliding_window_pattern: [WINDOW_PATTERN],
      partial_rotary_factor: [1],
    },
    misfit,
    ropeTypes: ['linear'],
  },
};
