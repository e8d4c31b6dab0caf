// GPT-2 in Transformers.
import type { Architecture } from '../architecture.js';

export const gpt2: Architecture = {
  layers: ['h', 'blocks'],
  roles: {
    wte: 'token_embd',
    ln_f: 'output_norm',
    c_attn: 'attn_qkv',
    'attn.c_proj': 'attn_output',
    c_fc: 'ffn_up',
    'mlp.c_proj': 'ffn_down',
  },
};
