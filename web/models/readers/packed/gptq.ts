// GPTQ and AWQ, which both store a weight inputs first, as `qweight`, `qzeros` and `scales`.

import { transposed } from '../../tensors/compose.js';
import type { StoredTensor } from '../../tensors/tensor.js';
import { asReals, groupGrid, withGroups } from './grids.js';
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
  type Packing,
  runsOf,
  type Settings,
  sibling,
} from './packing.js';

/** What the config calls the layout, in lower case. AutoRound names the library whose layout it has used. */
function layoutNamed(settings: Settings, isAwq: boolean): string {
  const { quant_method: method = isAwq ? 'awq' : 'gptq', packing_format: borrowed } = settings;
  if (/^(intel\/)?auto.round$/.test(String(method))) {
    return /gptq/.test(String(borrowed))
      ? 'gptq gptq'
      : /awq/.test(String(borrowed))
        ? 'awq gemm'
        : `${method} ${borrowed}`;
  }
  const variant = isAwq
    ? (settings.version ?? settings.format ?? 'gemm')
    : (settings.checkpoint_format ?? settings.format ?? 'gptq');
  return `${method} ${settings.is_marlin_format ? 'marlin' : variant}`.toLowerCase();
}

/** What is added to each stored zero point. GPTQ's first form stores one less, which wraps round at 0. */
const ZERO_SHIFTS = new Map([
  ['gptq gptq', 1],
  ['gptq gptq_v2', 0],
  ['awq gemm', 0],
]);

async function zeroShift(checkpoint: Checkpoint, isAwq: boolean): Promise<number> {
  const settings = await checkpoint.settings();
  if (!settings && !isAwq) {
    checkpoint.assume(
      'Took the GPTQ zero points to be in their usual form, not gptq_v2, since no config.json says which.',
    );
  }
  const layout = layoutNamed(settings ?? {}, isAwq);
  const shift = layout.startsWith(isAwq ? 'awq' : 'gptq') ? ZERO_SHIFTS.get(layout) : undefined;
  if (shift === undefined)
    throw new Misfit(`The config calls its packing "${layout}", which quantscope does not know in these shapes.`);
  return shift;
}

async function unpack(codes: StoredTensor, checkpoint: Checkpoint): Promise<StoredTensor> {
  const zeros = needPart(checkpoint, sibling(codes.name, 'qzeros'));
  const scales = asReals(needPart(checkpoint, sibling(codes.name, 'scales')));
  const order = checkpoint.part(sibling(codes.name, 'g_idx'));
  const [[groups = 0, outputs = 0], [height = 0, width = 0]] = [scales.shape, codes.shape];
  // AWQ packs each word with several outputs, and GPTQ with several inputs.
  const isAwq = width !== outputs;
  const shift = await zeroShift(checkpoint, isAwq);
  const bits = (32 * (zeros.shape[1] ?? 0)) / outputs;
  if (zeros.dtype !== 'I32' || !(isAwq ? [4] : [2, 3, 4, 8]).includes(bits)) throw misshapen(zeros);
  checkShape(scales, [groups, outputs]);
  checkShape(zeros, [groups, (outputs * bits) / 32]);
  const inputs = isAwq ? height : (32 * height) / bits;
  if (!isCount(inputs)) throw misshapen(codes);
  checkShape(codes, [height, isAwq ? (outputs * bits) / 32 : outputs]);

  const settings = await checkpoint.settings();
  const sizes = [settings?.group_size, settings?.q_group_size];
  const runs = order ? runsOf(Math.ceil(inputs / groups), inputs) : groupGrid([1, inputs], [1, groups], sizes);
  if (!runs || Math.ceil(inputs / runs.patch[1]) !== groups) throw misshapen(scales);
  const grid = withGroups(runs, order);

  const down = isAwq ? 'downEvenFirst' : 'down';
  const levels = levelsOf(bits, (code) => (code + shift) % 2 ** bits);
  const zeroPoints = fields(transposed(zeros), [outputs, groups], bits, { order: down, levels });
  const whole = fields(transposed(codes), [outputs, inputs], bits, { order: isAwq ? down : 'lowFirst' });
  return {
    ...combined(combined(whole, 'subtract', zeroPoints, grid), 'multiply', transposed(scales), grid),
    name: sibling(codes.name, 'weight'),
    dtype: `${isAwq ? 'AWQ' : 'GPTQ'}_INT${bits}`,
  };
}

export const gptqOrAwq: Packing = {
  title: 'GPTQ or AWQ',
  match: (codes) => codes.dtype === 'I32' && isNamed(codes, 'qweight'),
  unpack,
};
