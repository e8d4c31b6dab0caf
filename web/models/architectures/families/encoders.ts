// BERT and its relatives in Transformers, and the encoder of a model such as T5.
import type { Architecture } from '../architecture.js';

export const encoders: Architecture = {
  layers: ['layer', 'block'],
  roles: {
    'embeddings.word_embeddings': 'token_embd',
    'embeddings.tok_embeddings': 'token_embd',
    'encoder.embed_tokens': 'token_embd',
    query: 'attn_q',
    key: 'attn_k',
    value: 'attn_v',
    'attention.output.dense': 'attn_output',
  },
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
};
