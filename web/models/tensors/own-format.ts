// Reads back the quantized tensors that `serialize` and `write` save.

import { loadModelsEngine } from '../../core/engine/models-engine.js';
import { throwIfAborted } from '../../core/signals.js';
import { restore, savedTensors, storedForm, VERSION_METADATA } from '../../core/storage/entries.js';
import type { Header } from '../../core/storage/header.js';
import type { Quantized } from '../../core/types.js';
import { readBytes } from '../sources/read.js';
import type { Span, StoredTensor } from './tensor.js';

type Saved = NonNullable<StoredTensor['saved']>;

/** Replaces the entries of each saved tensor with one tensor. A cast is an ordinary entry, and stays one. */
export async function joinSaved(entries: StoredTensor[], header: Header, file: string): Promise<StoredTensor[]> {
  const engine = await loadModelsEngine();
  const byName = new Map(entries.map((entry) => [entry.name, entry]));
  // The header has the model's order. The bytes are in an order that aligns them.
  const joined = new Map(header.listed.map((name) => [name, byName.get(name) as StoredTensor]));
  for (const form of savedTensors(engine, header, file)) {
    const { name, shape, layout } = form;
    const parts = form.entries.map((entry) => byName.get(entry.name) as StoredTensor);
    const [codes, ...parameters] = parts as [StoredTensor, ...StoredTensor[]];
    if (codes.dtype !== 'U8') continue;
    for (const parameter of parameters) joined.delete(parameter.name);
    const metadata = [VERSION_METADATA, storedForm(engine, name, layout.scheme, shape).metadata];
    const byteLength = parts.reduce((sum, part) => sum + part.byteLength, 0);
    joined.set(name, {
      name,
      shape,
      dtype: layout.scheme,
      byteLength,
      data: codes.data,
      saved: { form, parts, metadata },
    });
  }
  return [...joined.values()];
}

export async function restoreSaved({ form, parts }: Saved, signal?: AbortSignal): Promise<Quantized> {
  const bytes = await Promise.all(parts.map(({ data }) => readBytes(data.location, data.offset, data.length, signal)));
  return restore(await loadModelsEngine(), form, bytes);
}

/** Holds the tensor as stored, and decodes it from its start: only decoding finds where a slab's bytes begin. */
export async function* readSaved(saved: Saved, spans: Span[], signal?: AbortSignal): AsyncGenerator<Float32Array> {
  if (spans.length === 0) return;
  const engine = await loadModelsEngine();
  const q = await restoreSaved(saved, signal);
  const begin = () => engine.call((wasm) => new wasm.SlabDecoder(q.scheme, q.shape, q));
  let decoder = begin();
  let slab: Float32Array = new Float32Array(0);
  let slabAt = 0;
  try {
    for (const [start, end] of spans) {
      if (start < slabAt) {
        const spent = decoder;
        [decoder, slab, slabAt] = [begin(), new Float32Array(0), 0];
        spent.delete();
      }
      for (;;) {
        throwIfAborted(signal);
        if (start < slabAt + slab.length) yield slab.subarray(Math.max(start - slabAt, 0), end - slabAt);
        if (end <= slabAt + slab.length) break;
        slabAt += slab.length;
        slab = engine.call(() => decoder.next());
      }
    }
  } finally {
    decoder.delete();
  }
}
