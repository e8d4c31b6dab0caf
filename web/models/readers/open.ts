// Opens one file or several as a model.
import { sizeOf, toOptionsRecord } from '../../core/arguments.js';
import { QuantscopeError, toQuantscopeError } from '../../core/errors.js';
import { throwIfAborted, toSignal } from '../../core/signals.js';
import { checkLimit, damaged, MAX_TENSORS, MAX_VALUES, quoted, someOf } from '../limits.js';
import { locate, locateBeside, pathOf } from '../sources/locate.js';
import type { Input } from '../sources/location.js';
import { fileSystem, listFolder } from '../sources/path.js';
import type { Contents } from '../tensors/contents.js';
import { createModel } from '../tensors/model.js';
import type { StoredTensor } from '../tensors/tensor.js';
import type { Model, OpenOptions, Source } from '../types/model.js';
import { readJson } from './encoding.js';
import { FOREIGN_EXTENSIONS } from './foreign.js';
import { unpackWeights } from './packed/index.js';
import { type Context, extensionOf, inBatches, type Reader } from './reader.js';
import { recognise, type Verdict } from './recognise.js';
import { checkLooseShards, openIndex } from './shards.js';
import { READERS, readerNamed, TEXT, titlesOf } from './table.js';

/** Whether a name is that of an index of shards that can be read, such as model.safetensors.index.json. */
const namesIndex = (name: string) =>
  !name.startsWith('.') && readerNamed(/^(.*)\.index\.json$/i.exec(name)?.[1] ?? '')?.indexed === true;

/** What is looked for in a folder. Later tests count only where no file passes an earlier one. */
const IN_FOLDER = [
  namesIndex,
  ...[...READERS.map(({ extensions }) => extensions), FOREIGN_EXTENSIONS].map(
    (extensions) => (name: string) => extensions.includes(extensionOf(name)),
  ),
];

async function expandFolder(source: unknown): Promise<unknown[]> {
  const folder = pathOf(source);
  const paths = folder && (await listFolder(folder));
  if (!paths) return [source];
  const { basename } = fileSystem();
  const visible = paths.filter((path) => !basename(path).startsWith('.'));
  for (const isWanted of IN_FOLDER) {
    const wanted = visible.filter((path) => isWanted(basename(path)));
    if (wanted.length > 0) return wanted;
  }
  const titles = titlesOf(READERS.filter((reader) => reader !== TEXT));
  throw new QuantscopeError('NOT_FOUND', `The folder ${folder} holds no ${titles} file`);
}

const isReader = (verdict: Verdict): verdict is Reader => verdict !== 'index' && !(verdict instanceof QuantscopeError);

/** The caller's files, and which of them have been used. */
class Files implements Context {
  readonly signal?: AbortSignal;
  readonly unused: Map<Input, Verdict>;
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

  spares(): [Input, Reader][] {
    return [...this.unused].filter((pair): pair is [Input, Reader] => isReader(pair[1]));
  }

  readerOf(input: Input): Reader {
    const verdict = recognise(input);
    if (isReader(verdict)) return verdict;
    throw verdict === 'index' ? damaged(input.location.name, 'this is an index, where a shard belongs') : verdict;
  }

  async find(near: Input, name: string): Promise<Input | undefined> {
    const wanted = name.slice(name.lastIndexOf('/') + 1).normalize();
    const given = [...this.unused.keys()].find(({ location }) => location.name.normalize() === wanted);
    const input = given ?? (await locateBeside(near, name, this.signal));
    return input && this.take(input);
  }

  /** A model need not have one, and many servers answer for a missing file with a refusal or a web page. */
  async readConfig(name: string): Promise<unknown> {
    try {
      const config = await this.find(this.used[0] as Input, name);
      return config && (await readJson(config, this.signal));
    } catch (error) {
      throwIfAborted(this.signal);
      this.notices.push(`Could not use ${name}. ${toQuantscopeError(error).message}.`);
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
  const metadata: Contents['metadata'] = new Map();
  for (const [key, value] of parts.flatMap((part) => [...part.metadata]))
    if (!metadata.has(key)) metadata.set(key, value);
  return {
    tensors: [...tensors.values()],
    metadata,
    notices: parts.flatMap((part) => part.notices),
    // Two GGUF models, such as one and its vision projector, are not one GGUF model.
    gguf: parts.length === 1 ? parts[0]?.gguf : undefined,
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
function isExtra({ location: { name }, nameless }: Input, verdict: Verdict): boolean {
  if ((isReader(verdict) && !verdict.ambiguous) || nameless) return false;
  // macOS keeps a file's attributes in another, whose name starts with "._".
  return name.startsWith('._') || !readerNamed(name);
}

async function openParts(files: Files): Promise<Contents[]> {
  const hasModel = files.spares().some(([, { holdsModels }]) => holdsModels);
  const indexes: Input[] = [];
  for (const [input, verdict] of files.unused) {
    const { name } = input.location;
    if (verdict === 'index' && !(hasModel && /\.bin\.index/.test(name))) indexes.push(input);
    // An index that cannot be recognised is the fault, rather than what its shards look like without it.
    if (verdict instanceof QuantscopeError && namesIndex(name)) throw verdict;
  }
  const parts: Contents[] = [];
  for (const index of indexes) parts.push(...(await openIndex(files.take(index), files)));
  const loose = files.spares().flatMap(([input, { indexed }]) => (indexed ? input : []));
  const notices = indexes.length > 0 ? [] : checkLooseShards(loose);
  for (const [input, verdict] of files.unused) {
    if (indexes.length > 0 || verdict === 'index' || (hasModel && isExtra(input, verdict))) continue;
    if (verdict instanceof QuantscopeError) throw verdict;
    parts.push(await verdict.open(files.take(input), files));
  }
  parts[0]?.notices.push(...notices);
  return parts;
}

async function openModel(source: unknown, signal?: AbortSignal): Promise<Model> {
  const sources = (await inBatches(Array.isArray(source) ? source : [source], expandFolder)).flat();
  if (sources.length === 0) throw new QuantscopeError('INVALID_ARGUMENT', 'The list of files to open is empty');
  const files = new Files(await inBatches(sources, (each) => locate(each, signal)), signal);
  const contents = await unpackWeights(merge(await openParts(files)), (name) => files.readConfig(name), signal);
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
