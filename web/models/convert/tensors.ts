// Gives tensors llama.cpp's names, order of values and types. It goes by GGUF's settings, not by a config.
import { sizeOf } from '../../core/arguments.js';
import { elementBits, storedType } from '../../core/format-table.js';
import { LAYER_ROLES, MODEL_ROLES, type Role } from '../architectures/architecture.js';
import { isKeptInGguf } from '../architectures/gguf-floats.js';
import { constant, reordered, transposed, viewOf } from '../tensors/compose.js';
import { isQuantized } from '../tensors/dtypes.js';
import type { StoredTensor } from '../tensors/tensor.js';
import type { Convertible } from './settings.js';

/** A GGUF setting, by its key without the architecture's name. */
export type SettingOf = (key: string) => unknown;

/** Where a tensor belongs in the GGUF model. */
export interface Slot {
  role: Role;
  layer?: number;
  part: 'weight' | 'bias';
}

export const nameOf = ({ role, layer, part }: Slot): string =>
  `${layer === undefined ? '' : `blk.${layer}.`}${role}.${part}`;

/** Embeddings, then the layers in turn, then the head. */
export function compareSlots(a: Slot, b: Slot): number {
  const roles: readonly Role[] = [...MODEL_ROLES.slice(0, -2), ...LAYER_ROLES, ...MODEL_ROLES.slice(-2)];
  const byLayer = a.layer === undefined || b.layer === undefined ? 0 : a.layer - b.layer;
  return byLayer || roles.indexOf(a.role) - roles.indexOf(b.role) || b.part.length - a.part.length;
}

/** Old checkpoints call a norm's parameters gamma and beta. */
const PARTS = new Map<unknown, Slot['part']>([
  ['weight', 'weight'],
  ['bias', 'bias'],
  ['gamma', 'weight'],
  ['beta', 'bias'],
]);

/** Without what a training checkpoint, DistributedDataParallel and torch.compile put before a name. */
export const unwrapped = (name: string): string => name.replace(/^((model_)?state_dict\.|module\.|_orig_mod\.)+/, '');

/** Undefined unless the architecture has a tensor of exactly that name. */
export function slotOf(name: string, { model, layers, layer, conversion }: Convertible): Slot | undefined {
  const [, stem = '', last] = /^(.*)\.(\w+)$/.exec(unwrapped(name).replace(conversion.prefix, '')) ?? [];
  const part = PARTS.get(last);
  const [, list, number, inner = ''] = /^(.*?)\.(0|[1-9]\d{0,8})\.(.*)$/.exec(stem) ?? [];
  if (part && Object.hasOwn(model, stem)) return { role: model[stem] as Role, part };
  if (part && list === layers && Object.hasOwn(layer, inner))
    return { role: layer[inner] as Role, layer: Number(number), part };
  return undefined;
}

export function dimensionsOf(setting: SettingOf) {
  const count = (key: string, usual = 0) => Number(setting(key) ?? usual);
  const [width, heads] = [count('embedding_length'), count('attention.head_count')];
  const head = count('attention.key_length', width / heads);
  return {
    width,
    heads,
    head,
    keyHeads: count('attention.head_count_kv', heads),
    hidden: count('feed_forward_length'),
    context: count('context_length'),
  };
}

/** What the settings say that the tensor's shape is in GGUF. They do not say how many rows an embedding has. */
export function shapeOf({ role, part }: Slot, setting: SettingOf, rows: number): number[] {
  const { width, heads, head, keyHeads, hidden, context } = dimensionsOf(setting);
  const shapes: Partial<Record<Role, number[]>> = {
    token_embd: [rows, width],
    token_types: [rows, width],
    output: [rows, width],
    position_embd: [context, width],
    attn_q: [heads * head, width],
    attn_k: [keyHeads * head, width],
    attn_v: [keyHeads * head, width],
    attn_qkv: [3 * width, width],
    attn_output: [width, heads * head],
    attn_q_norm: [head],
    attn_k_norm: [head],
    ffn_gate: [hidden, width],
    ffn_up: [hidden, width],
    ffn_down: [width, hidden],
  };
  return (shapes[role] ?? [width]).slice(0, part === 'bias' ? 1 : 2);
}

/** A packed weight is listed outputs first already. */
const isTransposed = ({ entry, shape, outputsFirst }: StoredTensor, { layer }: Slot, { conversion }: Convertible) =>
  conversion.transposed && layer !== undefined && shape.length === 2 && !entry && !outputsFirst;

/** The tensor's shape once it is converted. */
export const convertedShape = (tensor: StoredTensor, slot: Slot, architecture: Convertible): readonly number[] =>
  isTransposed(tensor, slot, architecture) ? tensor.shape.toReversed() : tensor.shape;

function arranged(tensor: StoredTensor, slot: Slot, architecture: Convertible, setting: SettingOf): StoredTensor {
  const { rowOrder, gainOffset } = architecture.conversion;
  const { heads, head } = dimensionsOf(setting);
  const { shape } = tensor;
  const [rows = 1, columns = 1] = shape;
  if (isTransposed(tensor, slot, architecture)) {
    const isDense = !tensor.saved && (elementBits(tensor.dtype) ?? 0) >= 8;
    return isDense ? transposed(tensor) : reordered(tensor, [columns, rows], rows, columns, 1);
  }
  if (rowOrder === 'rotary' && (slot.role === 'attn_q' || slot.role === 'attn_k'))
    return reordered(tensor, shape, 2, head / 2, columns);
  if (rowOrder === 'byHead' && slot.role === 'attn_qkv') return reordered(tensor, shape, heads, 3, head * columns);
  if (!gainOffset || shape.length > 1) return tensor;
  const whole = { columns: rows, period: 1, patch: [1, rows] } as const;
  return viewOf(tensor, shape, {
    kind: 'patches',
    sources: [tensor, constant(gainOffset)],
    operation: 'add',
    ...whole,
  });
}

/** The tensor must have the shape that `shapeOf` gives. */
export function convertTensor(
  tensor: StoredTensor,
  slot: Slot,
  architecture: Convertible,
  setting: SettingOf,
): StoredTensor {
  let values = arranged(tensor, slot, architecture, setting);
  const [name, shape] = [nameOf(slot), values.shape];
  const needsF32 = isKeptInGguf({ name, shape }, { architecture: architecture.ggufNames[0], projectors: [] });
  const type = storedType(tensor.dtype);
  const dtype = !needsF32 && type?.family === 'cast' && type.format ? tensor.dtype : 'F32';
  if ((!values.view && values.dtype !== dtype) || (values === tensor && tensor.view))
    values = reordered(values, shape, 1, 1, 1);
  return {
    ...values,
    name,
    convertedFrom: tensor.name,
    dtype,
    byteLength: (sizeOf(shape) * (elementBits(dtype) as number)) / 8,
    ...(isQuantized(tensor) && { quantizedAs: tensor.dtype }),
  };
}
