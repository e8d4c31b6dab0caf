// Opens one file or several as a model.
import { sizeOf, toOptionsRecord } from '../../core/arguments.js';
import { QuantscopeError, toQuantscopeError } from '../../core/errors.js';
import { throwIfAborted, toSignal } from '../../core/signals.js';
import { buffersIn } from '../architectures/keep.js';
import { checkLimit, damaged, MAX_TENSORS, MAX_VALUES, quoted, someOf } from '../limits.js';
import type { Contents, OpenContents } from '../tensors/contents.js';
import { createModel } from '../tensors/model.js';
import type { StoredTensor } from '../tensors/tensor.js';
import type { Model, OpenOptions, Source } from '../types/model.js';
import { gatherFiles } from './folder/files.js';
import { unmergedAdapter } from './folder/names.js';
import { openParts } from './folder/parts.js';
import { unpackWeights } from './packed/index.js';

function merge(parts: readonly Contents[]): Contents {
  const tensors = new Map<string, StoredTensor>();
  for (const tensor of parts.flatMap((part) => part.tensors)) {
    const [file, other] = [tensor, tensors.get(tensor.name)].map((each) => each?.data.location.name);
    if (other !== undefined) {
      const place = other === file ? 'occurs twice' : `is also in ${other}. Open one model at a time`;
      throw damaged(file as string, `tensor ${quoted(tensor.name)} ${place}`);
    }
    // An axis of 0 lets the others claim any size without taking a byte.
    if (!(sizeOf(tensor.shape.map((size) => size || 1)) <= MAX_VALUES)) {
      throw damaged(
        file as string,
        `tensor ${quoted(tensor.name)} has the impossible shape [${tensor.shape.join(', ')}]`,
      );
    }
    tensors.set(tensor.name, tensor);
  }
  checkLimit('The model', tensors.size, MAX_TENSORS, 'tensors');
  const metadata: Contents['metadata'] = new Map();
  for (const [key, value] of parts.flatMap((part) => [...part.metadata]))
    if (!metadata.has(key)) metadata.set(key, value);
  return {
    tensors: [...tensors.values()],
    metadata,
    notices: parts.flatMap((part) => part.notices),
    warnings: parts.flatMap((part) => part.warnings ?? []),
    ...(parts.length > 1 &&
      parts.some(({ gguf }) => gguf) && {
        joins: parts.flatMap(({ tensors }) => tensors[0]?.data.location.name ?? []),
      }),
    // Two GGUF models, such as one and its vision projector, are not one GGUF model.
    gguf: parts.length === 1 ? parts[0]?.gguf : undefined,
    onnx: parts.length === 1 ? parts[0]?.onnx : undefined,
    roundsActivations: parts.find((part) => part.roundsActivations)?.roundsActivations,
  };
}

function explainUnreadable(tensors: readonly StoredTensor[]): string[] {
  const byReason = new Map<string, string[]>();
  for (const { name, unreadable } of tensors) {
    if (!unreadable) continue;
    if (!byReason.has(unreadable)) byReason.set(unreadable, []);
    byReason.get(unreadable)?.push(quoted(name));
  }
  return [...byReason].map(([reason, names]) => `${someOf(names, 3)} cannot be decoded. ${reason}`);
}

/** A few position ids change no figure, and are not worth a word. */
const NOTED_SHARE = 0.001;

function explainBuffers(contents: Contents): string[] {
  const valuesIn = (tensors: readonly StoredTensor[]) => tensors.reduce((sum, { shape }) => sum + sizeOf(shape), 0);
  const buffers = [...buffersIn(contents)].sort((a, b) => b.byteLength - a.byteLength);
  const values = valuesIn(buffers);
  if (values <= NOTED_SHARE * valuesIn(contents.tensors)) return [];
  const bytes = buffers.reduce((sum, { byteLength }) => sum + byteLength, 0);
  const names = someOf(
    buffers.map(({ name }) => quoted(name)),
    2,
  );
  return [
    `Buffers such as masks are not weights, and are kept as stored: ${names}. Errors leave them out, but counts, sizes ` +
      `and bits per value include their ${values.toLocaleString('en')} values in ${bytes.toLocaleString('en')} bytes.`,
  ];
}

async function openModel(source: unknown, signal?: AbortSignal): Promise<Model> {
  const sources = Array.isArray(source) ? source : [source];
  if (sources.length === 0) throw new QuantscopeError('INVALID_ARGUMENT', 'The list of files to open is empty');
  const files = await gatherFiles(sources, signal);
  const parts = await openParts(files);
  const merged = merge(parts);
  // llama.cpp applies a weight's `.scale` itself, so in GGUF that is no packing. In ONNX the graph says what is one.
  const isSettled = merged.gguf || parts.some(({ onnx }) => onnx);
  const contents = isSettled ? merged : await unpackWeights(merged, (name) => files.readConfig(name), signal);
  const notices = [
    ...files.notices(),
    ...contents.notices,
    ...explainUnreadable(contents.tensors),
    ...explainBuffers(contents),
  ];
  throwIfAborted(signal);
  const { adapter } = files;
  const warnings = [...(contents.warnings ?? []), ...(adapter ? [`${unmergedAdapter(adapter)}.`] : [])];
  const beside: OpenContents['beside'] = (name, its) => files.beside(name, its, contents.onnx !== undefined);
  return createModel(
    { ...contents, notices, warnings, adapter },
    { files: files.all().map(({ location }) => location), beside },
  );
}

/** Reads the headers of safetensors, GGUF, PyTorch, ONNX, NumPy or text files. A tensor's values are read only when asked for. */
export async function open(source: Source | Iterable<Source>, options?: OpenOptions): Promise<Model> {
  try {
    const signal = toSignal(toOptionsRecord(options, ['signal']).signal);
    throwIfAborted(signal);
    const isList =
      typeof source === 'object' && source !== null && Symbol.iterator in source && !ArrayBuffer.isView(source);
    return await openModel(isList ? [...source] : source, signal);
  } catch (error) {
    throw toQuantscopeError(error);
  }
}
