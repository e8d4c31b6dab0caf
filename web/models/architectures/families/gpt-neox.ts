// GPT-NeoX in Transformers, with Falcon and BLOOM.
import type { Architecture } from '../architecture.js';

export const gptNeoX: Architecture = {
  layers: ['layers', 'h'],
  roles: {
    embed_in: 'token_embd',
    word_embeddings: 'token_embd',
    embed_out: 'output',
    query_key_value: 'attn_qkv',
  },
};
