// Writes safetensors as a stream, in the form that `serialize` gives one tensor.

import { Assembly } from '../../core/assembly.js';
import { loadModelsEngine, type ModelsEngine } from '../../core/engine/models-engine.js';
import { QuantscopeError } from '../../core/errors.js';
import { formatOf, storedType } from '../../core/format-table.js';
import { layoutOf } from '../../core/schemes.js';
import { isStorageKey, packPart, type StoredForm, storedForm, VERSION_METADATA } from '../../core/storage/entries.js';
import { type EntrySpec, encodeHeader } from '../../core/storage/header.js';
import { quoted } from '../limits.js';
import { PACKING_KEY } from '../readers/packed/index.js';
import { contentsOf } from '../tensors/contents.js';
import type { StoredTensor } from '../tensors/tensor.js';
import type { Progress } from '../types/analysis.js';
import type { Model } from '../types/model.js';
import { Arranger, arrange, type Pass } from './aligned.js';
import { ggufWriter } from './gguf.js';
import { encodeTensors } from './pieces.js';
import { encodeFile, inStreamingOrder } from './rounded.js';
import type { Choice, EncodeOptions, Writer } from './writer.js';

/** Transformers 4 refuses a file whose `format` is missing, or is none of these. */
const FRAMEWORKS: readonly unknown[] = ['pt', 'tf', 'flax', 'mlx'];

/** One tensor's place in the file. */
interface Slot extends Choice {
  entries: readonly (EntrySpec & { byteLength: number })[];
  metadata: readonly (readonly [string, string])[];
  /** Unless it is copied. */
  form?: StoredForm;
}

/** What only the values can tell about a tensor's entries. */
interface Settled {
  scheme: string;
  dataBytes: number;
}

function copiedSlot(engine: ModelsEngine, tensor: StoredTensor): Slot {
  const { name, dtype, shape, saved, entry } = tensor;
  const slot = { name, scheme: 'keep' };
  if (tensor.uncopyable) {
    throw new QuantscopeError('UNSUPPORTED', `Tensor ${quoted(name)} cannot be written. ${tensor.uncopyable}`);
  }
  if (saved) return { ...slot, entries: saved.parts, metadata: saved.metadata };
  if (entry) return { ...slot, entries: [entry], metadata: [] };
  const type = storedType(dtype);
  if (type?.format && type.family === 'gguf') {
    const { entries, metadata } = storedForm(engine, name, type.format, shape);
    return { ...slot, entries, metadata: [metadata] };
  }
  if (type?.family === 'gguf' || (tensor.unreadable && tensor.byteLength === 0)) {
    throw new QuantscopeError('UNSUPPORTED', `Tensor ${quoted(name)} is ${dtype}, which safetensors cannot hold`);
  }
  return { ...slot, entries: [tensor], metadata: [] };
}

/** Encodes, without keeping anything, the tensors whose entries depend on their values: the header must come first. */
async function settleByEncoding(
  model: Model,
  choices: readonly Choice[],
  options: EncodeOptions,
): Promise<Map<string, Settled>> {
  const settled = new Map<string, Settled>();
  if (choices.length === 0) return settled;
  let dataBytes = 0;
  for await (const { index, piece, scheme } of encodeTensors(model, choices, options)) {
    dataBytes += piece.data.length;
    if (scheme === undefined) continue;
    settled.set((choices[index] as Choice).name, { scheme, dataBytes });
    dataBytes = 0;
  }
  return settled;
}

async function layOut(model: Model, choices: readonly Choice[], options: EncodeOptions) {
  const { tensors, metadata: carried, packing, onnx } = contentsOf(model);
  if (onnx && options.calibrator) {
    const advice = "For safetensors, give it the model that convert(model, 'gguf') makes";
    throw new QuantscopeError('INVALID_ARGUMENT', `A calibration of an ONNX model is for ONNX output. ${advice}`);
  }
  const engine = await loadModelsEngine();
  const schemes = new Map(choices.map(({ name, scheme }) => [name, scheme]));
  const schemeOf = (name: string) => schemes.get(name) ?? 'keep';
  const dependent = tensors.filter(({ name, shape }) => !layoutOf(engine, schemeOf(name), shape).settled);
  const settled = await settleByEncoding(
    model,
    dependent.map(({ name }) => ({ name, scheme: schemeOf(name) })),
    options,
  );
  const slots = tensors
    // A packed weight's scales are already in its values, so they would be applied twice.
    .filter(({ scaleOf }) => scaleOf === undefined || schemeOf(scaleOf) === 'keep')
    .map((tensor): Slot => {
      const { name, shape } = tensor;
      const { scheme = schemeOf(name), dataBytes } = settled.get(name) ?? {};
      if (scheme === 'keep') return copiedSlot(engine, tensor);
      const form = storedForm(engine, name, scheme, shape, dataBytes);
      return { name, scheme, form, entries: form.entries, metadata: [form.metadata] };
    });
  const texts = [...carried].filter(
    (pair): pair is [string, string] => typeof pair[1] === 'string' && pair[0] !== PACKING_KEY,
  );
  // The source's config does not come along, and a weight that stays packed may not decode without it.
  if (packing && tensors.some(({ name, entry }) => entry && schemeOf(name) === 'keep')) {
    texts.push([PACKING_KEY, JSON.stringify(packing)]);
  }
  if (!FRAMEWORKS.includes(carried.get('format'))) texts.push(['format', 'pt']);
  const { entries, passes } = arrange(inStreamingOrder(slots, ({ name }) => name, options.calibrator));
  const header = encodeHeader(
    entries,
    [...texts.filter(([key]) => !isStorageKey(key)), VERSION_METADATA, ...slots.flatMap(({ metadata }) => metadata)],
    slots.flatMap((slot) => slot.entries),
  );
  return { engine, slots, passes, header, encodesTwice: settled.size > 0 };
}

const ONLY_OURS =
  'Only quantscope decodes the quantized tensors of this safetensors file: Transformers and other programs cannot run ' +
  'it. For llama.cpp, write GGUF. To try its values elsewhere, write the file again in bf16 or fp32.';

const needsQuantscope = ({ scheme, metadata }: Slot): boolean =>
  scheme === 'keep' ? metadata.length > 0 : formatOf(scheme)?.family !== 'cast';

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

async function* stream(model: Model, choices: readonly Choice[], options: EncodeOptions): AsyncGenerator<Uint8Array> {
  const { onProgress } = options;
  const { engine, slots, passes, header, encodesTwice } = await layOut(model, choices, {
    ...options,
    onProgress: ({ fraction }) => onProgress?.({ fraction: fraction / 2, tensorsDone: 0, tensorCount: choices.length }),
  });
  const report = ({ fraction, tensorsDone }: Progress) =>
    onProgress?.({
      fraction: encodesTwice ? (1 + fraction) / 2 : fraction,
      tensorsDone: Math.floor((tensorsDone * slots.length) / passes.length),
      tensorCount: slots.length,
    });
  if (slots.some(needsQuantscope)) options.onNotice?.(ONLY_OURS, true);
  yield header;

  // A tensor's parameters come along with its codes, but follow them in the file.
  let parameters: Assembly | undefined;
  let written = 0;
  const arranger = new Arranger();
  const pieces = encodeFile(
    model,
    passes.map(({ slot }) => slot),
    { ...options, onProgress: report },
  );
  for await (const { index, piece, last } of pieces) {
    const pass = passes[index] as Pass<Slot>;
    const { slot } = pass;
    const { form } = slot;
    parameters ??= form && new Assembly(form.layout);
    parameters?.add({ ...piece, data: new Uint8Array() });
    const parts = [piece.data];
    if (last && form) {
      for (const entry of form.entries.slice(1)) parts.push(packPart(engine, form, entry, parameters?.packed ?? {}));
    }
    for (const part of parts) {
      const start = written;
      written += part.length;
      yield* arranger.take(pass, start, part);
    }
    if (!last) continue;
    if (written !== bytesOfSlot(slot)) {
      const problem = `took ${written} bytes rather than ${bytesOfSlot(slot)}. Did the source change?`;
      throw new QuantscopeError('INTERNAL', `Tensor ${quoted(slot.name)} ${problem}`);
    }
    yield* arranger.finish(pass);
    [parameters, written] = [undefined, 0];
  }
}

export const safetensorsWriter: Writer = {
  title: 'safetensors',
  // GGUF's, and before its fp16 some rungs for rows of any length.
  ladder: ggufWriter.ladder.toSpliced(-1, 0, ...[3, 4, 6, 8].map((bits) => `int${bits}:flat=32,scale=f16`)),
  checkSource: () => [],
  stores: () => true,
  checkScheme() {},
  // The header names each tensor's scheme, so its length depends on them.
  sizing: (model) => ({
    footprint: (_, { bytes }) => bytes,
    fileBytes: (choices) => safetensorsSize(model, choices()),
  }),
  size: safetensorsSize,
  stream,
};
