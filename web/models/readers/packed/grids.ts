// Works out from their shapes, and from the config, how scales lie over a weight.
import { sizeOf } from '../../../core/arguments.js';
import { storedType } from '../../../core/format-table.js';
import { holdsReals } from '../../tensors/dtypes.js';
import { matrixOf, type StoredTensor } from '../../tensors/tensor.js';
import { type Checkpoint, checkShape, type Grid, isCount, Misfit, retyped, runsOf, settingsNamed } from './packing.js';

type Block = readonly [rows: number, columns: number];

const USUAL_BLOCK: Block = [128, 128];

const same = (a: readonly number[], b: readonly number[]) => a.join() === b.join();

/** For one scale in all, or one for each row, output channel or expert: its axes are the weight's first. */
function leadingGrid(weight: readonly number[], scale: readonly number[]): Grid | undefined {
  const axes = scale.slice(0, scale.findLastIndex((size) => size !== 1) + 1);
  if (!same(axes, weight.slice(0, -1).slice(0, axes.length))) return undefined;
  const [rows, columns] = matrixOf(weight);
  const period = rows / sizeOf(axes);
  return { columns, patch: [period, columns], period };
}

function blockGrid(weight: readonly number[], scale: readonly number[], patch: Block): Grid | undefined {
  const [period = 0, columns = 0] = weight.slice(-2);
  const blocks = [...weight.slice(0, -2), Math.ceil(period / patch[0]), Math.ceil(columns / patch[1])];
  return columns > 0 && same(scale, blocks) ? { columns, patch, period } : undefined;
}

/** Groups along each row: of a size that the config states, or else as many as divide it evenly. */
export function groupGrid(
  weight: readonly number[],
  scale: readonly number[],
  sizes: unknown[] = [],
): Grid | undefined {
  const [columns = 0, groups = 0] = [weight.at(-1), scale.at(-1)];
  if (!same(weight.slice(0, -1), scale.slice(0, -1))) return undefined;
  const width = [...sizes, columns / groups].filter(isCount).find((size) => Math.ceil(columns / size) === groups);
  return width === undefined ? undefined : runsOf(width, columns);
}

/** With the order of columns that GPTQ's `desc_act` leaves, where there is one. */
export const withGroups = (grid: Grid, groups?: StoredTensor): Grid =>
  groups ? { ...grid, groups: checkShape(groups, [grid.columns]) } : grid;

/** Transformers calls it weight_block_size and compressed-tensors block_structure, at depths that vary by model. */
const blocksIn = (settings: unknown): Block[] =>
  settingsNamed(settings, 'weight_block_size', 'block_structure')
    .map((stated) => (typeof stated === 'string' ? stated.split('x').map(Number) : stated))
    .filter((stated): stated is Block => Array.isArray(stated) && stated.length === 2 && stated.every(isCount));

export async function gridOf(
  weight: readonly number[],
  { shape }: StoredTensor,
  checkpoint: Checkpoint,
): Promise<Grid> {
  const leading = leadingGrid(weight, shape);
  if (leading) return leading;
  const settings = await checkpoint.settings();
  const stated = blocksIn(settings);
  const grid =
    stated.map((block) => blockGrid(weight, shape, block)).find(Boolean) ??
    groupGrid(weight, shape, settingsNamed(settings, 'group_size'));
  if (grid) return grid;
  const usual = stated.length === 0 && blockGrid(weight, shape, USUAL_BLOCK);
  if (usual) {
    checkpoint.assume('Took FP8 blocks to be 128×128, since no config.json gives their size.');
    return usual;
  }
  const advice = stated.length > 0 ? '' : " Open it with the model's config.json, which gives the size of a block.";
  throw new Misfit(
    `Its scale has shape [${shape.join(', ')}], which is not one value for the tensor, for each row, for each ` +
      `group in a row or for each ${(stated[0] ?? USUAL_BLOCK).join('×')} block.${advice}`,
  );
}

/** Scales as real numbers. Libraries without the type keep the powers of two of the MX formats as plain bytes. */
export function asReals(scales: StoredTensor, bytesAre?: string): StoredTensor {
  if (bytesAre && scales.dtype === 'U8') return retyped(scales, bytesAre);
  if (holdsReals(scales) && storedType(scales.dtype)?.decodes) return scales;
  throw new Misfit(`Its scale is of type ${scales.dtype}, not a float type.`);
}
