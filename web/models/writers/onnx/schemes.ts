// Which schemes ONNX Runtime's operators hold, and what each weight becomes when one is asked for.
import { sizeOf } from '../../../core/arguments.js';
import type { Engine } from '../../../core/engine/engine.js';
import { QuantscopeError } from '../../../core/errors.js';
import { formatOf } from '../../../core/format-table.js';
import { canonicalScheme } from '../../../core/schemes.js';
import type { OnnxGraph, Weight } from '../../tensors/onnx-graph.js';
import type { TensorInfo } from '../../types/model.js';

/** What DequantizeLinear holds: a scale for each index of the first axis. */
export const CONVOLUTION_SCHEME = 'int8:axis=0';
const BLOCKS = ['16', '32', '64', '128', '256'];
/** For a scheme that names no block, by its bits. */
const USUAL_BLOCKS: Record<number, string> = { 4: '32', 8: '128' };
/** About what the new nodes and names of one weight take. */
const NODE_BYTES = 512;

const keysOf = (scheme: string): Record<string, string | undefined> =>
  Object.fromEntries((scheme.split(':')[1]?.split(',') ?? []).map((pair) => pair.split('=')));

/** Whether a canonical scheme is one that `heldAs` takes. */
export function suitsOnnx(scheme: string): boolean {
  const { family, bits = 0 } = formatOf(scheme) ?? {};
  const { block = '32', axis = '0', scale, mode, flat, tile } = keysOf(scheme);
  const isPlain = axis === '0' && scale !== 'bf16' && mode !== 'minmax' && !flat && !tile;
  return scheme === 'keep' || (family === 'integer' && bits in USUAL_BLOCKS && BLOCKS.includes(block) && isPlain);
}

export const has = ({ uses }: Weight, kind: string): boolean => uses.some((use) => use.kind === kind);

/** How a matrix in a scheme with blocks lies in the file. */
export function blocksOf(weight: Weight, [rows = 0, columns = 0]: readonly number[], scheme: string) {
  const { bits = 8, signed } = formatOf(scheme) ?? {};
  const { block: stated, scale, mode = signed ? 'sym' : 'affine' } = keysOf(scheme);
  const block = Number(stated);
  const blocks = Math.ceil(columns / block);
  // MatMulNBits pads each row to whole blocks, and GatherBlockQuantized does not.
  const rowBytes = Math.ceil(((has(weight, 'product') ? blocks * block : columns) * bits) / 8);
  const zeroBytes = mode === 'sym' ? 0 : Math.ceil((blocks * bits) / 8);
  const scaleBytes = scale === 'f16' ? 2 : 4;
  const bytes = rows * (rowBytes + zeroBytes + blocks * scaleBytes);
  return { rows, columns, bits, signed, block, blocks, rowBytes, zeroBytes, scaleBytes, bytes };
}

/** What the weight's codes, scales and zero points take. */
export const bytesIn = (weight: Weight, shape: readonly number[], scheme: string): number =>
  has(weight, 'convolution') ? sizeOf(shape) + 4 * (shape[0] as number) : blocksOf(weight, shape, scheme).bytes;

/** What a table of 4 bits needs besides, with rows of so many values. */
function forTable(columns: number, scheme: { format: string; block: string; mode?: string }) {
  const { format, block, mode = format === 'int4' ? 'sym' : 'affine' } = scheme;
  // GatherBlockQuantized takes whole bytes of codes.
  if (columns % 2 === 1) return { format: format.replace('4', '8') };
  if (mode === 'sym') return {};
  // Where a row has an odd number of zero points, ONNX Runtime 1.24 and earlier misread them, and give no error.
  const even = BLOCKS.findLast((size) => Number(size) <= Number(block) && Math.ceil(columns / Number(size)) % 2 === 0);
  return even ? { block: even } : { format: 'int4', mode: undefined };
}

function forMatrix(engine: Engine, weight: Weight, { dtype, shape }: TensorInfo, scheme: string): string {
  const { axis: _, ...keys } = keysOf(scheme);
  const { name, bits } = formatOf(scheme) as { name: string; bits: number };
  // The operators take scales of the graph's own type. Those in f16 can be widened without loss, but not the reverse.
  const scale = dtype === 'F16' ? 'f16' : keys.scale;
  const usual = { format: name, block: USUAL_BLOCKS[bits] as string, ...keys, scale };
  return canonicalScheme(engine, {
    ...usual,
    ...(has(weight, 'table') && bits === 4 && forTable(shape[1] ?? 0, usual)),
  });
}

/** The scheme in which the file holds the tensor if this canonical one is asked for. `keep` where that saves nothing. */
export function heldAs(engine: Engine, { weights }: OnnxGraph, tensor: TensorInfo, scheme: string): string {
  if (!suitsOnnx(scheme)) {
    throw new QuantscopeError(
      'INVALID_SCHEME',
      `ONNX cannot store ${scheme}. Use int4, uint4, int8 or uint8, with a block of ${BLOCKS.join(', ')} values and f32 ` +
        'or f16 scales, such as uint4:block=32,scale=f16',
    );
  }
  const weight = weights.get(tensor.name);
  if (scheme === 'keep' || !weight || weight.obstacle || sizeOf(tensor.shape) === 0) return 'keep';
  const held = has(weight, 'convolution') ? CONVOLUTION_SCHEME : forMatrix(engine, weight, tensor, scheme);
  return bytesIn(weight, tensor.shape, held) + NODE_BYTES < tensor.byteLength ? held : 'keep';
}
