// Replaces each chosen weight with its codes, and the nodes that read it with those that read the codes.
import type { ModelsEngine } from '../../../core/engine/models-engine.js';
import { setting } from '../../readers/onnx/operators.js';
import { ATTRIBUTE, DTYPES, GRAPH, MODEL, NODE, OPSET, RUNTIME_DOMAIN, TENSOR } from '../../readers/onnx/schema.js';
import type { Field, Node, OnnxGraph, Weight } from '../../tensors/onnx-graph.js';
import type { StoredTensor } from '../../tensors/tensor.js';
import { blocksOf, has } from './schemes.js';
import { integer, message, type Part, type Pending, Splice, text } from './splice.js';

export interface Chosen {
  tensor: StoredTensor;
  weight: Weight;
  scheme: string;
}

/** The first opsets in which DequantizeLinear has an axis, and Slice takes its bounds as inputs. */
const [AXIS_OPSET, SLICE_OPSET] = [13, 10];
/** Before this version of the format, every initializer is an input too. */
const INITIALIZERS_IR = 4;
/** AttributeProto's numbers for its types. */
const [INT, INTS] = [2, 7];

type Settings = Record<string, number | number[]>;

function attribute([name, value]: [string, number | number[]]): Part[] {
  const [number, type] = Array.isArray(value) ? [ATTRIBUTE.ints, INTS] : [ATTRIBUTE.int, INT];
  const values = [value].flat().map((each) => integer(number, each));
  return message(NODE.attribute, [text(ATTRIBUTE.name, name), ...values, integer(ATTRIBUTE.type, type)]);
}

/** A ValueInfoProto, with its TypeProto, that one's Tensor, and its shape. */
function inputEntry(name: string, dtype: string, shape: readonly number[]): Part[] {
  const dims = shape.flatMap((size) => message(1, [integer(1, size)]));
  const type = message(1, [integer(1, DTYPES.indexOf(dtype)), ...message(2, dims)]);
  return message(GRAPH.input, [text(1, name), ...message(2, type)]);
}

/** The changes for one weight. All that it adds goes into the graph that had the weight. */
class Rewriter {
  readonly #file: File;
  readonly #chosen: Chosen;
  readonly #graph: Field;

  constructor(file: File, chosen: Chosen) {
    [this.#file, this.#chosen, this.#graph] = [file, chosen, chosen.weight.value.graph];
  }

  #fresh(suffix: string): string {
    const { onnx, names } = this.#file;
    let name = this.#chosen.tensor.name + suffix;
    while (onnx.names.has(name) || names.has(name)) name += '_';
    names.add(name);
    return name;
  }

  #initializer(suffix: string, dtype: string, shape: readonly number[], data: Part): string {
    const { splice, onnx } = this.#file;
    const name = this.#fresh(suffix);
    const head = [...shape.map((size) => integer(TENSOR.dims, size)), integer(TENSOR.type, DTYPES.indexOf(dtype))];
    splice.append(
      this.#graph,
      message(GRAPH.initializer, [...head, text(TENSOR.name, name), ...message(TENSOR.raw, [data])]),
    );
    if (onnx.irVersion < INITIALIZERS_IR) splice.append(this.#graph, inputEntry(name, dtype, shape));
    return name;
  }

  #array(array: Pending['array'], suffix: string, dtype: string, shape: readonly number[], length: number): string {
    return this.#initializer(suffix, dtype, shape, { name: this.#chosen.tensor.name, array, length });
  }

  #integers(suffix: string, values: number[]): string {
    return this.#initializer(suffix, 'I64', [values.length], new Uint8Array(BigInt64Array.from(values, BigInt).buffer));
  }

  /** `op` may have ONNX Runtime's domain in front. The node takes over the name and the notes of `old`. */
  #node(op: string, inputs: string[], output: string, settings: Settings = {}, old?: Node): Part[] {
    const isRuntimes = op.startsWith(RUNTIME_DOMAIN);
    this.#file.usesRuntime ||= isRuntimes;
    return message(GRAPH.node, [
      ...inputs.map((input) => text(NODE.input, input)),
      text(NODE.output, output),
      ...(old?.others.map(this.#file.splice.copy) ?? []),
      text(NODE.op, op.slice(op.lastIndexOf('.') + 1)),
      ...Object.entries(settings).flatMap(attribute),
      ...(isRuntimes ? [text(NODE.domain, RUNTIME_DOMAIN)] : []),
    ]);
  }

  /** A node that reads only constants, at the start of the graph. Gives its output. */
  #derive(op: string, inputs: string[], output: string, settings?: Settings): string {
    this.#file.splice.prepend(this.#graph, this.#node(op, inputs, output, settings));
    return output;
  }

  /** The readers stay as they are, since the decoded weight has the stored one's name. */
  convolution(): void {
    const { tensor, weight } = this.#chosen;
    const { shape, dtype, byteLength } = tensor;
    const [channels = 0, { name }] = [shape[0], weight.value];
    const inputs = [
      this.#array('codes', '_Q8', 'I8', shape, byteLength / (dtype === 'F16' ? 2 : 4)),
      this.#array('scales', '_scales', 'F32', [channels], 4 * channels),
    ];
    const op = `${this.#file.opset < AXIS_OPSET ? `${RUNTIME_DOMAIN}.` : ''}DequantizeLinear`;
    const decoded = this.#derive(op, inputs, dtype === 'F32' ? name : this.#fresh('_f32'), { axis: 0 });
    if (decoded !== name) this.#derive('Cast', [decoded], name, { to: DTYPES.indexOf(dtype) });
  }

  /** The codes of a product, as the rows of a table. A runtime works them out once, when it loads the model. */
  #asRows(codes: string, rows: number, rowBytes: number, needed: number): string {
    const flat = this.#derive('Reshape', [codes, this.#integers('_shape', [rows, rowBytes])], this.#fresh('_rows'));
    if (needed === rowBytes) return flat;
    const [bounds, output] = [{ starts: [0], ends: [needed], axes: [1] }, this.#fresh('_cut')];
    if (this.#file.opset < SLICE_OPSET) return this.#derive('Slice', [flat], output, bounds);
    const inputs = Object.entries(bounds).map(([key, values]) => this.#integers(`_${key}`, values));
    return this.#derive('Slice', [flat, ...inputs], output);
  }

  /** For MatMul, and for Gemm, which is alpha × A × B + beta × C with A transposed if it says so. */
  #product(old: Node, arrays: string[], settings: Settings): Part[] {
    const parts: Part[] = [];
    const step = (op: string, inputs: string[], output = this.#fresh(`_${op}`), own?: Settings, from?: Node) => {
      parts.push(...this.#node(op, inputs, output, own, from));
      return output;
    };
    const times = (value: string, key: string, output?: string) => {
      const { dtype } = this.#chosen.tensor;
      const factor = Float32Array.of(setting(old, key, 1));
      if (factor[0] === 1) return value;
      const bytes = this.#file.engine.call((wasm) => wasm.packScales(factor, dtype === 'F16' ? 1 : 0));
      return step('Mul', [value, this.#initializer(`_${key}`, dtype, [], bytes)], output);
    };
    const [[a = '', , c], result] = [old.inputs.map((input) => input?.name), old.outputs[0]?.name];
    const left = setting(old, 'transA', 0) ? step('Transpose', [a]) : a;
    const output = !c && setting(old, 'alpha', 1) === 1 ? result : undefined;
    const product = step(
      `${RUNTIME_DOMAIN}.MatMulNBits`,
      [left, ...arrays],
      output ?? this.#fresh('_product'),
      settings,
      old,
    );
    const scaled = times(product, 'alpha', c ? undefined : result);
    if (c) step('Add', [scaled, times(c, 'beta')], result);
    return parts;
  }

  matrix(): void {
    const { tensor, weight, scheme } = this.#chosen;
    const { splice } = this.#file;
    const { rows, columns, bits, block, blocks, rowBytes, zeroBytes, scaleBytes } = blocksOf(
      weight,
      tensor.shape,
      scheme,
    );
    const isProduct = has(weight, 'product');
    const shape = isProduct ? [rows, blocks, rowBytes / blocks] : [rows, rowBytes];
    const codes = this.#array('codes', `_Q${bits}`, 'U8', shape, rows * rowBytes);
    const scaleType = `F${8 * scaleBytes}`;
    let scales = this.#array('scales', '_scales', scaleType, [rows, blocks], rows * blocks * scaleBytes);
    if (scaleType !== tensor.dtype)
      scales = this.#derive('Cast', [scales], this.#fresh('_scales_f32'), { to: DTYPES.indexOf(tensor.dtype) });
    const zeros =
      zeroBytes > 0 ? [this.#array('zeros', '_zero_points', 'U8', [rows, zeroBytes], rows * zeroBytes)] : [];
    const isShared = isProduct && has(weight, 'table');
    const table = isShared ? this.#asRows(codes, rows, rowBytes, (columns * bits) / 8) : codes;

    const settings = { bits, block_size: block };
    for (const { field } of weight.passed) splice.replace(field, []);
    for (const { node, kind } of weight.uses) {
      const lookUp = () => {
        const inputs = [table, node.inputs[1]?.name ?? '', scales, ...zeros];
        return this.#node(
          `${RUNTIME_DOMAIN}.GatherBlockQuantized`,
          inputs,
          node.outputs[0]?.name ?? '',
          settings,
          node,
        );
      };
      const multiply = () => this.#product(node, [codes, scales, ...zeros], { K: columns, N: rows, ...settings });
      splice.replace(node.field, kind === 'table' ? lookUp() : multiply());
    }
  }
}

interface File {
  engine: ModelsEngine;
  onnx: OnnxGraph;
  opset: number;
  splice: Splice;
  /** Those that have been added. */
  names: Set<string>;
  usesRuntime: boolean;
}

/** The whole new file. Within each graph, the weights' arrays come in the order given. */
export function rewrite(engine: ModelsEngine, onnx: OnnxGraph, chosen: readonly Chosen[]): Part[] {
  const splice = new Splice(onnx.location);
  const file: File = { engine, onnx, opset: onnx.opsets.get('') ?? 0, splice, names: new Set(), usesRuntime: false };
  const removed = new Set<Field | undefined>();
  for (const each of chosen) {
    const { constant, input } = each.weight.value;
    for (const field of [constant?.field, input]) if (field) splice.replace(field, []);
    removed.add(constant?.field);
    new Rewriter(file, each)[has(each.weight, 'convolution') ? 'convolution' : 'matrix']();
  }
  // The result is one file. A Constant's tensor is in an attribute of the node.
  for (const { field, pointers, data } of onnx.external) {
    if (removed.has(field) || removed.has(field.parent?.parent)) continue;
    for (const pointer of pointers) splice.replace(pointer, []);
    splice.append(field, message(TENSOR.raw, [data]));
  }
  if (file.usesRuntime && !onnx.opsets.has(RUNTIME_DOMAIN))
    splice.append(undefined, message(MODEL.opset, [text(OPSET.domain, RUNTIME_DOMAIN), integer(OPSET.version, 1)]));
  return splice.finish();
}
