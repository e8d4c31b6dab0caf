// The public types of opening files.
import type { Quantized, Tensor } from '../../core/types.js';

/** A string is a URL, `hf:owner/name` or, in Node, the path of a file or a folder. `{ text }` is numbers as text. */
export type Source = Blob | URL | string | ArrayBuffer | ArrayBufferView | { text: string };

export interface OpenOptions {
  signal?: AbortSignal;
}

export interface TensorInfo {
  readonly name: string;
  /** Outermost axis first. */
  readonly shape: readonly number[];
  /** As safetensors or GGUF names it (`BF16`, `Q4_K`). For a tensor that quantscope saved, its scheme. */
  readonly dtype: string;
  /** As stored, before any zip compression. */
  readonly byteLength: number;
}

/** Where a tensor stands in its model, going by its name. */
export interface Place {
  /** The numbered list of modules that it is in, such as `model.layers`. Empty if there is none. */
  stack: string;
  /** Its number in that list. */
  layer?: number;
  /** The rest of its name, with `*` for any further number: the same in every layer. */
  kind: string;
}

/** A 64-bit integer that a number cannot hold is given as its decimal digits. */
export type MetadataValue = string | number | boolean | readonly MetadataValue[];

export interface ReadOptions {
  /**
   * Only the rows from `start` up to, but not including, `end`, as a matrix. A row is a run along the last axis, so
   * a tensor of shape [2, 3, 4] has 6.
   */
  rows?: readonly [start: number, end: number];
  signal?: AbortSignal;
}

export interface Model {
  /** From the headers alone, in the order of the files. */
  readonly tensors: readonly TensorInfo[];
  readonly metadata: Readonly<Record<string, MetadataValue>>;
  /** What was skipped, assumed or cannot be decoded, each as a sentence. */
  readonly notices: readonly string[];
  /** Any dtype, decoded to f32. */
  read(name: string, options?: ReadOptions): Promise<Tensor>;
  /** A quantized tensor as it is stored, ready for `prepare`. */
  readQuantized(name: string, options?: { signal?: AbortSignal }): Promise<Quantized>;
  /** Stops the reads in progress and lets go of the sources. Later reads fail. */
  close(): void;
}
