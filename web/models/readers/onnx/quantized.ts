// A weight that the graph stores as codes, with the scales and zero points that its operator takes.
import { sizeOf } from '../../../core/arguments.js';
import { transposed, viewOf } from '../../tensors/compose.js';
import { holdsReals } from '../../tensors/dtypes.js';
import type { Node, Use, Value, Weight } from '../../tensors/onnx-graph.js';
import { matrixOf, type StoredTensor } from '../../tensors/tensor.js';
import { combined, fields, type Grid, isCount, levelsOf, Misfit, misshapen, runsOf } from '../packed/packing.js';
import { constantOf, roleOf, setting } from './operators.js';

interface Parts {
  codes: StoredTensor;
  scale: StoredTensor;
  zero?: StoredTensor;
}

const readersOf = (node?: Node): Node[] => node?.outputs[0]?.readers.map((reader) => reader.node) ?? [];

/** An integer product is cast, may gain a bias, and is multiplied by the weight's scale times that of the activations. */
function scaleAfter(product: Node): Value | undefined {
  let [last, [next]] = [product, readersOf(product)];
  for (let step = 0; step < 2 && (next?.op === 'Cast' || next?.op === 'Add'); step++)
    [last, [next]] = [next, readersOf(next)];
  const factor = next?.op === 'Mul' ? next.inputs.find((input) => input !== last.outputs[0]) : undefined;
  const scales = factor?.producer?.op === 'Mul' ? factor.producer.inputs : [];
  const constants = scales.flatMap((input) => constantOf(input) ?? []);
  return constants.length === 1 ? constants[0] : undefined;
}

/** The operator that gives the codes their meaning. A table's may come after the rows have been gathered. */
export function decoderOf({ uses, passed }: Weight): Pick<Use, 'node' | 'input'> | undefined {
  const [first] = passed.filter(({ op }) => /^(Deq|Q)uantizeLinear$/.test(op));
  if (first) return first.op === 'QuantizeLinear' ? undefined : { node: first, input: 0 };
  const gathered = uses.flatMap(({ node, kind }) => (kind === 'table' ? (node.outputs[0]?.readers ?? []) : []));
  return (
    uses.find((use) => roleOf(use).scale !== undefined) ??
    gathered.find(({ node, input }) => node.op === 'DequantizeLinear' && input === 0)
  );
}

const dequantized = ({ codes, scale, zero }: Parts, grid: Grid): StoredTensor =>
  combined(zero ? combined(codes, 'subtract', zero, grid) : codes, 'multiply', scale, grid);

/** One scale for all, for each index along the axis, or for each block along it. */
function gridOf({ codes: { shape }, scale, zero }: Parts, axis: number, block = 0): Grid {
  const count = sizeOf(scale.shape);
  if (zero && sizeOf(zero.shape) !== count) throw misshapen(zero);
  const [outer, length = 0, inner] = [sizeOf(shape.slice(0, axis)), shape[axis], sizeOf(shape.slice(axis + 1))];
  const [rows, columns] = matrixOf(shape);
  if (count === 1) return { columns, period: rows, patch: [rows, columns] };
  if (block === 0 && count === length) return { columns: length * inner, period: outer, patch: [outer, inner] };
  if (
    !isCount(block) ||
    scale.shape.join() !== shape.map((size, at) => (at === axis ? Math.ceil(size / block) : size)).join()
  )
    throw misshapen(scale);
  return inner === 1 ? runsOf(block, length) : { columns: inner, period: length, patch: [block, 1] };
}

/** Codes in bytes, with each row of `shape` padded to the same number of them. */
function packedRows(packed: StoredTensor, shape: number[], bits: number, zero = 0): StoredTensor {
  const rowBytes = packed.byteLength / sizeOf(shape.slice(0, -1));
  if (packed.dtype !== 'U8' || !isCount(rowBytes) || 8 * rowBytes < bits * (shape.at(-1) as number))
    throw misshapen(packed);
  return fields(packed, shape, bits, { rowBytes, levels: levelsOf(bits, (code) => code - zero) });
}

/** The layout of MatMulNBits, which GatherBlockQuantized has too if its codes are bytes. */
function inBlocks({ codes, scale, zero }: Parts, node: Node, shape: number[], bits: number, groups?: StoredTensor) {
  const [block, columns] = [setting(node, 'block_size', 128), shape.at(-1) as number];
  if (![2, 4, 8].includes(bits) || ![block, ...shape].every(isCount) || setting(node, 'weight_prepacked', 0))
    throw new Misfit('Its settings are not those of a layout that quantscope knows.');
  const blocks = shape.with(-1, Math.ceil(columns / block));
  if (sizeOf(scale.shape) !== sizeOf(blocks)) throw misshapen(scale);
  if (zero && holdsReals(zero) && sizeOf(zero.shape) !== sizeOf(blocks)) throw misshapen(zero);
  if (groups && sizeOf(groups.shape) !== columns) throw misshapen(groups);
  const parts = {
    codes: packedRows(codes, shape, bits, zero ? 0 : 2 ** (bits - 1)),
    zero: zero && (holdsReals(zero) ? zero : packedRows(zero, blocks, bits)),
    scale,
  };
  return { ...dequantized(parts, { ...runsOf(block, columns), groups }), dtype: `U${bits}` };
}

/** It stores each direction's matrix inputs first, unlike LSTM, with a scale for the matrix or for each output. */
function recurrent(parts: Parts): StoredTensor {
  const { codes } = parts;
  const [directions = 0, inputs = 0, outputs = 0] = codes.shape;
  if (codes.shape.length !== 3 || codes.view) throw misshapen(codes);
  const turned = { ...codes, shape: [directions, outputs, inputs], strides: [inputs * outputs, 1, outputs] };
  const runs = sizeOf(parts.scale.shape) === directions ? directions : directions * outputs;
  return dequantized(
    { ...parts, codes: turned },
    gridOf({ ...parts, codes: { ...codes, shape: [runs, sizeOf(codes.shape) / runs] } }, 0),
  );
}

/** Along an axis. Where it can, it transposes the parts, which is far cheaper than transposing their result. */
function alongAxis(parts: Parts, axis: number, block: number, isTurned: boolean): StoredTensor {
  const grid = gridOf(parts, axis, block);
  if (!isTurned) return dequantized(parts, grid);
  const { codes, scale, zero } = parts;
  const [rows = 0, columns = 0] = codes.shape;
  if (codes.view || zero?.view || codes.dtype === 'F4') {
    const sources = [dequantized(parts, grid)] as const;
    return viewOf(codes, [columns, rows], { kind: 'reordered', sources, outer: rows, inner: columns, run: 1 });
  }
  const turn = (part: StoredTensor) => (block > 0 && part.shape.length === 2 ? transposed(part) : part);
  return alongAxis({ codes: transposed(codes), scale: turn(scale), zero: zero && turn(zero) }, 1 - axis, block, false);
}

/** Whether the matrix has been transposed by the time that the node reads it. */
function isTransposedAt({ node, input }: Pick<Use, 'node' | 'input'>, start: Value): boolean {
  let isTransposed = false;
  for (let value = node.inputs[input]; value?.producer && value !== start; value = value.producer.inputs[0])
    isTransposed = isTransposed !== (value.producer.op === 'Transpose');
  return isTransposed;
}

/** The weight, outputs first. `take` gives one of its parts, and notes it as such. Throws a Misfit rather than guess. */
export function decode(
  weight: Weight,
  codes: StoredTensor,
  use: Pick<Use, 'node' | 'input'>,
  take: (value?: Value) => StoredTensor | undefined,
): StoredTensor {
  const { node } = use;
  const role = roleOf(use);
  const scale = take(role.scale === 'after' ? scaleAfter(node) : node.inputs[role.scale as number]);
  if (node.op === 'MatMulBnb4') throw new Misfit("quantscope does not read bitsandbytes' packing in ONNX.");
  if (!scale || !holdsReals(scale)) throw new Misfit('Its scale was not found among the constants of the graph.');
  const parts = { codes, scale, zero: take(node.inputs[role.zero ?? -1]) };
  if (node.op === 'MatMulNBits') {
    const shape = [setting(node, 'N', 0), setting(node, 'K', 0)];
    return inBlocks(parts, node, shape, setting(node, 'bits', 4), take(node.inputs[4]));
  }
  const { dtype, shape } = codes;
  if (node.op === 'DynamicQuantizeLSTM') return { ...recurrent(parts), dtype };
  const isTable = node.op === 'GatherBlockQuantized';
  const outputs = role.kind === 'convolution' || role.inputsFirst?.(node) === false ? 0 : -1;
  const stated = isTable
    ? setting(node, 'quantize_axis', 1)
    : node.op === 'DequantizeLinear'
      ? setting(node, 'axis', 1)
      : outputs;
  const given = stated < 0 ? stated + shape.length : stated;
  if (isTable && dtype === 'U8') {
    const bits = setting(node, 'bits', 4);
    if (given !== shape.length - 1) throw new Misfit('Its blocks do not run along its last axis.');
    return inBlocks(parts, node, shape.with(-1, (8 * (shape.at(-1) as number)) / bits), bits);
  }
  const isGathered = !weight.passed.includes(node) && !weight.uses.some((each) => each.node === node);
  const isTransposed = isTransposedAt(use, weight.value);
  if (sizeOf(scale.shape) > 1 && (isGathered || (isTransposed && scale.shape.length > 1)))
    throw new Misfit('Its scales are applied only after it has been rearranged.');
  const block = setting(node, 'block_size', isTable ? 128 : 0);
  return { ...alongAxis(parts, isTransposed ? 1 - given : given, block, isTurned(weight)), dtype };
}

/** Whether the stored matrix is listed transposed. */
export function isTurned({ uses }: Weight): boolean {
  const known = uses.filter(({ kind }) => kind === 'product' || kind === 'table');
  return known.length > 0 && known.every(({ turned }) => turned);
}
