// Writes GGUF version 3 as a stream. Every offset follows from shapes and types, so the header can go first.
import { sizeOf, toChoice } from '../../core/arguments.js';
import { QuantscopeError } from '../../core/errors.js';
import { isKeptInGguf } from '../architectures/gguf.js';
import { withHeadImportance } from '../importance/head.js';
import { quoted, someOf } from '../limits.js';
import { GGML_TYPES, type GgmlType, ggmlTypeNamed, holdsReals } from '../tensors/dtypes.js';
import { contentsOf, type StoredTensor } from '../tensors/tensor.js';
import type { Model, TensorInfo } from '../types/model.js';
import type { PlanFormat } from '../types/plan.js';
import type { Choice } from './choices.js';
import { type EncodeOptions, encodeTensors } from './pieces.js';

const MAGIC = 0x46554747;
const U32_TYPE = 4;
const QUANTIZATION_VERSION = 2;

/** llama.cpp's `general.file_type` for a file that is mostly of one type. */
const FILE_TYPES: Record<string, number> = {
  ...{ F32: 0, F16: 1, BF16: 32, Q4_0: 2, Q4_1: 3, Q8_0: 7, Q5_0: 8, Q5_1: 9 },
  ...{ Q2_K: 10, Q3_K: 12, Q4_K: 15, Q5_K: 17, Q6_K: 18, IQ4_NL: 25, IQ4_XS: 30 },
};

function ggufOf(model: Model) {
  const { gguf, container, tensors } = contentsOf(model);
  if (container === 'gguf' && gguf) return { ...gguf, tensors };
  throw new QuantscopeError(
    'UNSUPPORTED',
    'GGUF output needs a GGUF source, because llama.cpp needs its tokenizer, settings and tensor names. Download an ' +
      'F16 or BF16 GGUF of the model, or make one with llama.cpp: python convert_hf_to_gguf.py MODEL_FOLDER --outtype ' +
      'f16. This source can be written as safetensors',
  );
}

export const isQuantizedType = (dtype: string): boolean => (ggmlTypeNamed(dtype)?.blockValues ?? 1) > 1;

const isQuantized = (tensor: StoredTensor): boolean =>
  isQuantizedType(tensor.dtype) ||
  tensor.dtype.startsWith('F8_') ||
  (!!tensor.saved && !/^[bf][fp]\d+$/.test(tensor.dtype));

/** Throws if the model cannot be written in that format, and otherwise gives the warnings to show. Reads nothing. */
export function checkWritable(model: Model, format: PlanFormat): string[] {
  if (toChoice(format, ['gguf', 'safetensors'], 'format') === 'gguf') {
    for (const tensor of ggufOf(model).tensors) storedType(tensor, 'keep');
  }
  const quantized = contentsOf(model).tensors.filter(isQuantized);
  if (quantized.length === 0) return [];
  const types = someOf([...new Set(quantized.map(({ dtype }) => dtype))]);
  return [
    `The source is already quantized (${types}). Quantizing it again adds to that error, and the errors shown leave ` +
      'it out. Start from an F16 or BF16 file if you can.',
  ];
}

/** The type that holds a canonical scheme's bytes. `fit` only steers the encoder, but other keys change the layout. */
export const ggmlTypeOf = (scheme: string): GgmlType | undefined =>
  GGML_TYPES.find((type) => type.scheme === scheme.replace(/:fit=[^,]*$/, ''));

/** The type of a tensor in the written file. */
export function storedType({ name, dtype }: Pick<TensorInfo, 'name' | 'dtype'>, scheme: string): GgmlType {
  const type = scheme === 'keep' ? ggmlTypeNamed(dtype) : ggmlTypeOf(scheme);
  if (type) return type;
  if (scheme === 'keep') {
    throw new QuantscopeError(
      'UNSUPPORTED',
      `Tensor ${quoted(name)} has the unknown type ${dtype}, and cannot be copied`,
    );
  }
  const storable = GGML_TYPES.flatMap((row) => row.scheme ?? []).join(', ');
  throw new QuantscopeError(
    'INVALID_SCHEME',
    `GGUF cannot store ${scheme}, the scheme for tensor ${quoted(name)}. Use one of ${storable}, or write safetensors`,
  );
}

/** Without padding. */
export function ggufBytes(tensor: TensorInfo, scheme: string): number {
  if (scheme === 'keep') return tensor.byteLength;
  const { blockValues, blockBytes } = storedType(tensor, scheme);
  const columns = tensor.shape.at(-1) ?? 1;
  if (columns % blockValues !== 0) {
    const problem = `has rows of ${columns} values, but ${scheme} needs a multiple of ${blockValues}`;
    throw new QuantscopeError('INVALID_SHAPE', `Tensor ${quoted(tensor.name)} ${problem}`);
  }
  return (sizeOf(tensor.shape) / blockValues) * blockBytes;
}

export const padded = (bytes: number, alignment: number): number => Math.ceil(bytes / alignment) * alignment;

/** Little-endian 32-bit words. */
function words(...values: number[]): Uint8Array {
  const view = new DataView(new ArrayBuffer(4 * values.length));
  for (const [index, value] of values.entries()) view.setUint32(4 * index, value, true);
  return new Uint8Array(view.buffer);
}
const u64 = (value: number): number[] => [value % 2 ** 32, Math.floor(value / 2 ** 32)];

const utf8 = new TextEncoder();
function text(value: string): Uint8Array[] {
  const bytes = utf8.encode(value);
  return [words(...u64(bytes.length)), bytes];
}

const lengthOf = (parts: readonly Uint8Array[]): number => parts.reduce((sum, part) => sum + part.length, 0);

interface Slot {
  tensor: StoredTensor;
  type: GgmlType;
  bytes: number;
}

/** The type with the most values names the file. The source's label stands for a type that we only copy. */
function fileType(model: Model, slots: readonly Slot[]): number {
  const counts = new Map<string, number>();
  for (const { tensor, type } of slots) {
    if (holdsReals(tensor) && !isKeptInGguf(tensor)) {
      counts.set(type.name, (counts.get(type.name) ?? 0) + sizeOf(tensor.shape));
    }
  }
  const [commonest] = [...counts].sort((a, b) => b[1] - a[1])[0] ?? ['F32'];
  return FILE_TYPES[commonest] ?? Number(model.metadata['general.file_type'] ?? 0);
}

/** Without padding. Its length does not depend on the types. */
function headerParts(model: Model, slots: readonly Slot[]): Uint8Array[] {
  const { entries, alignment } = ggufOf(model);
  const set = new Map([
    ['general.quantization_version', QUANTIZATION_VERSION],
    ['general.file_type', fileType(model, slots)],
  ]);
  const copied = entries.filter(({ key }) => !key.startsWith('split.') && !set.has(key));
  const parts = [
    words(MAGIC, 3, ...u64(slots.length), ...u64(copied.length + set.size)),
    ...copied.map(({ bytes }) => bytes),
    ...[...set].flatMap(([key, value]) => [...text(key), words(U32_TYPE, value)]),
  ];
  let offset = 0;
  for (const { tensor, type, bytes } of slots) {
    const dims = tensor.shape.toReversed().flatMap(u64);
    parts.push(...text(tensor.name), words(tensor.shape.length, ...dims, type.id, ...u64(offset)));
    offset += padded(bytes, alignment);
  }
  return parts;
}

function toSlot(tensor: StoredTensor, scheme = 'keep'): Slot {
  const type = storedType(tensor, scheme);
  if (type.name !== tensor.dtype && isKeptInGguf(tensor)) {
    const problem = `must stay ${tensor.dtype} for llama.cpp to run the model, so it cannot be ${scheme}`;
    throw new QuantscopeError('INVALID_SCHEME', `Tensor ${quoted(tensor.name)} ${problem}`);
  }
  return { tensor, type, bytes: ggufBytes(tensor, scheme) };
}

/** A file is its header and each tensor's bytes, each padded to the alignment. */
export function ggufLayout(model: Model): { headerBytes: number; alignment: number } {
  const { tensors, alignment } = ggufOf(model);
  const slots = tensors.map((tensor) => toSlot(tensor));
  return { headerBytes: padded(lengthOf(headerParts(model, slots)), alignment), alignment };
}

/** `choices` has one scheme for each tensor in order, after any fallback. */
export async function* writeGguf(
  model: Model,
  choices: readonly Choice[],
  options: EncodeOptions,
): AsyncGenerator<Uint8Array> {
  const { tensors, alignment } = ggufOf(model);
  const slots = tensors.map((tensor, index) => toSlot(tensor, choices[index]?.scheme));
  const parts = headerParts(model, slots);
  const header = new Uint8Array(padded(lengthOf(parts), alignment));
  let filled = 0;
  for (const part of parts) {
    header.set(part, filled);
    filled += part.length;
  }
  yield header;

  const importance = await withHeadImportance(model, choices, options.importance, options.signal);
  let written = 0;
  for await (const { index, piece, last } of encodeTensors(model, choices, { ...options, importance })) {
    written += piece.data.length;
    if (piece.data.length > 0) yield piece.data;
    if (!last) continue;
    const { tensor, bytes } = slots[index] as Slot;
    if (written !== bytes) {
      throw new QuantscopeError('INTERNAL', `Tensor ${quoted(tensor.name)} took ${written} bytes rather than ${bytes}`);
    }
    if (bytes % alignment !== 0) yield new Uint8Array(padded(bytes, alignment) - bytes);
    written = 0;
  }
}
