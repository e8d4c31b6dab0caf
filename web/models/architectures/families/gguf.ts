// llama.cpp's names, which every architecture has in GGUF.
import { type Architecture, LAYER_ROLES, MODEL_ROLES } from '../architecture.js';

const EXPERT_ROLES = ['ffn_gate', 'ffn_up', 'ffn_down'] as const;

export const gguf: Architecture = {
  model: Object.fromEntries(MODEL_ROLES.map((role) => [role, role])),
  layers: 'blk',
  layer: Object.fromEntries(LAYER_ROLES.map((role) => [role, role])),
  aliases: Object.fromEntries(EXPERT_ROLES.map((role) => [`${role}_shexp`, role])),
  expertStacks: Object.fromEntries(EXPERT_ROLES.map((role) => [`${role}_exps`, role])),
};
