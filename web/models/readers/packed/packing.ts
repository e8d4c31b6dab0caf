// What a packed layout provides, and the views that it builds a weight from.
import { isRecord, sizeOf } from '../../../core/arguments.js';
import { quoted } from '../../limits.js';
import { constant, viewOf } from '../../tensors/compose.js';
import { type FieldsView, matrixOf, type PatchesView, type StoredTensor } from '../../tensors/tensor.js';

export type Settings = Record<string, unknown>;

/** The rest of the checkpoint, as one weight sees it. */
export interface Checkpoint {
  signal?: AbortSignal;
  has(name: string): boolean;
  /** The tensor of that name, if there is one, which then counts as a part of the weight. */
  part(name: string): StoredTensor | undefined;
  /** What the config says about the quantization. Undefined if there is no config, or it says nothing. */
  settings(): Promise<Settings | undefined>;
  /** Tells the user, once for the model, what had to be assumed. */
  assume(notice: string): void;
}

/** One row of the table of packed layouts. */
export interface Packing {
  /** As messages name it. */
  title: string;
  /** Whether these are the codes of a weight in this layout, going by names and types alone. */
  match(codes: StoredTensor, has: (name: string) => boolean): boolean;
  /** The weight, under its own name, outputs first. Throws a Misfit rather than guess. */
  unpack(codes: StoredTensor, checkpoint: Checkpoint): Promise<StoredTensor>;
}

/** Why a weight cannot be decoded, as a sentence. */
export class Misfit extends Error {}

export const needsConfig = (why: string) => new Misfit(`Open it with the model's config.json, which ${why}.`);

export const misshapen = ({ name, dtype, shape }: StoredTensor) =>
  new Misfit(
    `Its part ${quoted(name.slice(name.lastIndexOf('.') + 1))} is ${dtype} [${shape.join(', ')}], which does not fit the others.`,
  );

export function needPart(checkpoint: Checkpoint, name: string): StoredTensor {
  const part = checkpoint.part(name);
  if (part) return part;
  throw new Misfit(`Its part ${quoted(name.slice(name.lastIndexOf('.') + 1))} is missing. It may be in another shard.`);
}

export function checkShape(tensor: StoredTensor, shape: readonly number[]): StoredTensor {
  if (tensor.shape.join() !== shape.join()) throw misshapen(tensor);
  return tensor;
}

export const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) > 0;

/** Every value under one of these keys, at any depth, outermost first. */
export function settingsNamed(settings: unknown, ...keys: string[]): unknown[] {
  if (!isRecord(settings)) return [];
  const own = keys.flatMap((key) => (settings[key] == null ? [] : [settings[key]]));
  return [...own, ...Object.values(settings).flatMap((inner) => settingsNamed(inner, ...keys))];
}

/** `a.b.qweight` with `scales` gives `a.b.scales`. */
export const sibling = (name: string, last: string): string => name.slice(0, name.lastIndexOf('.') + 1) + last;

export const isNamed = ({ name }: StoredTensor, last: string): boolean => name === sibling(name, last);

export const levelsOf = (bits: number, level: (code: number) => number): StoredTensor =>
  constant(...Array.from({ length: 2 ** bits }, (_, code) => level(code)));

/** The same bytes as another type, where that is only a matter of naming. */
export function retyped(tensor: StoredTensor, dtype: string, shape = tensor.shape): StoredTensor {
  if (tensor.strides && shape !== tensor.shape) throw new Misfit('Its codes are not stored contiguously.');
  return { ...tensor, dtype, shape };
}

/** Unless `layout` says otherwise, each row of `packed` holds one row of codes, lowest bits first, that stand for themselves. */
export function fields(
  packed: StoredTensor,
  shape: readonly number[],
  bits: number,
  {
    levels = levelsOf(bits, (code) => code),
    ...layout
  }: Partial<Pick<FieldsView, 'order' | 'columns' | 'rowBytes'>> & { levels?: StoredTensor } = {},
): StoredTensor {
  const usual = {
    order: 'lowFirst',
    columns: matrixOf(shape)[1],
    rowBytes: packed.byteLength / matrixOf(packed.shape)[0],
  } as const;
  return viewOf(packed, shape, { kind: 'fields', sources: [packed, levels], bits, ...usual, ...layout });
}

/** Where the operands lie over the values. */
export type Grid = Pick<PatchesView, 'columns' | 'period' | 'patch'> & { groups?: StoredTensor };

export function combined(
  values: StoredTensor,
  operation: PatchesView['operation'],
  operands: StoredTensor,
  { groups, ...grid }: Grid,
): StoredTensor {
  const unreadable = [operands, groups].find((part) => part?.unreadable);
  if (unreadable) throw misshapen(unreadable);
  const sources = [values, operands, ...(groups ? [groups] : [])] as const;
  return viewOf(values, values.shape, { kind: 'patches', sources, operation, ...grid });
}

/** One operand for each run of `width` along rows of `columns`. */
export const runsOf = (width: number, columns = width): Grid => ({ columns, period: 1, patch: [1, width] });

export function combinedWithOne(
  values: StoredTensor,
  operation: PatchesView['operation'],
  operand: StoredTensor,
): StoredTensor {
  if (sizeOf(operand.shape) !== 1) throw misshapen(operand);
  const [rows, columns] = matrixOf(values.shape);
  return combined(values, operation, operand, { columns, period: rows, patch: [rows, columns] });
}
