// Writes GGUF version 3 as a stream. Every offset follows from shapes and types, so the header can go first.
import { sizeOf } from '../../core/arguments.js';
import { QuantscopeError } from '../../core/errors.js';
import { STORED_TYPES, type StoredType, storedType, typeHolding } from '../../core/format-table.js';
import { isKeptInGguf } from '../architectures/gguf-floats.js';
import { withHeadImportance } from '../importance/head.js';
import { quoted } from '../limits.js';
import { contentsOf } from '../tensors/contents.js';
import { holdsReals } from '../tensors/dtypes.js';
import type { StoredTensor } from '../tensors/tensor.js';
import type { Model, TensorInfo } from '../types/model.js';
import { encodeTensors } from './pieces.js';
import { type Choice, type EncodeOptions, padded, type Sizing, type Writer } from './writer.js';

const MAGIC = 0x46554747;
const U32_TYPE = 4;
const QUANTIZATION_VERSION = 2;

function ggufOf(model: Model) {
  const { gguf, tensors } = contentsOf(model);
  if (gguf) return { ...gguf, tensors };
  throw new QuantscopeError(
    'UNSUPPORTED',
    'GGUF output needs a GGUF source, because llama.cpp needs its tokenizer, settings and tensor names. Download an ' +
      'F16 or BF16 GGUF of the model, or make one with llama.cpp: python convert_hf_to_gguf.py MODEL_FOLDER --outtype ' +
      'f16. This source can be written as safetensors',
  );
}

/** The type of a tensor in the written file. */
export function ggufType({ name, dtype }: Pick<TensorInfo, 'name' | 'dtype'>, scheme: string): StoredType {
  const type = scheme === 'keep' ? storedType(dtype) : typeHolding(scheme);
  if (type?.ggmlId !== undefined) return type;
  if (scheme === 'keep') {
    throw new QuantscopeError(
      'UNSUPPORTED',
      `Tensor ${quoted(name)} has the unknown type ${dtype}, and cannot be copied`,
    );
  }
  const storable = STORED_TYPES.flatMap(({ format, ggmlId }) => (ggmlId !== undefined && format) || []).join(', ');
  throw new QuantscopeError(
    'INVALID_SCHEME',
    `GGUF cannot store ${scheme}, the scheme for tensor ${quoted(name)}. Use one of ${storable}, or write safetensors`,
  );
}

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
  type: StoredType;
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
  return storedType(commonest)?.ggufFileType ?? Number(model.metadata['general.file_type'] ?? 0);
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
    parts.push(...text(tensor.name), words(tensor.shape.length, ...dims, type.ggmlId as number, ...u64(offset)));
    offset += padded(bytes, alignment);
  }
  return parts;
}

function toSlot(tensor: StoredTensor, scheme = 'keep'): Slot {
  const type = ggufType(tensor, scheme);
  if (type.name !== tensor.dtype && isKeptInGguf(tensor)) {
    const problem = `must stay ${tensor.dtype} for llama.cpp to run the model, so it cannot be ${scheme}`;
    throw new QuantscopeError('INVALID_SCHEME', `Tensor ${quoted(tensor.name)} ${problem}`);
  }
  return { tensor, type, bytes: (sizeOf(tensor.shape) / type.blockValues) * type.blockBytes };
}

/** A file is its header and each tensor's bytes, each padded to the alignment. */
function sizing(model: Model): Sizing {
  const { tensors, alignment } = ggufOf(model);
  const slots = tensors.map((tensor) => toSlot(tensor));
  const headerBytes = padded(lengthOf(headerParts(model, slots)), alignment);
  return { alignment, fileBytes: (_, dataBytes) => headerBytes + dataBytes };
}

async function* stream(model: Model, choices: readonly Choice[], options: EncodeOptions): AsyncGenerator<Uint8Array> {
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

  const schemes = choices.map(({ scheme }) => scheme);
  const importance = await withHeadImportance(model, schemes, options.importance, options.signal);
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

export const ggufWriter: Writer = {
  title: 'GGUF',
  // From 2.6 to 16 bits. Where rows hold no whole blocks of 256, these fall back to q4_0, iq4_nl, q5_0, q5_1 and q8_0.
  ladder: [...['q2_k', 'q3_k', 'iq4_xs', 'q4_k', 'q5_k', 'q6_k', 'q8_0'].map((name) => `${name}:fit=mse`), 'fp16'],
  checkSource(model) {
    for (const tensor of ggufOf(model).tensors) ggufType(tensor, 'keep');
  },
  stores: (scheme) => typeHolding(scheme)?.ggmlId !== undefined,
  checkScheme: ggufType,
  sizing,
  stream,
};
