// MLX: `weight` in 32-bit words, with `scales` and, in its usual mode, `biases`.
import { isRecord } from '../../../core/arguments.js';
import { matrixOf, type StoredTensor } from '../../tensors/tensor.js';
import { asReals } from './grids.js';
import {
  type Checkpoint,
  checkShape,
  combined,
  fields,
  isCount,
  isNamed,
  Misfit,
  needPart,
  needsConfig,
  type Packing,
  retyped,
  runsOf,
  sibling,
} from './packing.js';

/** The modes without biases: the type of the codes, the type of the scales, and the group's size. */
const FLOAT_MODES = [
  { mode: 'mxfp4', bits: 4, codeType: 'F4', scaleType: 'F8_E8M0', width: 32 },
  { mode: 'mxfp8', bits: 8, codeType: 'F8_E4M3', scaleType: 'F8_E8M0', width: 32 },
  { mode: 'nvfp4', bits: 4, codeType: 'F4', scaleType: 'F8_E4M3', width: 16 },
];

async function unpack(codes: StoredTensor, checkpoint: Checkpoint): Promise<StoredTensor> {
  const scales = needPart(checkpoint, sibling(codes.name, 'scales'));
  const biases = checkpoint.part(sibling(codes.name, 'biases'));
  const leading = codes.shape.slice(0, -1);
  const [words, groups] = [matrixOf(codes.shape)[1], matrixOf(scales.shape)[1]];
  checkShape(scales, [...leading, groups]);
  const groupBits = (32 * words) / groups;

  if (!biases) {
    // Each mode has a group of another size in bits, so the shapes tell which it is.
    const found = scales.dtype === 'U8' && FLOAT_MODES.find(({ bits, width }) => bits * width === groupBits);
    if (!found) throw new Misfit('It has no biases, and is not in one of the modes mxfp4, mxfp8 and nvfp4.');
    const { mode, codeType, scaleType, width } = found;
    const values = retyped(codes, codeType, [...leading, groups * width]);
    const weight = combined(values, 'multiply', asReals(scales, scaleType), runsOf(width, groups * width));
    return { ...weight, dtype: `MLX_${mode.toUpperCase()}` };
  }

  const settings = await checkpoint.settings();
  if (!settings) throw needsConfig('gives the bits of a code: the shapes allow several');
  const own = settings[sibling(codes.name, '').slice(0, -1)];
  const { bits, group_size: width } = isRecord(own) ? { ...settings, ...own } : settings;
  if (!isCount(bits) || bits > 8 || !isCount(width) || bits * width !== groupBits) {
    throw new Misfit(`Its shapes do not fit the config's ${bits} bits in groups of ${width}.`);
  }
  const scaled = combined(
    fields(codes, [...leading, groups * width], bits),
    'multiply',
    asReals(scales),
    runsOf(width, groups * width),
  );
  const weight = combined(scaled, 'add', asReals(checkShape(biases, scales.shape)), runsOf(width, groups * width));
  return { ...weight, dtype: `MLX_INT${bits}` };
}

export const mlx: Packing = {
  title: 'MLX',
  match: (codes) => codes.dtype === 'U32' && isNamed(codes, 'weight'),
  unpack,
};
