// Pairs FP8 weights with the tensors that scale them.
import { isRecord, sizeOf } from '../../../core/arguments.js';
import { elementBits, storedType } from '../../../core/format-table.js';
import { quoted, someOf } from '../../limits.js';
import type { Contents } from '../../tensors/contents.js';
import { holdsReals } from '../../tensors/dtypes.js';
import { matrixOf, type StoredTensor } from '../../tensors/tensor.js';

type Block = readonly [rows: number, columns: number];
type Layout = Omit<NonNullable<StoredTensor['scale']>, 'tensor'>;

const isBlock = (value: unknown): value is Block =>
  Array.isArray(value) && value.length === 2 && value.every((size) => Number.isSafeInteger(size) && size > 0);

/** Transformers calls it weight_block_size and compressed-tensors block_structure, at depths that vary by model. */
function blockIn(config: unknown): Block | undefined {
  if (!isRecord(config)) return undefined;
  const { weight_block_size: size, block_structure: structure } = config;
  const stated = size ?? (typeof structure === 'string' ? structure.split('x').map(Number) : structure);
  return isBlock(stated) ? stated : Object.values(config).map(blockIn).find(Boolean);
}

const isFp8 = (dtype: string) => storedType(dtype)?.family === 'minifloat' && elementBits(dtype) === 8;

const same = (a: readonly number[], b: readonly number[]) => a.join() === b.join();

/** For one scale in all, or one for each row, output channel or expert: its axes are the weight's first. */
function leadingLayout(weight: readonly number[], scale: readonly number[]): Layout | undefined {
  const axes = scale.slice(0, scale.findLastIndex((size) => size !== 1) + 1);
  if (!same(axes, weight.slice(0, -1).slice(0, axes.length))) return undefined;
  const [rows, columns] = matrixOf(weight);
  const period = rows / sizeOf(axes);
  return { patch: [period, columns], period };
}

function blockLayout(weight: readonly number[], scale: readonly number[], patch: Block): Layout | undefined {
  const [period = 0, columns = 0] = weight.slice(-2);
  const blocks = [...weight.slice(0, -2), Math.ceil(period / patch[0]), Math.ceil(columns / patch[1])];
  return columns > 0 && same(scale, blocks) ? { patch, period } : undefined;
}

/** `readConfig` gives the model's config.json, if it has one. It is called only if there are block scales. */
export async function attachScales(contents: Contents, readConfig: () => Promise<unknown>): Promise<Contents> {
  const byName = new Map(contents.tensors.map((tensor) => [tensor.name, tensor]));
  const scaled: string[] = [];
  const unscaled: string[] = [];
  let block: Promise<Block | undefined> | undefined;

  /** Or else why there is none. */
  async function layoutOf(weight: StoredTensor, scale: StoredTensor, rival?: StoredTensor): Promise<Layout | string> {
    if (rival) return `Both ${quoted(scale.name)} and ${quoted(rival.name)} claim to scale it.`;
    if (!holdsReals(scale) || scale.unreadable) return `Its scale is of type ${scale.dtype}, not a float type.`;
    const leading = leadingLayout(weight.shape, scale.shape);
    if (leading) return leading;
    block ??= readConfig().then(blockIn);
    const patch = (await block) ?? [128, 128];
    const advice = (await block) ? '' : " Open it with the model's config.json, which gives the size of a block.";
    return (
      blockLayout(weight.shape, scale.shape, patch) ??
      `Its scale has shape [${scale.shape.join(', ')}], which is not one value for the tensor, ` +
        `for each row or for each ${patch.join('×')} block.${advice}`
    );
  }

  for (const weight of contents.tensors) {
    const { name, dtype } = weight;
    const names = [`${name}_scale`, `${name}_scale_inv`, name.replace(/(^|\.)weight$/, '$1scale_weight')];
    const [scale, rival] = names.flatMap((other) => (other !== name && byName.get(other)) || []);
    if (!scale || weight.saved || sizeOf(weight.shape) === 0) continue;
    if (!isFp8(dtype)) {
      unscaled.push(quoted(name));
      continue;
    }
    const layout = await layoutOf(weight, scale, rival);
    const found = typeof layout === 'string' ? { unreadable: layout } : { scale: { tensor: scale, ...layout } };
    if (found.scale) scaled.push(quoted(name));
    byName.set(name, { ...weight, ...found });
    byName.set(scale.name, { ...scale, scaleOf: name });
  }

  const notices = [...contents.notices];
  if (scaled.length > 0) notices.push(`FP8 weights are multiplied by their scales: ${someOf(scaled, 2)}.`);
  if (unscaled.length > 0) {
    notices.push(
      `Only FP8 weights are multiplied by their scales, so these are read as stored: ${someOf(unscaled, 2)}.`,
    );
  }
  return { ...contents, tensors: [...byName.values()], notices };
}
