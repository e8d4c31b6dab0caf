// BERT, and the names of other encoders.
import type { Architecture } from '../architecture.js';

export const bert: Architecture = {
  model: {
    'embeddings.word_embeddings': 'token_embd',
    'embeddings.token_type_embeddings': 'token_types',
    'embeddings.position_embeddings': 'position_embd',
    'embeddings.LayerNorm': 'token_embd_norm',
  },
  layers: 'encoder.layer',
  layer: {
    'attention.self.query': 'attn_q',
    'attention.self.key': 'attn_k',
    'attention.self.value': 'attn_v',
    'attention.output.dense': 'attn_output',
    'attention.output.LayerNorm': 'attn_output_norm',
    'intermediate.dense': 'ffn_up',
    'output.dense': 'ffn_down',
    'output.LayerNorm': 'layer_output_norm',
  },
  // ModernBERT, and T5's encoder.
  aliases: { 'embeddings.tok_embeddings': 'token_embd', 'encoder.embed_tokens': 'token_embd' },
  encoder: true,
  ggufNames: [
    'bert',
    'modern-bert',
    'nomic-bert',
    'nomic-bert-moe',
    'neo-bert',
    'jina-bert-v2',
    'jina-bert-v3',
    't5encoder',
  ],
  block: { norm: 'layer', activation: 'gelu' },
  conversion: {
    modelTypes: ['bert'],
    prefix: /^bert\./,
    buffers: /embeddings\.(position|token_type)_ids$/,
    leftOut: [/^(bert\.)?pooler\.|^cls\./, 'the pooler and any heads for pre-training, which embeddings do not use'],
    biases: 'all',
    defaults: { max_position_embeddings: 512, layer_norm_eps: 1e-12, is_causal: false },
    settings: {
      block_count: 'num_hidden_layers',
      context_length: 'max_position_embeddings',
      embedding_length: 'hidden_size',
      feed_forward_length: 'intermediate_size',
      'attention.head_count': 'num_attention_heads',
      'attention.layer_norm_epsilon': 'layer_norm_eps',
      'attention.causal': 'is_causal',
    },
    fixed: {
      hidden_act: ['gelu', 'gelu_new', 'gelu_pytorch_tanh'],
      position_embedding_type: ['absolute'],
      is_decoder: [false],
    },
  },
};
