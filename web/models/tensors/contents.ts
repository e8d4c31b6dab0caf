// What an open model is made of, for the code that analyses and writes it. Not exported from the package.
import { QuantscopeError, wrongArgument } from '../../core/errors.js';
import type { Input, Location } from '../sources/location.js';
import type { MetadataValue, Model } from '../types/model.js';
import type { OnnxGraph } from './onnx-graph.js';
import type { StoredTensor } from './tensor.js';

export interface GgufEntry {
  key: string;
  /** GGUF's value type: 4 is u32, 8 a string, 9 an array, and so on. */
  type: number;
  value: MetadataValue;
  /** The key, the type and the value exactly as stored. */
  bytes: Uint8Array;
}

export interface Contents {
  tensors: StoredTensor[];
  /** Without the keys that describe saved tensors. */
  metadata: Map<string, MetadataValue>;
  notices: string[];
  /** What to say before any file is written from it, each as a sentence. */
  warnings?: string[];
  /** The file of an adapter that lies in the model's folder, and that Transformers would apply to these weights. */
  adapter?: string;
  /** What the config says about packed weights, if decoding them asked for that. */
  packing?: Record<string, unknown>;
  /** If it joins several models, some of them GGUF: the first file of each. */
  joins?: string[];
  /** Only if the model is one GGUF file, whole or split. In file order. For a split model these are the first file's, `split.*` keys included. */
  gguf?: { version: number; alignment: number; entries: GgufEntry[]; converted?: true };
  /** Only if the model is one ONNX file. */
  onnx?: OnnxGraph;
  /** The operators with which its graph rounds activations, if it has any. */
  roundsActivations?: string;
}

export interface OpenContents extends Contents {
  /** Every file that was opened, shards found beside an index included. */
  files: Location[];
  /** Another of the caller's files, or one in the model's folder or below it. Undefined if there is none. */
  beside(name: string, signal?: AbortSignal): Promise<Input | undefined>;
  /** Aborted by `close`. */
  closed: AbortSignal;
}

/** A model has no entry before `open` and null after `close`. */
export const openModels = new WeakMap<Model, OpenContents | null>();

/** `tensors` is in the order of `model.tensors`. Refuses a closed model, and anything that `open` did not give. */
export function contentsOf(model: Model): OpenContents {
  const contents = openModels.get(model);
  if (contents === null) throw new QuantscopeError('DISPOSED', 'The model has been closed');
  if (!contents) throw wrongArgument('model', 'what open() gave', model);
  return contents;
}
