// Reads back the quantized tensors that `serialize` and `write` save.

import { sizeOf } from '../../core/arguments.js';
import type { Handle } from '../../core/engine/engine.js';
import { loadModelsEngine, type ModelsEngine } from '../../core/engine/models-engine.js';
import { throwIfAborted } from '../../core/signals.js';
import { restore, savedTensors, storedForm, VERSION_METADATA } from '../../core/storage/entries.js';
import type { Header } from '../../core/storage/header.js';
import type { Quantized } from '../../core/types.js';
import { withCursor } from '../sources/cursors.js';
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

/** Deletes the decoder of a model that was dropped without being closed. */
const abandoned = new FinalizationRegistry<Handle>((decoder) => decoder.delete());

/** Decodes a tensor from its start, a slab at a time: only decoding finds where a slab's bytes begin. */
class Slabs {
  values: Float32Array = new Float32Array(0);
  /** The position of the first of `values`. */
  at = 0;
  private decoder?: Handle & { next(): Float32Array };
  private readonly engine: ModelsEngine;
  private readonly q: Quantized;

  constructor(engine: ModelsEngine, q: Quantized) {
    this.engine = engine;
    this.q = q;
  }

  advance(): void {
    const { engine, q } = this;
    this.at += this.values.length;
    this.values = engine.call((wasm) => {
      if (!this.decoder) {
        this.decoder = new wasm.SlabDecoder(q.scheme, q.shape, q);
        abandoned.register(this, this.decoder, this);
      }
      return this.decoder.next();
    });
  }

  /** Also goes back to the start. */
  release(): void {
    abandoned.unregister(this);
    this.decoder?.delete();
    [this.decoder, this.values, this.at] = [undefined, new Float32Array(0), 0];
  }
}

/** Holds the tensor as stored, until a read reaches its end or its cursor is released. */
export async function* readSaved(saved: Saved, spans: Span[], signal?: AbortSignal): AsyncGenerator<Float32Array> {
  if (spans.length === 0) return;
  const begin = async () => new Slabs(await loadModelsEngine(), await restoreSaved(saved, signal));
  yield* withCursor((saved.parts[0] as StoredTensor).data.location, saved, begin, function* (slabs) {
    for (const [start, end] of spans) {
      if (start < slabs.at) slabs.release();
      for (; ; slabs.advance()) {
        throwIfAborted(signal);
        const { values, at } = slabs;
        if (start < at + values.length) yield values.subarray(Math.max(start - at, 0), end - at);
        if (end <= at + values.length) break;
      }
    }
    return (spans.at(-1) as Span)[1] < sizeOf(saved.form.shape);
  });
}
