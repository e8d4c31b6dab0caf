// Llama in Transformers, and the many models that follow its names: Mistral, Qwen, Gemma, Phi.
import type { Architecture } from '../architecture.js';

export const llama: Architecture = {
  layers: ['layers'],
  roles: {
    embed_tokens: 'token_embd',
    norm: 'output_norm',
    lm_head: 'output',
    q_proj: 'attn_q',
    k_proj: 'attn_k',
    v_proj: 'attn_v',
    qkv_proj: 'attn_qkv',
    o_proj: 'attn_output',
    gate_proj: 'ffn_gate',
    up_proj: 'ffn_up',
    down_proj: 'ffn_down',
  },
};
