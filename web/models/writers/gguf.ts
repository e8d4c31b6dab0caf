// Writes GGUF version 3 as a stream. Every offset follows from shapes and types, so the header can go first.
import { sizeOf } from '../../core/arguments.js';
import { QuantscopeError } from '../../core/errors.js';
import { STORED_TYPES, type StoredType, storedType, typeHolding } from '../../core/format-table.js';
import { fillsMix, MIX_FILE_TYPES, mixNamed } from '../../core/mixes.js';
import { isKeptInGguf } from '../architectures/gguf-floats.js';
import { kindOf, unknownKind } from '../architectures/gguf-kinds.js';
import { withHeadImportance } from '../importance/head.js';
import { quoted, someOf } from '../limits.js';
import { type Contents, contentsOf } from '../tensors/contents.js';
import { holdsReals } from '../tensors/dtypes.js';
import type { StoredTensor } from '../tensors/tensor.js';
import type { Model, TensorInfo } from '../types/model.js';
import { filled, imatrixEntries, isImatrixKey } from './gguf-imatrix.js';
import { type Entries, entryParts, lengthOf, MAGIC, text, u64, words } from './gguf-values.js';
import { encodeFile, inStreamingOrder } from './rounded.js';
import { type Choice, padded, type Sizing, type StreamOptions, type Writer } from './writer.js';

const QUANTIZATION_VERSION = 2;
const NO_ENTRIES: Entries = new Map();

/** Refuses a list of files that joins a GGUF model with another, such as its projector. */
export function checkOneModel({ joins }: Contents): void {
  if (!joins) return;
  throw new QuantscopeError(
    'UNSUPPORTED',
    `A GGUF file holds one model, but these files hold ${joins.length}: ${someOf(joins)}. Name one at a time. A ` +
      'projector or an adapter stays in a file of its own',
  );
}

function ggufOf(model: Model) {
  const { gguf, tensors, metadata } = contentsOf(model);
  if (gguf) return { ...gguf, tensors, kind: kindOf(metadata) };
  checkOneModel(contentsOf(model));
  throw new QuantscopeError(
    'UNSUPPORTED',
    'GGUF output needs a GGUF source, because llama.cpp needs its tokenizer, settings and tensor names. Make one from ' +
      "the model's folder with convert(model, 'gguf'), or with llama.cpp's convert_hf_to_gguf.py. This source can be " +
      'written as safetensors',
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
  const storable = STORED_TYPES.flatMap(({ format }) => (format && ggufWriter.stores(format) ? format : [])).join(', ');
  throw new QuantscopeError(
    'INVALID_SCHEME',
    `GGUF cannot store ${scheme}, the scheme for tensor ${quoted(name)}. Use one of ${storable}, or write safetensors`,
  );
}

interface Slot {
  tensor: StoredTensor;
  type: StoredType;
  bytes: number;
  /** Whether llama.cpp lets it have any type. */
  free: boolean;
}

function toSlots(model: Model, choices: readonly Choice[] = []): Slot[] {
  const { tensors, kind } = ggufOf(model);
  return tensors.map((tensor, index) => {
    const scheme = choices[index]?.scheme ?? 'keep';
    const [type, free] = [ggufType(tensor, scheme), !isKeptInGguf(tensor, kind)];
    if (type.name !== tensor.dtype && !free) {
      const problem = `must stay ${tensor.dtype} for llama.cpp to run the model, so it cannot be ${scheme}`;
      throw new QuantscopeError('INVALID_SCHEME', `Tensor ${quoted(tensor.name)} ${problem}`);
    }
    return { tensor, type, free, bytes: (sizeOf(tensor.shape) / type.blockValues) * type.blockBytes };
  });
}

/** The type with the most values names the file. The source's label stands if no type changes, or we have no name. */
function fileType(model: Model, slots: readonly Slot[]): number {
  const label = model.metadata['general.file_type'];
  if (typeof label === 'number' && slots.every(({ tensor, type }) => type.name === tensor.dtype)) return label;
  const reals = slots.filter(({ tensor }) => holdsReals(tensor));
  const weights = reals.filter(({ free }) => free);
  const counts = new Map<StoredType, number>();
  for (const { tensor, type } of weights.length > 0 ? weights : reals) {
    counts.set(type, (counts.get(type) ?? 0) + sizeOf(tensor.shape));
  }
  const [commonest] = [...counts].sort((a, b) => b[1] - a[1])[0] ?? [];
  return commonest?.ggufFileType ?? Number(label ?? 0);
}

/** Without padding. Its length does not depend on the types. `imatrix`, unless empty, replaces the source's record. */
function headerParts(model: Model, slots: readonly Slot[], imatrix: Entries, label?: number): Uint8Array[] {
  const { entries, alignment } = ggufOf(model);
  const set = new Map([
    ['general.quantization_version', QUANTIZATION_VERSION],
    ['general.file_type', label ?? fileType(model, slots)],
    ...imatrix,
  ]);
  const copied = entries.filter(
    ({ key }) => !key.startsWith('split.') && !set.has(key) && !(imatrix.size > 0 && isImatrixKey(key)),
  );
  const parts = [
    words(MAGIC, 3, ...u64(slots.length), ...u64(copied.length + set.size)),
    ...copied.map(({ bytes }) => bytes),
    ...entryParts(set),
  ];
  let offset = 0;
  for (const { tensor, type, bytes } of slots) {
    const dims = tensor.shape.toReversed().flatMap(u64);
    parts.push(...text(tensor.name), words(tensor.shape.length, ...dims, type.ggmlId as number, ...u64(offset)));
    offset += padded(bytes, alignment);
  }
  return parts;
}

const headerBytes = (model: Model, slots: readonly Slot[], imatrix: Entries): number =>
  padded(lengthOf(headerParts(model, slots, imatrix)), ggufOf(model).alignment);

function fileBytes(model: Model, slots: readonly Slot[], imatrix: Entries): number {
  const { alignment } = ggufOf(model);
  return slots.reduce((sum, { bytes }) => sum + padded(bytes, alignment), headerBytes(model, slots, imatrix));
}

/** Programs show the label as a class of size, so a mix's plan has that of the mix, unless the file has another size. */
function mixLabel(bytes: number, { plan }: StreamOptions): number | undefined {
  const mix = mixNamed(plan?.mix);
  return plan && mix && fillsMix(bytes, plan.maxBytes) ? MIX_FILE_TYPES[mix] : undefined;
}

/** A file is its header and each tensor's bytes, each padded to the alignment. */
function sizing(model: Model, weighted = false): Sizing {
  const header = headerBytes(model, toSlots(model), weighted ? filled(NO_ENTRIES) : NO_ENTRIES);
  const { alignment } = ggufOf(model);
  return { footprint: (_, { bytes }) => padded(bytes, alignment), fileBytes: (_, dataBytes) => header + dataBytes };
}

/** The record of the importance matrix, in the room that a plan left for it. It never takes a file over its budget. */
function imatrixRecord(model: Model, slots: readonly Slot[], { importance, plan, onNotice }: StreamOptions): Entries {
  const entries = imatrixEntries(importance);
  if (!plan) return entries;
  const bytesWith = (record: Entries) => fileBytes(model, slots, record);
  if (plan.importance && bytesWith(filled(entries)) === plan.bytes) return filled(entries);
  if (bytesWith(entries) <= plan.maxBytes || !(bytesWith(NO_ENTRIES) <= plan.maxBytes)) return entries;
  onNotice?.(
    'The importance matrix is used, but the plan leaves no room for the quantize.imatrix keys that say so. Plan ' +
      'again from an analysis with that matrix.',
  );
  return NO_ENTRIES;
}

const RISK =
  'so a tensor that the model needs as floats may be quantized. Test the file, and pin any such tensor to keep.';

function warnings(model: Model): string[] {
  const unknown = unknownKind(ggufOf(model).kind);
  return unknown === undefined ? [] : [`quantscope does not know the ${unknown}, ${RISK}`];
}

async function* stream(model: Model, choices: readonly Choice[], options: StreamOptions): AsyncGenerator<Uint8Array> {
  const { alignment, kind } = ggufOf(model);
  const slots = inStreamingOrder(toSlots(model, choices), ({ tensor }) => tensor.name, options.calibrator);
  if (kind.architecture === undefined) options.onNotice?.(`The source names no architecture, ${RISK}`);
  const imatrix = imatrixRecord(model, slots, options);
  const parts = headerParts(model, slots, imatrix, mixLabel(fileBytes(model, slots, imatrix), options));
  const header = new Uint8Array(padded(lengthOf(parts), alignment));
  let position = 0;
  for (const part of parts) {
    header.set(part, position);
    position += part.length;
  }
  yield header;

  const schemes = choices.map(({ scheme }) => scheme);
  const importance = await withHeadImportance(model, schemes, options.importance, options.signal);
  const ordered = inStreamingOrder(choices, ({ name }) => name, options.calibrator);
  let written = 0;
  for await (const { index, piece, last } of encodeFile(model, ordered, { ...options, importance })) {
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
    return warnings(model);
  },
  stores: (scheme) => typeHolding(scheme)?.ggmlId !== undefined,
  checkScheme: ggufType,
  sizing,
  size(model, choices, options) {
    const slots = toSlots(model, choices);
    return fileBytes(model, slots, imatrixRecord(model, slots, options));
  },
  stream,
};
