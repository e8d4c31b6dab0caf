// Turns a DataSource into values, on the service's side.
import { sizeOf, toTensor } from '../../core/arguments.js';
import { disturb, drawValues, lessonValues } from '../../core/chart-data/generator.js';
import { loadToolsEngine, type ToolsEngine } from '../../core/engine/tools-engine.js';
import { QuantscopeError } from '../../core/errors.js';
import type { Tensor } from '../../core/types.js';
import type { Model, Source, TensorInfo } from '../../models/types/model.js';
import type { Catalog, DataSource, KeyedSource } from './protocol.js';
import { convolutionMatrix, isConverted } from './sources.js';

/** A tensor of up to this many values is read once and kept. A larger one is read again for each pass. */
const MOST_KEPT = 2 ** 27;
const STREAMED_VALUES = 2 ** 22;
/** The most values of a tensor that is opened without being asked for by name. */
const MOST_UNASKED = 2 ** 22;

export interface Loaded {
  key: string;
  shape: readonly number[];
  info?: TensorInfo;
  catalog?: Catalog;
  /** One pass over the values, in order. */
  pieces(signal: AbortSignal): Iterable<Float32Array> | AsyncIterable<Float32Array>;
}

type Origin = { key: string; model?: Model; base?: Float32Array };
type Stored = Extract<DataSource, { kind: 'text' | 'example' | 'url' | 'files' }>;

const held = ({ data, shape }: Tensor) => ({ shape, pieces: () => [data] });

/** What `open` takes for this source. */
export function toModelSource(source: Stored): Source | Source[] {
  if (source.kind === 'text') return { text: source.text };
  if (source.kind !== 'files') return source.url;
  // `open` knows a folder by this property, which a dropped file lacks.
  const place = (file: File, value?: string) =>
    value ? Object.defineProperty(file, 'webkitRelativePath', { value, configurable: true }) : file;
  return source.files.map((file, index) => place(file, source.paths?.[index]));
}

async function openModel(source: Stored, signal: AbortSignal): Promise<Model> {
  const { open } = await import('../../models/readers/open.js');
  const model = await open(toModelSource(source), { signal });
  if (!isConverted(source)) return model;
  const { convert } = await import('../../models/convert/index.js');
  const { contentsOf } = await import('../../models/tensors/contents.js');
  try {
    const view = await convert(model, 'gguf', { signal });
    // A packed weight converts to floats, but a view must still say that it has been quantized.
    const stored = contentsOf(view).tensors;
    const tensors = view.tensors.map((info, index) => ({ ...info, dtype: stored[index]?.quantizedAs ?? info.dtype }));
    // Closing the original closes its conversion too.
    return { ...view, tensors, close: model.close };
  } catch (error) {
    model.close();
    throw error;
  }
}

async function readTensor(model: Model, info: TensorInfo, signal: AbortSignal): Promise<Omit<Loaded, 'key'>> {
  const size = sizeOf(info.shape);
  if (size <= MOST_KEPT) return { info, ...held(await model.read(info.name, { signal })) };
  const columns = info.shape.at(-1) ?? 1;
  const step = Math.ceil(STREAMED_VALUES / columns);
  return {
    info,
    shape: info.shape,
    async *pieces(signal) {
      for (let row = 0; row < size / columns; row += step) {
        yield (await model.read(info.name, { rows: [row, Math.min(row + step, size / columns)], signal })).data;
      }
    },
  };
}

/** The tensor of that name, or else the first that can be decoded, preferring a matrix that is quick to show. */
async function pickTensor(model: Model, name: string | undefined, signal: AbortSignal) {
  if (name !== undefined) {
    const info = model.tensors.find((tensor) => tensor.name === name);
    if (!info) throw new QuantscopeError('NOT_FOUND', `There is no tensor ${JSON.stringify(name)} in this file`);
    return readTensor(model, info, signal);
  }
  const quick = model.tensors.filter(
    ({ shape }) => shape.filter((dim) => dim > 2).length === 2 && sizeOf(shape) <= MOST_UNASKED,
  );
  let refusal = new QuantscopeError('NOT_FOUND', 'There are no tensors in this file');
  for (const info of [...quick, ...model.tensors]) {
    try {
      return await readTensor(model, info, signal);
    } catch (error) {
      if (!(error instanceof QuantscopeError) || error.code !== 'UNSUPPORTED') throw error;
      refusal = error;
    }
  }
  throw refusal;
}

/** Holds the last tensor that was asked for, and its open file. A load that fails keeps both. */
export class Loader {
  #origin?: Origin;
  #loaded?: Loaded;

  async load({ source, origin: originKey, key, matrix }: KeyedSource, signal: AbortSignal): Promise<Loaded> {
    const engine = await loadToolsEngine();
    if (this.#loaded?.key === key) return this.#loaded;
    const origin = this.#origin?.key === originKey ? this.#origin : { key: originKey };
    try {
      const tensor = await this.#read(engine, source, origin, signal);
      const shape = (matrix && tensor.info && convolutionMatrix(tensor.shape)) || tensor.shape;
      this.#loaded = { key, ...tensor, shape };
    } catch (error) {
      if (origin !== this.#origin) origin.model?.close();
      throw error;
    }
    if (origin !== this.#origin) this.#origin?.model?.close();
    this.#origin = origin;
    return this.#loaded;
  }

  async #read(
    engine: ToolsEngine,
    source: DataSource,
    origin: Origin,
    signal: AbortSignal,
  ): Promise<Omit<Loaded, 'key'>> {
    if (source.kind === 'lesson') return held(toTensor(lessonValues(engine, source.outlier)));
    if (source.kind === 'values') return held(toTensor(source.values, 'data'));
    if (source.kind === 'generator') {
      const { distribution, rows, columns, seed } = source;
      origin.base ??= drawValues(engine, distribution, rows * columns, seed);
      return held({ data: disturb(engine, origin.base, source), shape: [rows, columns] });
    }
    origin.model ??= await openModel(source, signal);
    const { tensors, notices: own } = origin.model;
    const notices = source.kind === 'files' && source.note ? [source.note, ...own] : own;
    return { ...(await pickTensor(origin.model, source.tensor, signal)), catalog: { tensors, notices } };
  }

  close(): void {
    this.#origin?.model?.close();
    this.#origin = this.#loaded = undefined;
  }
}

/** All the values of a source that is not read from a file. */
export async function madeUpValues(source: KeyedSource): Promise<Float32Array> {
  const { signal } = new AbortController();
  const [values] = (await new Loader().load(source, signal)).pieces(signal) as Float32Array[];
  return values as Float32Array;
}
