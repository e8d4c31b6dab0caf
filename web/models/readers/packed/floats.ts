// Weights whose codes are small floats: FP8 and MXFP8, MXFP4 and NVFP4.
import { elementBits, storedType } from '../../../core/format-table.js';
import { quoted } from '../../limits.js';
import { matrixOf, type StoredTensor } from '../../tensors/tensor.js';
import { asReals, gridOf } from './grids.js';
import {
  type Checkpoint,
  checkShape,
  combined,
  combinedWithOne,
  isNamed,
  Misfit,
  misshapen,
  needPart,
  needsConfig,
  type Packing,
  retyped,
  runsOf,
  settingsNamed,
  sibling,
} from './packing.js';

const MX_BLOCK = 32;
const NVFP4_BLOCK = 16;

export const isFp8 = (dtype: string): boolean => storedType(dtype)?.family === 'minifloat' && elementBits(dtype) === 8;

const scaleNames = (codes: StoredTensor): string[] => [
  ...['_scale', '_scale_inv'].map((suffix) => codes.name + suffix),
  ...(isNamed(codes, 'weight')
    ? ['scale_weight', 'qscale_weight', 'scale'].map((last) => sibling(codes.name, last))
    : []),
];

async function unpackFp8(codes: StoredTensor, checkpoint: Checkpoint): Promise<StoredTensor> {
  const [scales, rival] = scaleNames(codes).flatMap((name) => checkpoint.part(name) ?? []) as [
    StoredTensor,
    StoredTensor?,
  ];
  if (rival) throw new Misfit(`Both ${quoted(scales.name)} and ${quoted(rival.name)} claim to scale it.`);
  const grid = await gridOf(codes.shape, scales, checkpoint);
  const isMx = grid.patch[0] === 1 && grid.patch[1] === MX_BLOCK;
  if (isMx && checkpoint.has(sibling(codes.name, 'comfy_quant')))
    throw new Misfit("Its scales may be in a GPU's tiled order.");
  const isExponent =
    scales.dtype === 'U8' && (isMx || settingsNamed(await checkpoint.settings(), 'scale_fmt').includes('ue8m0'));
  return {
    ...combined(codes, 'multiply', asReals(scales, isExponent ? 'F8_E8M0' : undefined), grid),
    dtype: codes.dtype,
  };
}

/** gpt-oss: `NAME_blocks` of [experts, outputs, blocks, 16 bytes], and `NAME_scales`. */
async function unpackExperts(codes: StoredTensor, checkpoint: Checkpoint): Promise<StoredTensor> {
  const name = codes.name.slice(0, -'_blocks'.length);
  const scales = needPart(checkpoint, codes.name.replace(/blocks$/, 'scales'));
  const [leading, blocks] = [scales.shape.slice(0, -1), matrixOf(scales.shape)[1]];
  const values = retyped(checkShape(codes, [...leading, blocks, MX_BLOCK / 2]), 'F4', [...leading, blocks * MX_BLOCK]);
  return {
    ...combined(values, 'multiply', asReals(scales, 'F8_E8M0'), runsOf(MX_BLOCK, blocks * MX_BLOCK)),
    name,
    dtype: 'PACKED_MXFP4',
  };
}

/** Two codes in each byte, the first in the low half, as compressed-tensors and Model Optimizer store them. */
async function unpackFp4(codes: StoredTensor, checkpoint: Checkpoint): Promise<StoredTensor> {
  const name = sibling(codes.name, 'weight');
  const scales = needPart(checkpoint, `${name}_scale`);
  const [factor, divisor] = [checkpoint.part(`${name}_scale_2`), checkpoint.part(`${name}_global_scale`)];
  if (name === codes.name) {
    // Other libraries use these names too, for other codes or in other orders.
    const settings = await checkpoint.settings();
    if (!settings) throw needsConfig('says which library packed it');
    if (
      !settingsNamed(settings, 'quant_algo').some((algorithm) =>
        /^(W4A\d+_)?(NV|MX)FP4(_FP8|_MXFP8)?$/.test(String(algorithm)),
      )
    ) {
      throw new Misfit(`quantscope does not know how "${settings.quant_method ?? settings.quant_algo}" packs bytes.`);
    }
  }
  const [leading, columns] = [codes.shape.slice(0, -1), 2 * matrixOf(codes.shape)[1]];
  const isNvfp4 = scales.dtype === 'F8_E4M3';
  if (!isNvfp4 && scales.dtype !== 'U8' && scales.dtype !== 'F8_E8M0') throw misshapen(scales);
  const width = isNvfp4 ? NVFP4_BLOCK : MX_BLOCK;
  let factors = asReals(checkShape(scales, [...leading, columns / width]), 'F8_E8M0');
  if (isNvfp4 && !factor && !divisor) throw new Misfit('Its global scale is missing. It may be in another shard.');
  if (factor) factors = combinedWithOne(factors, 'multiply', asReals(factor));
  if (divisor) factors = combinedWithOne(factors, 'divide', asReals(divisor));
  const weight = combined(retyped(codes, 'F4', [...leading, columns]), 'multiply', factors, runsOf(width, columns));
  return { ...weight, name, dtype: isNvfp4 ? 'PACKED_NVFP4' : 'PACKED_MXFP4' };
}

export const smallFloats: Packing[] = [
  { title: 'FP8', match: (codes, has) => isFp8(codes.dtype) && scaleNames(codes).some(has), unpack: unpackFp8 },
  {
    title: 'MXFP4',
    match: ({ name, dtype }, has) =>
      dtype === 'U8' && /[._]blocks$/.test(name) && has(name.replace(/blocks$/, 'scales')),
    unpack: unpackExperts,
  },
  {
    title: 'FP4',
    match: (codes, has) =>
      codes.dtype === 'U8' &&
      (isNamed(codes, 'weight_packed') || (isNamed(codes, 'weight') && has(`${codes.name}_scale`))),
    unpack: unpackFp4,
  },
];
