// Opens one file or several as a model.
import { sizeOf, toOptionsRecord } from '../../core/arguments.js';
import { QuantscopeError, toQuantscopeError } from '../../core/errors.js';
import { throwIfAborted, toSignal } from '../../core/signals.js';
import { checkLimit, damaged, MAX_TENSORS, MAX_VALUES, quoted, someOf } from '../limits.js';
import { type Input, locate, locateBeside, pathOf } from '../sources/locate.js';
import { fileSystem, listFolder } from '../sources/path.js';
import { createModel } from '../tensors/model.js';
import type { Contents, StoredTensor } from '../tensors/tensor.js';
import type { Model, OpenOptions, Source } from '../types/model.js';
import { readJson } from './encoding.js';
import { attachScales } from './packed/fp8.js';
import { type Context, inBatches } from './reader.js';
import { BINARY_NAME, type Kind, READERS, recognise } from './recognise.js';
import { checkLooseShards, openIndex } from './shards.js';

/** What is looked for in a folder. Later patterns count only where no file fits an earlier one. */
const IN_FOLDER = [
  /\.safetensors\.index\.json$/i,
  /\.safetensors$/i,
  /\.gguf$/i,
  /\.np[yz]$/i,
  /\.[ct]sv$/i,
  /\.(bin|pth?|ckpt|onnx|h5)$/i,
];

async function expandFolder(source: unknown): Promise<unknown[]> {
  const folder = pathOf(source);
  const paths = folder && (await listFolder(folder));
  if (!paths) return [source];
  const visible = paths.filter((path) => !fileSystem().basename(path).startsWith('.'));
  const pattern = IN_FOLDER.find((wanted) => visible.some((path) => wanted.test(path)));
  if (!pattern) throw new QuantscopeError('NOT_FOUND', `The folder ${folder} holds no safetensors, GGUF or NumPy file`);
  return visible.filter((path) => pattern.test(path));
}

/** The caller's files, and which of them have been used. */
class Files implements Context {
  readonly signal?: AbortSignal;
  readonly unused: Map<Input, Kind | QuantscopeError>;
  readonly used: Input[] = [];
  readonly notices: string[] = [];

  constructor(inputs: Input[], signal?: AbortSignal) {
    this.unused = new Map(inputs.map((input) => [input, recognise(input)]));
    this.signal = signal;
  }

  take(input: Input): Input {
    this.unused.delete(input);
    this.used.push(input);
    return input;
  }

  ofKind(...kinds: Kind[]): Input[] {
    return [...this.unused].filter(([, kind]) => kinds.includes(kind as Kind)).map(([input]) => input);
  }

  async find(near: Input, name: string): Promise<Input | undefined> {
    const wanted = name.slice(name.lastIndexOf('/') + 1).normalize();
    const given = [...this.unused.keys()].find(({ location }) => location.name.normalize() === wanted);
    const input = given ?? (await locateBeside(near, name, this.signal));
    return input && this.take(input);
  }

  /** A model need not have one, and many servers answer for a missing file with a refusal or a web page. */
  async readConfig(): Promise<unknown> {
    try {
      const config = await this.find(this.used[0] as Input, 'config.json');
      return config && (await readJson(config, this.signal));
    } catch (error) {
      throwIfAborted(this.signal);
      this.notices.push(
        `Took FP8 blocks to be 128×128, for want of a config.json. ${toQuantscopeError(error).message}.`,
      );
      return undefined;
    }
  }
}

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
  const [first] = parts as [Contents];
  // Two GGUF models, such as one and its vision projector, are not one GGUF model.
  const alike = parts.every(({ container }) => container === first.container) && !(first.gguf && parts.length > 1);
  const metadata: Contents['metadata'] = new Map();
  for (const [key, value] of parts.flatMap((part) => [...part.metadata]))
    if (!metadata.has(key)) metadata.set(key, value);
  return {
    container: alike ? first.container : 'mixed',
    tensors: [...tensors.values()],
    metadata,
    notices: parts.flatMap((part) => part.notices),
    gguf: alike ? first.gguf : undefined,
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

/** Whether a file that comes with a model merely lies in its folder, as a README, a tokenizer or a pickled copy does. */
function isExtra({ location: { name }, nameless }: Input, kind: Kind | QuantscopeError): boolean {
  if (kind === 'safetensors' || kind === 'gguf' || kind === 'npy' || nameless) return false;
  // macOS keeps a file's attributes in another, whose name starts with "._".
  return name.startsWith('._') || !(BINARY_NAME.test(name) || /\.[ct]sv$/i.test(name));
}

async function openParts(files: Files): Promise<Contents[]> {
  const hasModel = files.ofKind('safetensors', 'gguf').length > 0;
  const indexes = files.ofKind('index').filter(({ location }) => !hasModel || !/\.bin\.index/.test(location.name));
  // An index that cannot be recognised is the fault, rather than what its shards look like without it.
  for (const [{ location }, kind] of files.unused) {
    if (kind instanceof QuantscopeError && /^[^.].*\.safetensors\.index\.json$/i.test(location.name)) throw kind;
  }
  const parts: Contents[] = [];
  for (const index of indexes) parts.push(...(await openIndex(files.take(index), files)));
  const notices = indexes.length > 0 ? [] : checkLooseShards(files.ofKind('safetensors'));
  for (const [input, kind] of files.unused) {
    if (indexes.length > 0 || kind === 'index' || (hasModel && isExtra(input, kind))) continue;
    if (kind instanceof QuantscopeError) throw kind;
    parts.push(await READERS[kind].open(files.take(input), files));
  }
  parts[0]?.notices.push(...notices);
  return parts;
}

async function openModel(source: unknown, signal?: AbortSignal): Promise<Model> {
  const sources = (await inBatches(Array.isArray(source) ? source : [source], expandFolder)).flat();
  if (sources.length === 0) throw new QuantscopeError('INVALID_ARGUMENT', 'The list of files to open is empty');
  const files = new Files(await inBatches(sources, (each) => locate(each, signal)), signal);
  const contents = await attachScales(merge(await openParts(files)), () => files.readConfig());
  const skipped = [...files.unused.keys()]
    .map(({ location }) => location.name)
    .filter((name) => name !== 'config.json');
  const notices = [
    ...files.used.flatMap(({ notice }) => notice ?? []),
    ...files.notices,
    ...(skipped.length > 0 ? [`Skipped files that are not part of the model: ${someOf(skipped)}.`] : []),
    ...contents.notices,
    ...explainUnreadable(contents.tensors),
  ];
  throwIfAborted(signal);
  return createModel(
    { ...contents, notices },
    [...files.used, ...files.unused.keys()].map(({ location }) => location),
  );
}

/** Reads the headers of safetensors, GGUF, NumPy or text files. A tensor's values are read only when asked for. */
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
