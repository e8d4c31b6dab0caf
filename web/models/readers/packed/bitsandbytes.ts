// bitsandbytes: NF4 and FP4 in blocks over the flattened weight, and LLM.int8() by rows.
import { isRecord, sizeOf } from '../../../core/arguments.js';
import { gather } from '../../sources/read.js';
import { readStored, readValues } from '../../tensors/chunks.js';
import { constant } from '../../tensors/compose.js';
import { matrixOf, type StoredTensor } from '../../tensors/tensor.js';
import { asReals } from './grids.js';
import {
  type Checkpoint,
  checkShape,
  combined,
  combinedWithOne,
  fields,
  isCount,
  isNamed,
  Misfit,
  misshapen,
  needPart,
  type Packing,
  runsOf,
  type Settings,
  sibling,
} from './packing.js';

const TYPES = ['nf4', 'fp4'];
const MOST_STATE_BYTES = 4096;

const stateName = (name: string, type: string) => `${name}.quant_state.bitsandbytes__${type}`;

/** The weight's shape and block sizes are JSON, in a tensor of bytes. */
async function readState(tensor: StoredTensor, signal?: AbortSignal): Promise<Settings> {
  if (tensor.byteLength > MOST_STATE_BYTES) throw misshapen(tensor);
  const bytes = await gather(readStored(tensor, { signal }), new Uint8Array(tensor.byteLength));
  try {
    const state: unknown = JSON.parse(new TextDecoder().decode(bytes));
    if (isRecord(state)) return state;
  } catch {}
  throw new Misfit('Its quant_state is not a JSON object.');
}

/** Codes that index `map`, in blocks of `block` that are each multiplied by one of `peaks`. */
function blockwise(
  codes: StoredTensor,
  shape: number[],
  bits: number,
  block: unknown,
  map: StoredTensor,
  peaks: StoredTensor,
) {
  if (!isCount(block) || block % 2 !== 0) throw new Misfit('Its quant_state has no valid block size.');
  if (codes.byteLength !== Math.ceil((sizeOf(shape) * bits) / 8)) throw misshapen(codes);
  checkShape(peaks, [Math.ceil(sizeOf(shape) / block)]);
  const layout = { order: 'highFirst', columns: block, rowBytes: (block * bits) / 8 } as const;
  const levels = asReals(checkShape(map, [2 ** bits]));
  return combined(fields(codes, shape, bits, { ...layout, levels }), 'multiply', asReals(peaks), runsOf(block));
}

async function unpackFourBits(codes: StoredTensor, checkpoint: Checkpoint): Promise<StoredTensor> {
  const part = (suffix: string) => needPart(checkpoint, `${codes.name}.${suffix}`);
  const type = TYPES.find((each) => checkpoint.has(stateName(codes.name, each))) ?? 'nf4';
  const state = await readState(needPart(checkpoint, stateName(codes.name, type)), checkpoint.signal);
  const { shape, blocksize, nested_blocksize: nestedBlock, nested_offset: offset } = state;
  if (!Array.isArray(shape) || !shape.every(isCount)) throw new Misfit('Its quant_state has no valid shape.');
  let peaks = part('absmax');
  if (nestedBlock !== undefined) {
    if (typeof offset !== 'number') throw new Misfit('Its quant_state has no valid nested_offset.');
    const centred = blockwise(
      peaks,
      [peaks.byteLength],
      8,
      nestedBlock,
      part('nested_quant_map'),
      part('nested_absmax'),
    );
    peaks = combinedWithOne(centred, 'add', constant(offset));
  }
  return { ...blockwise(codes, shape, 4, blocksize, part('quant_map'), peaks), dtype: `BNB_${type.toUpperCase()}` };
}

async function unpackEightBits(codes: StoredTensor, checkpoint: Checkpoint): Promise<StoredTensor> {
  const [rows, columns] = matrixOf(codes.shape);
  const peaks = asReals(checkShape(needPart(checkpoint, sibling(codes.name, 'SCB')), [rows]));
  const format = checkpoint.part(sibling(codes.name, 'weight_format'));
  if (format && (sizeOf(format.shape) !== 1 || (await readValues(format, checkpoint))[0] !== 0)) {
    throw new Misfit("Its codes are in a GPU's tiled order, not in rows.");
  }
  const scales = combinedWithOne(peaks, 'divide', constant(127));
  return { ...combined(codes, 'multiply', scales, runsOf(columns)), dtype: 'BNB_INT8' };
}

export const bitsandbytes: Packing[] = [
  {
    title: 'bitsandbytes',
    // `quant_storage` lets the bytes be stored as any type.
    match: ({ name }, has) => has(`${name}.absmax`),
    unpack: unpackFourBits,
  },
  {
    title: 'bitsandbytes',
    match: (codes, has) => codes.dtype === 'I8' && isNamed(codes, 'weight') && has(sibling(codes.name, 'SCB')),
    unpack: unpackEightBits,
  },
];
