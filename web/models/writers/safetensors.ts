// Writes safetensors as a stream, in the form that `serialize` gives one tensor.

import { loadToolsEngine, type ToolsEngine } from '../../core/engine/tools-engine.js';
import { QuantscopeError } from '../../core/errors.js';
import { layoutOf } from '../../core/schemes.js';
import { isStorageKey, packPart, type StoredForm, storedForm, VERSION_METADATA } from '../../core/storage/entries.js';
import { type EntrySpec, encodeHeader } from '../../core/storage/header.js';
import type { Packed } from '../../core/types.js';
import { quoted } from '../limits.js';
import { ggmlTypeNamed } from '../tensors/dtypes.js';
import { contentsOf, type StoredTensor } from '../tensors/tensor.js';
import type { Progress } from '../types/analysis.js';
import type { Model } from '../types/model.js';
import type { Choice } from './choices.js';
import { type EncodeOptions, encodeTensors } from './pieces.js';

/** One tensor's place in the file. */
interface Slot extends Choice {
  entries: readonly (EntrySpec & { byteLength: number })[];
  metadata: readonly (readonly [string, string])[];
  /** Unless it is copied. */
  form?: StoredForm;
}

/** What only the values can tell about a tensor's entries. */
interface Rehearsed {
  scheme: string;
  dataBytes: number;
}

function copiedSlot(engine: ToolsEngine, tensor: StoredTensor): Slot {
  const { name, dtype, shape, saved } = tensor;
  const slot = { name, scheme: 'keep' };
  if (saved) return { ...slot, entries: saved.parts, metadata: saved.metadata };
  const type = ggmlTypeNamed(dtype);
  if (type?.scheme && type.blockValues > 1) {
    const { entries, metadata } = storedForm(engine, name, type.scheme, shape);
    return { ...slot, entries, metadata: [metadata] };
  }
  if ((type?.blockValues ?? 1) > 1 || (tensor.unreadable && tensor.byteLength === 0)) {
    throw new QuantscopeError('UNSUPPORTED', `Tensor ${quoted(name)} is ${dtype}, which safetensors cannot hold`);
  }
  return { ...slot, entries: [tensor], metadata: [] };
}

/** Encodes, without keeping anything, the tensors whose entries depend on their values: the header must come first. */
async function rehearse(
  model: Model,
  choices: readonly Choice[],
  options: EncodeOptions,
): Promise<Map<string, Rehearsed>> {
  const rehearsed = new Map<string, Rehearsed>();
  if (choices.length === 0) return rehearsed;
  let dataBytes = 0;
  for await (const { index, piece, scheme } of encodeTensors(model, choices, options)) {
    dataBytes += piece.data.length;
    if (scheme === undefined) continue;
    rehearsed.set((choices[index] as Choice).name, { scheme, dataBytes });
    dataBytes = 0;
  }
  return rehearsed;
}

async function layOut(model: Model, choices: readonly Choice[], options: EncodeOptions) {
  const { tensors, metadata: carried } = contentsOf(model);
  const engine = await loadToolsEngine();
  const schemes = new Map(choices.map(({ name, scheme }) => [name, scheme]));
  const schemeOf = (name: string) => schemes.get(name) ?? 'keep';
  const dependent = tensors.filter(({ name, shape }) => {
    const scheme = schemeOf(name);
    return scheme.startsWith('fixed') ? !scheme.includes('frac=') : layoutOf(engine, scheme, shape).widths > 0;
  });
  const rehearsed = await rehearse(
    model,
    dependent.map(({ name }) => ({ name, scheme: schemeOf(name) })),
    options,
  );
  const slots = tensors
    // A companion scale is multiplied into its weight's values, so it would be applied twice.
    .filter(({ scaleOf }) => scaleOf === undefined || schemeOf(scaleOf) === 'keep')
    .map((tensor): Slot => {
      const { name, shape } = tensor;
      const { scheme = schemeOf(name), dataBytes } = rehearsed.get(name) ?? {};
      if (scheme === 'keep') return copiedSlot(engine, tensor);
      const form = storedForm(engine, name, scheme, shape, dataBytes);
      return { name, scheme, form, entries: form.entries, metadata: [form.metadata] };
    });
  const texts = [...carried].filter((pair): pair is [string, string] => typeof pair[1] === 'string');
  const header = encodeHeader(
    slots.flatMap(({ entries }) => entries),
    [...texts.filter(([key]) => !isStorageKey(key)), VERSION_METADATA, ...slots.flatMap(({ metadata }) => metadata)],
  );
  return { engine, slots, header, rehearsed: rehearsed.size > 0 };
}

const bytesOfSlot = ({ entries }: Slot): number => entries.reduce((sum, { byteLength }) => sum + byteLength, 0);

/** The exact size of the file. It reads values only for `adaptive`, and for `fixed` without `frac`. */
export async function safetensorsSize(
  model: Model,
  choices: readonly Choice[],
  options: EncodeOptions = {},
): Promise<number> {
  const { slots, header } = await layOut(model, choices, options);
  return slots.reduce((sum, slot) => sum + bytesOfSlot(slot), header.length);
}

/** Collects a tensor's parameters, which come along with its codes but follow them in the file. */
function parameterCollector({ layout }: StoredForm) {
  const arrays = {
    scales: new Float32Array(layout.scales),
    offsets: new Float32Array(layout.offsets),
    zeroPoints: new Int32Array(layout.zeroPoints),
    widths: new Uint8Array(layout.widths),
  };
  const filled = { scales: 0, offsets: 0, zeroPoints: 0, widths: 0 };
  const packed: Partial<Packed> = arrays;
  function add(piece: Packed): void {
    packed.globalScale ??= piece.globalScale;
    for (const key of ['scales', 'offsets', 'zeroPoints', 'widths'] as const) {
      arrays[key].set(piece[key] ?? [], filled[key]);
      filled[key] += piece[key]?.length ?? 0;
    }
  }
  return { packed, add };
}

/** `choices` has one scheme for each tensor, after any fallback. */
export async function* writeSafetensors(
  model: Model,
  choices: readonly Choice[],
  options: EncodeOptions,
): AsyncGenerator<Uint8Array> {
  const { onProgress } = options;
  const { engine, slots, header, rehearsed } = await layOut(model, choices, {
    ...options,
    onProgress: ({ fraction }) => onProgress?.({ fraction: fraction / 2, tensorsDone: 0, tensorCount: choices.length }),
  });
  const secondHalf = (progress: Progress) => onProgress?.({ ...progress, fraction: (1 + progress.fraction) / 2 });
  yield header;

  let parameters: ReturnType<typeof parameterCollector> | undefined;
  let written = 0;
  const pieces = encodeTensors(model, slots, rehearsed ? { ...options, onProgress: secondHalf } : options);
  for await (const { index, piece, last } of pieces) {
    const slot = slots[index] as Slot;
    const { form } = slot;
    parameters ??= form && parameterCollector(form);
    parameters?.add(piece);
    const parts = [piece.data];
    if (last && form) {
      for (const entry of form.entries.slice(1)) parts.push(packPart(engine, form, entry, parameters?.packed ?? {}));
    }
    for (const part of parts) {
      written += part.length;
      if (part.length > 0) yield part;
    }
    if (!last) continue;
    if (written !== bytesOfSlot(slot)) {
      const problem = `took ${written} bytes rather than ${bytesOfSlot(slot)}. Did the source change?`;
      throw new QuantscopeError('INTERNAL', `Tensor ${quoted(slot.name)} ${problem}`);
    }
    [parameters, written] = [undefined, 0];
  }
}
