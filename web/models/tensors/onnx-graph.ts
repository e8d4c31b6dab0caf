// An ONNX model's graph, as its reader finds it and its writer changes it. It holds places in the file, and no weights.
import type { Extent, Location } from '../sources/location.js';
import type { StoredTensor } from './tensor.js';

/** One field of a protocol buffer: its tag is at `start`, and its value lies from `body` up to `end`. */
export interface Field {
  number: number;
  start: number;
  body: number;
  end: number;
  /** The message that it is in, unless that is the model. */
  parent?: Field;
}

/** What flows along the graph's edges, under one name. */
export interface Value {
  name: string;
  /** The graph that defines it. Those inside that one may read it too. */
  graph: Field;
  /** As the file stores it, if it is an initializer or a Constant. `field` is the initializer or that node. */
  constant?: { tensor: StoredTensor; field: Field };
  producer?: Node;
  readers: { node: Node; input: number }[];
  /** Its entry among the graph's inputs. */
  input?: Field;
  isOutput?: true;
}

export interface Node {
  field: Field;
  name: string;
  /** With its domain in front, unless that is ONNX's or ONNX Runtime's. */
  op: string;
  /** Undefined where an optional one is left out. */
  inputs: (Value | undefined)[];
  outputs: (Value | undefined)[];
  /** The attributes that are a number or a short list of them. */
  numbers: Map<string, number[]>;
  /** The PyTorch module that it came from, where the exporter recorded that. */
  module?: string;
  /** The fields that say nothing of what it computes: its name, its notes, and those that we do not know. */
  others: Field[];
}

/** What an operator does with a weight. */
export type UseKind = 'product' | 'table' | 'convolution';

export interface Use {
  node: Node;
  input: number;
  /** Undefined for any other operator. */
  kind?: UseKind;
  /** For a product or a table: whether the stored matrix has to be transposed to have its outputs or entries first. */
  turned: boolean;
}

export interface Weight {
  value: Value;
  uses: Use[];
  /** The nodes between it and its uses, which only rename, transpose or convert it. */
  passed: Node[];
  /** Why its nodes cannot be rewritten, to follow "since". */
  obstacle?: string;
}

/** A tensor whose bytes are in another file. */
export interface ExternalTensor {
  field: Field;
  /** Its fields that say so. */
  pointers: Field[];
  data: Extent;
}

export interface OnnxGraph {
  location: Location;
  irVersion: number;
  /** By domain, where ONNX's own is empty. */
  opsets: Map<string, number>;
  /** Of all the values and nodes. */
  names: Set<string>;
  external: ExternalTensor[];
  /** By the name under which the tensor is listed. */
  weights: Map<string, Weight>;
}
