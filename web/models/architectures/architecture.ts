// What one row of the architecture table says.

/** What a tensor does, under llama.cpp's name for it. So a role is also the tensor's name in GGUF. */
export type Role = ModelRole | LayerRole;
export type ModelRole = (typeof MODEL_ROLES)[number];
export type LayerRole = (typeof LAYER_ROLES)[number];

/** A model has one of each, outside its layers. */
export const MODEL_ROLES = [
  'token_embd',
  'token_types',
  'position_embd',
  'token_embd_norm',
  'output_norm',
  'output',
] as const;
export const LAYER_ROLES = [
  ...['attn_norm', 'attn_q', 'attn_k', 'attn_v', 'attn_qkv', 'attn_q_norm', 'attn_k_norm', 'attn_output'],
  ...['attn_output_norm', 'post_attention_norm'],
  ...['ffn_norm', 'ffn_gate', 'ffn_up', 'ffn_down', 'post_ffw_norm', 'layer_output_norm'],
] as const;

/** A model's config.json, with any `text_config` merged over it. */
export type Config = Readonly<Record<string, unknown>>;

/** The tensor names of a family of models, without their `.weight` or `.bias`. They may come under any prefix. */
export interface Architecture {
  model: Readonly<Record<string, ModelRole>>;
  /** The name of its list of layers. */
  layers: string;
  /** Within one of those. */
  layer: Readonly<Record<string, LayerRole>>;
  /** Names in related models, which are recognised but not converted. */
  aliases?: Readonly<Record<string, Role>>;
  /** Tensors that hold a matrix for each expert. */
  expertStacks?: Readonly<Record<string, LayerRole>>;
  /** Its models give hidden states. They have no head, so their token embedding is never tied to one. */
  encoder?: true;
  /** The values of `general.architecture` that stand for it in GGUF. Conversion writes the first. */
  ggufNames?: readonly string[];
  conversion?: Conversion;
  block?: Block;
}

/** In the order of C++'s `Curve`. */
export const CURVES = ['silu', 'gelu', 'geluTanh'] as const;

/** What the forward pass needs beyond the roles, which tell it where the norms are and whether there is a gate. */
export interface Block {
  norm: 'rms' | 'layer';
  /** As Transformers has it for this family. GGUF does not record it. */
  activation: (typeof CURVES)[number];
  /** Which dimensions of a head turn together, with the rows in GGUF's order. */
  rotation?: 'neighbours' | 'halves';
  /** Whether `use_parallel_residual` applies. */
  mayBeParallel?: true;
  /** The token embedding is multiplied by the root of its width. */
  scalesEmbedding?: true;
  /** One layer in so many sees beyond the sliding window. */
  fullEvery?: number;
  /** A model of this many layers scales its scores by the width over the heads, and not by the heads' size. */
  layersScaledByWidth?: number;
}

/** How a model of this family, as Transformers saves it, becomes a GGUF model. */
export interface Conversion {
  /** The values of `model_type`. */
  modelTypes: readonly string[];
  /** What the names of its tensors may start with. */
  prefix: RegExp;
  /** Tensors that llama.cpp works out by itself. */
  buffers?: RegExp;
  /** Parts of the model that the GGUF file has no place for, and what a notice calls them. */
  leftOut?: readonly [names: RegExp, what: string];
  /** The roles that have a bias. With `optional`, any of a layer's matrices may have one. */
  biases: readonly Role[] | 'all' | 'optional';
  /** Set if llama.cpp cannot use the token embedding as the head, so that a tied one has to be written twice. */
  needsHead?: true;
  /**
   * `rotary`: Transformers rotates the two halves of each query and key head against each other, and llama.cpp
   * neighbouring rows. `byHead`: it stores each head's query, key and value together, and llama.cpp all the queries first.
   */
  rowOrder?: 'rotary' | 'byHead';
  /** Set if a layer's matrices are stored inputs first. */
  transposed?: true;
  /** What its norms add to their stored gains. */
  gainOffset?: number;

  /** What Transformers takes where the config is silent. A function gives it from the other settings. */
  defaults: Readonly<Record<string, number | boolean | ((config: Config) => unknown)>>;
  /** By GGUF's key, less the architecture's name: the config's key. One that has no value is not written. */
  settings: Readonly<Record<string, string>>;
  /** Settings that llama.cpp cannot vary, with the values that it assumes. One may also be absent. */
  fixed: Readonly<Record<string, readonly unknown[]>>;
  /** Names a setting that llama.cpp would get wrong, where that depends on several. */
  misfit?(config: Config): string | undefined;
  /** Whether a layer attends only to the last `sliding_window` tokens, which llama.cpp would not know. */
  losesWindow?(config: Config): boolean;
  /** The kinds of RoPE scaling that llama.cpp has for it. Absent if it has no RoPE. */
  ropeTypes?: readonly string[];
}

export const headSize = (config: Config): number => Number(config.hidden_size) / Number(config.num_attention_heads);
