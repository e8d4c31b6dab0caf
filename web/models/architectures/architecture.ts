// What one row of the architecture table says.

/** What a tensor does, under llama.cpp's name for it. So a role is also the tensor's name in GGUF. */
export type Role = (typeof MODEL_ROLES)[number] | (typeof LAYER_ROLES)[number];

/** A model has one of each, outside its layers. */
export const MODEL_ROLES = ['token_embd', 'output_norm', 'output'] as const;
export const LAYER_ROLES = [
  ...['attn_q', 'attn_k', 'attn_v', 'attn_qkv', 'attn_output'],
  ...['ffn_gate', 'ffn_up', 'ffn_down'],
] as const;

/** The tensor names of a family of models. Each name is a run of whole dotted parts, under any prefix. */
export interface Architecture {
  /** The names of its lists of layers. */
  layers: readonly string[];
  /** Names without their `.weight`. Where several match, the longest wins. */
  roles: Readonly<Record<string, Role>>;
  /** Tensors that hold a matrix for each expert. */
  expertStacks?: Readonly<Record<string, Role>>;
  /** Its models give hidden states. They have no head, so their token embedding is never tied to one. */
  encoder?: true;
  /** The values of `general.architecture` that stand for it in GGUF. */
  ggufNames?: readonly string[];
}
