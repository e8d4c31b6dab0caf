// Lists a graph's constants as tensors: named, outputs first, and decoded where they are codes.
import { sizeOf } from '../../../core/arguments.js';
import { elementBits } from '../../../core/format-table.js';
import { transposed } from '../../tensors/compose.js';
import { holdsReals } from '../../tensors/dtypes.js';
import type { Value, Weight } from '../../tensors/onnx-graph.js';
import type { StoredTensor } from '../../tensors/tensor.js';
import { Misfit } from '../packed/packing.js';
import { isParameterName, namesFor } from './names.js';
import { constantOf, trace } from './operators.js';
import { decode, decoderOf, isTurned } from './quantized.js';

/** So few numbers are a shape, a list of axes or a factor. */
const FEW = 8;
const NEEDS_GRAPH = 'Its codes mean nothing without the ONNX graph. Quantize it, or start from the float model.';

const storedIn = ({ constant }: Value) => constant?.tensor as StoredTensor;

/** Exporters write thousands of Constant nodes for single numbers and shapes. */
function isListed(value: Value): boolean {
  const tensor = storedIn(value);
  return !value.producer || sizeOf(tensor.shape) > (holdsReals(tensor) ? 1 : FEW);
}

/** With the constants that are its other parts. Undefined unless it is codes. */
function decoded(weight: Weight): { tensor: StoredTensor; parts: Value[] } | undefined {
  const codes = storedIn(weight.value);
  const isFloat = holdsReals(codes) && (elementBits(codes.dtype) ?? 0) > 8;
  const use = !isFloat && !codes.unreadable && sizeOf(codes.shape) > 0 && decoderOf(weight);
  if (!use) return undefined;
  const parts: Value[] = [];
  function take(value?: Value): StoredTensor | undefined {
    const part = constantOf(value);
    if (value && !part) throw new Misfit('Its scale or zero point is computed as the graph runs.');
    if (part) parts.push(part);
    return part && storedIn(part);
  }
  const common = { entry: codes.entry ?? codes, uncopyable: NEEDS_GRAPH };
  try {
    const tensor = decode(weight, codes, use, take);
    const dtype = `ONNX_${tensor.dtype.replace(/^U(?=\d)/, 'UINT').replace(/^I(?=\d)/, 'INT')}`;
    // ONNX Runtime's reduce_range, which applies to all but the operators that have blocks.
    const maySpareBit = dtype.endsWith('INT8') && !use.node.numbers.has('block_size');
    return { tensor: { ...tensor, ...common, dtype, ...(maySpareBit && { maySpareBit }) }, parts };
  } catch (error) {
    if (!(error instanceof Misfit)) throw error;
    return { tensor: { ...codes, ...common, unreadable: `${use.node.op} reads it. ${error.message}` }, parts };
  }
}

export function listTensors(constants: readonly Value[]) {
  const listed = constants.filter(isListed);
  const taken = new Set<string>();
  const stored = new Set(listed.map(({ name }) => name));
  /** Graphs side by side may use the same names. */
  function claim(names: string[], own: string): string {
    const free = names.find((name) => !taken.has(name) && (name === own || !stored.has(name)));
    const name = free ?? `${own}#${taken.size}`;
    taken.add(name);
    return name;
  }
  const weights = new Map<string, Weight>();
  const owners = new Map<Value, string>();
  const found = listed.flatMap((value) => {
    const weight = trace(value, storedIn(value));
    const packed = decoded(weight);
    const canTurn = (elementBits(storedIn(value).dtype) ?? 0) >= 8 && isTurned(weight);
    const tensor = packed?.tensor ?? (canTurn ? transposed(storedIn(value)) : storedIn(value));
    const name = claim(namesFor(weight, packed !== undefined && !tensor.unreadable), value.name);
    weights.set(name, packed ? { ...weight, obstacle: 'they are quantized already' } : weight);
    for (const part of packed?.parts ?? []) if (!owners.has(part)) owners.set(part, name);
    const isWeight = packed || isParameterName(name) || weight.uses.some(({ kind }) => kind);
    const isSetting = !isWeight && (sizeOf(tensor.shape) <= FEW || !holdsReals(tensor) || value.producer !== undefined);
    // An exporter stores equal vectors once, and gives the others their names through Identity.
    const aliases = weight.passed.flatMap(({ op, outputs: [output] }) =>
      op === 'Identity' && tensor.shape.length === 1 && output && isParameterName(output.name) ? output.name : [],
    );
    return [name, ...aliases.map((alias) => claim([alias], alias))].map((each) => ({
      value,
      tensor: { ...tensor, name: each, outputsFirst: true, ...(isSetting && { incidental: true }) } as StoredTensor,
    }));
  });
  const tensors = found.map(({ value, tensor }) => {
    const scaleOf = tensor.uncopyable ? undefined : owners.get(value);
    return scaleOf === undefined ? tensor : { ...tensor, scaleOf };
  });
  return { tensors, weights };
}
