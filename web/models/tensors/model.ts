// The Model that `open` gives.

import { sizeOf, toOptionsRecord } from '../../core/arguments.js';
import { bytesOf } from '../../core/engine/jobs.js';
import { QuantscopeError, wrongArgument } from '../../core/errors.js';
import { linkSignals, toSignal } from '../../core/signals.js';
import type { Tensor } from '../../core/types.js';
import { quoted, someOf } from '../limits.js';
import { keepCursors } from '../sources/cursors.js';
import { gather } from '../sources/read.js';
import type { Model } from '../types/model.js';
import { readArranged } from './byte-order.js';
import { inTensor, readValues } from './chunks.js';
import { type Contents, contentsOf, type OpenContents, openModels } from './contents.js';
import { isUncounted } from './dtypes.js';
import { readAsStored } from './read-quantized.js';
import { matrixOf, type Span, type StoredTensor } from './tensor.js';

function toRows(value: unknown, count: number): Span {
  const [start, end] = Array.isArray(value) && value.length === 2 ? value : [];
  if (!Number.isInteger(start) || !Number.isInteger(end)) throw wrongArgument('rows', '[start, end]', value);
  if (start < 0 || start > end || end > count) {
    throw new QuantscopeError('INVALID_ARGUMENT', `rows [${start}, ${end}] must rise, and lie within [0, ${count}]`);
  }
  return [start, end];
}

async function readTensor(tensor: StoredTensor, rows: unknown, signal: AbortSignal): Promise<Tensor> {
  const [rowCount, columns] = matrixOf(tensor.shape);
  const span = rows === undefined ? undefined : toRows(rows, rowCount);
  const shape = span ? [span[1] - span[0], columns] : [...tensor.shape];
  if (tensor.dtype !== 'C64') return { data: await readValues(tensor, { rows: span && [span], signal }), shape };
  // A complex number is stored as two floats.
  const data = new Float32Array(2 * sizeOf(shape));
  const range = [8 * (span?.[0] ?? 0) * columns, data.byteLength] as const;
  await gather(readArranged(tensor, [range], 2 ** 22, signal), bytesOf(data));
  return { data, shape: [...shape, 2] };
}

/** A packed weight's codes can be read as they are stored, unless their name is that of a weight. */
function asNamed(tensor: StoredTensor, name: string): StoredTensor {
  const isCodes = name !== tensor.name || (isUncounted(tensor) && !name.endsWith('.weight'));
  return (isCodes && tensor.entry) || tensor;
}

// The methods reach the sources only through `contentsOf`, so a closed model no longer keeps them alive.
// A view of another model passes that model's `closed`, and closes with it.
export function createModel(
  contents: Contents,
  origin: Pick<OpenContents, 'files' | 'beside'> & { closed?: AbortSignal },
): Model {
  const positions = new Map<string, number>();
  for (const [position, { name, entry }] of contents.tensors.entries())
    positions.set(name, position).set(entry?.name ?? name, position);
  const closing = new AbortController();
  const reads = new Set<AbortController>();
  keepCursors(contents.tensors, closing.signal);

  async function reading<T>(
    name: unknown,
    signal: unknown,
    read: (tensor: StoredTensor, signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const { tensors } = contentsOf(model);
    if (typeof name !== 'string') throw wrongArgument('name', "a tensor's name", name);
    const tensor = tensors[positions.get(name) ?? -1];
    if (!tensor) {
      const names = someOf(tensors.map((other) => quoted(other.name))) || 'none';
      throw new QuantscopeError('NOT_FOUND', `There is no tensor ${quoted(name)}. The model has ${names}`);
    }
    // Each read has a controller of its own, because Node warns of many listeners on one signal.
    const stopper = new AbortController();
    const link = linkSignals(stopper.signal, toSignal(signal));
    reads.add(stopper);
    try {
      return await read(asNamed(tensor, name), link.signal);
    } catch (error) {
      throw inTensor(name, error);
    } finally {
      reads.delete(stopper);
      link.release();
    }
  }

  const model: Model = {
    tensors: contents.tensors.map(({ name, shape, dtype, byteLength }) => ({
      name,
      shape: [...shape],
      dtype,
      byteLength,
    })),
    metadata: Object.fromEntries(contents.metadata),
    notices: [...contents.notices],
    async read(name, options) {
      const { rows, signal } = toOptionsRecord(options, ['rows', 'signal']);
      return reading(name, signal, (tensor, linked) => readTensor(tensor, rows, linked));
    },
    async readQuantized(name, options) {
      return reading(name, toOptionsRecord(options, ['signal']).signal, readAsStored);
    },
    close() {
      openModels.set(model, null);
      const reason = new QuantscopeError('DISPOSED', 'The model has been closed');
      for (const controller of [closing, ...reads]) controller.abort(reason);
    },
  };
  openModels.set(model, { ...contents, ...origin, closed: closing.signal });
  origin.closed?.addEventListener('abort', model.close, { signal: closing.signal });
  return model;
}
