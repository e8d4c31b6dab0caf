// The integer layouts of compressed-tensors: codes packed into 32-bit words, or one in each byte.
import { readValues } from '../../tensors/chunks.js';
import { matrixOf, type StoredTensor } from '../../tensors/tensor.js';
import { asReals, gridOf, withGroups } from './grids.js';
import {
  type Checkpoint,
  checkShape,
  combined,
  fields,
  isCount,
  isNamed,
  levelsOf,
  Misfit,
  misshapen,
  needPart,
  needsConfig,
  type Packing,
  settingsNamed,
  sibling,
} from './packing.js';

const METHODS = ['compressed-tensors', 'compressed_tensors', 'sparseml'];

/** Packed codes are stored without a sign, half their range higher. */
const signedLevels = (bits: number) => levelsOf(bits, (code) => code - 2 ** (bits - 1));

const wordsFor = (codes: number, bits: number) => Math.ceil((codes * bits) / 32);

/** The zero points are whole bytes, or packed down the columns at the codes' width. */
function zeroPointsOf(zeros: StoredTensor, { shape }: StoredTensor, bits: number): StoredTensor {
  if (zeros.dtype === 'I8') return checkShape(zeros, shape);
  if (zeros.dtype !== 'I32' || shape.length !== 2) throw misshapen(zeros);
  const [rows, groups] = matrixOf(shape);
  return fields(checkShape(zeros, [wordsFor(rows, bits), groups]), shape, bits, {
    order: 'down',
    levels: signedLevels(bits),
  });
}

async function scaled(whole: StoredTensor, bits: number, checkpoint: Checkpoint): Promise<StoredTensor> {
  const name = sibling(whole.name, 'weight');
  const scales = asReals(needPart(checkpoint, `${name}_scale`));
  const zeros = checkpoint.part(`${name}_zero_point`);
  const grid = withGroups(await gridOf(whole.shape, scales, checkpoint), checkpoint.part(`${name}_g_idx`));
  const centred = zeros ? combined(whole, 'subtract', zeroPointsOf(zeros, scales, bits), grid) : whole;
  return { ...combined(centred, 'multiply', scales, grid), name };
}

async function unpackWords(codes: StoredTensor, checkpoint: Checkpoint): Promise<StoredTensor> {
  const stated = needPart(checkpoint, sibling(codes.name, 'weight_shape'));
  const shape = Array.from(await readValues(checkShape(stated, [codes.shape.length]), checkpoint));
  const [columns, words] = [matrixOf(shape)[1], matrixOf(codes.shape)[1]];
  if (!shape.every(isCount)) throw misshapen(stated);
  checkShape(codes, [...shape.slice(0, -1), words]);
  let widths = [1, 2, 3, 4, 5, 6, 7, 8].filter((bits) => wordsFor(columns, bits) === words);
  const named = settingsNamed(await checkpoint.settings(), 'num_bits');
  if (named.length > 0) widths = widths.filter((bits) => named.includes(bits));
  const [bits] = widths;
  if (bits === undefined) throw misshapen(codes);
  if (widths.length > 1) throw needsConfig('gives the bits of a code: the shapes allow several');
  const whole = fields(codes, shape, bits, { levels: signedLevels(bits) });
  return { ...(await scaled(whole, bits, checkpoint)), dtype: `PACKED_INT${bits}` };
}

async function unpackBytes(codes: StoredTensor, checkpoint: Checkpoint): Promise<StoredTensor> {
  // Other libraries use the same names for bytes that are transposed, or that hold two codes.
  const method = (await checkpoint.settings())?.quant_method;
  if (method === undefined) throw needsConfig('says which library packed it');
  if (!METHODS.includes(String(method))) throw new Misfit(`quantscope does not know how "${method}" packs integers.`);
  return { ...(await scaled(codes, 8, checkpoint)), dtype: 'SCALED_INT8' };
}

export const compressedTensors: Packing[] = [
  {
    title: 'compressed-tensors',
    match: (codes) => codes.dtype === 'I32' && isNamed(codes, 'weight_packed'),
    unpack: unpackWords,
  },
  {
    title: 'compressed-tensors',
    match: (codes, has) => codes.dtype === 'I8' && isNamed(codes, 'weight') && has(`${codes.name}_scale`),
    unpack: unpackBytes,
  },
];
