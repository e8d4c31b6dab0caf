// What `write` has to tell that no error says.
import { sizeOf } from '../../core/arguments.js';
import { toQuantscopeError } from '../../core/errors.js';
import { formatOf } from '../../core/format-table.js';
import { quoted, someOf } from '../limits.js';
import { inTensor } from '../tensors/chunks.js';
import type { OpenContents } from '../tensors/contents.js';
import { holdsReals } from '../tensors/dtypes.js';
import type { StoredTensor } from '../tensors/tensor.js';
import { createWorkerPool, type ModelPool } from '../workers/model-pool.js';
import type { Choice, EncodeOptions } from './writer.js';

const MOST_NAMES = 12;

/** The quantized tensors that an importance matrix has no entry for. */
export function uncovered(choices: readonly Choice[], weights: ReadonlyMap<string, unknown>): string[] {
  const quantized = choices.filter(({ scheme }) => formatOf(scheme)?.family !== 'cast');
  const names = quantized.flatMap(({ name }) => (weights.has(name) ? [] : quoted(name)));
  if (weights.size === 0 || names.length === 0) return [];
  return [
    `The importance matrix does not cover ${names.length} of the ${quantized.length} quantized tensors: ` +
      `${someOf(names, MOST_NAMES)}.`,
  ];
}

async function holdsNonFinite(tensor: StoredTensor, pool: ModelPool): Promise<boolean> {
  try {
    for await (const _ of pool.run('checkFinite', (posted) => pool.portion(posted, tensor)));
    return false;
  } catch (error) {
    const { code } = toQuantscopeError(error);
    if (code === 'NON_FINITE') return true;
    // Values that cannot be decoded to f32, such as large doubles, are copied all the same.
    if (code === 'OVERFLOW' || code === 'INVALID_DATA' || code === 'UNSUPPORTED') return false;
    throw inTensor(tensor.name, error);
  }
}

/** The copied tensors that hold NaN or infinity. An encoder refuses those, but a mask may have good reason for them. */
export async function nonFinite(
  contents: OpenContents,
  choices: readonly Choice[],
  options: EncodeOptions,
): Promise<string[]> {
  const copied = contents.tensors.filter(
    (tensor, index) => choices[index]?.scheme === 'keep' && holdsReals(tensor) && !tensor.unreadable,
  );
  const values = copied.reduce((sum, { shape }) => sum + sizeOf(shape), 0);
  const pool = await createWorkerPool(contents, values, options);
  const [queue, found] = [copied.values(), new Set<StoredTensor>()];
  async function lane(): Promise<void> {
    for (const tensor of queue) if (await holdsNonFinite(tensor, pool)) found.add(tensor);
  }
  try {
    await Promise.all(Array.from({ length: pool.lanes }, lane));
  } finally {
    pool.release();
  }
  const names = copied.flatMap((tensor) => (found.has(tensor) ? quoted(tensor.name) : []));
  if (names.length === 0) return [];
  return [`NaN or infinity is copied into the file, from ${someOf(names, MOST_NAMES)}. The source may be damaged.`];
}
