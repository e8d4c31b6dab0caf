// Reads what llama-imatrix writes: for each tensor, the mean square of each input column over a calibration text.
import { sizeOf, toOptionsRecord } from '../../core/arguments.js';
import { toSignal } from '../../core/signals.js';
import { checkLimit, damaged, quoted } from '../limits.js';
import { findImportance } from '../readers/folder/files.js';
import { looksLikeDat, MAX_NAME_BYTES } from '../readers/foreign.js';
import { open } from '../readers/open.js';
import { locate } from '../sources/locate.js';
import type { Location } from '../sources/location.js';
import { readBytes } from '../sources/read.js';
import type { ImportanceMatrix } from '../types/analysis.js';
import type { OpenOptions, Source } from '../types/model.js';
import { type Origin, origins } from './origin.js';

const MAX_DAT_BYTES = 2 ** 31;
const NOT_AN_IMATRIX = 'not an importance matrix. Make one with: llama-imatrix -m MODEL.gguf -f TEXT -o imatrix.gguf';

type Weights = Map<string, Float32Array>;
type Read = { weights: Weights } & Pick<Origin, 'dataset' | 'chunks'>;

/**
 * Turns sums, in one run for each count, into means. An expert that the text never reached has no counts: it takes
 * the mean of the others, since its columns are not unimportant. A tensor with no data at all is left out.
 */
function addMeans(into: Weights, file: string, name: string, sums: Float32Array, counts: ArrayLike<number>): void {
  const refuse = (problem: string) => damaged(file, `the entry for ${quoted(name)} ${problem}`);
  const isValid = (value: number) => value >= 0 && Number.isFinite(value);
  if (into.has(name)) throw refuse('comes twice');
  if (sums.length % counts.length !== 0) throw refuse(`has ${sums.length} sums for ${counts.length} counts`);
  if (!Array.from(counts).every(isValid)) throw refuse('has a count that is negative or not finite');
  const bad = sums.findIndex((sum) => !isValid(sum));
  if (bad >= 0) throw refuse(`has ${sums[bad]} at index ${bad}, where a sum of squares belongs`);

  const columns = sums.length / counts.length;
  const runs = Array.from(counts, (count, run) => ({
    count,
    values: sums.subarray(run * columns, (run + 1) * columns),
  }));
  const seen = new Set(runs.filter(({ count, values }) => count > 0 && values.some((sum) => sum > 0)));
  if (seen.size === 0) return;
  const average = new Float32Array(columns);
  for (const { count, values } of seen) {
    for (let i = 0; i < columns; i++) {
      values[i] = (values[i] as number) / count;
      average[i] = (average[i] as number) + (values[i] as number) / seen.size;
    }
  }
  for (const run of runs) if (!seen.has(run)) run.values.set(average);
  into.set(name, sums);
}

/** Tensors NAME.in_sum2, shaped [experts, columns], and NAME.counts, shaped [experts, 1]. */
async function fromGguf(source: Source, file: string, signal?: AbortSignal): Promise<Read> {
  const model = await open(source, { signal });
  try {
    const sizes = new Map(model.tensors.map(({ name, shape }) => [name, sizeOf(shape)]));
    const names = new Set([...sizes.keys()].flatMap((name) => /^(.+)\.(?:in_sum2|counts)$/.exec(name)?.[1] ?? []));
    if (names.size === 0) throw damaged(file, `a GGUF file, but ${NOT_AN_IMATRIX}`);
    const weights: Weights = new Map();
    for (const name of names) {
      const read = async (part: string) => {
        if (!sizes.get(`${name}.${part}`)) throw damaged(file, `the entry for ${quoted(name)} has no ${part}`);
        return (await model.read(`${name}.${part}`, { signal })).data;
      };
      addMeans(weights, file, name, await read('in_sum2'), await read('counts'));
    }
    const { 'imatrix.datasets': datasets, 'imatrix.chunk_count': chunks } = model.metadata;
    return { weights, dataset: Array.isArray(datasets) ? String(datasets[0] ?? '') : '', chunks: Number(chunks) };
  } finally {
    model.close();
  }
}

/**
 * 32-bit fields: the number of entries; for each, a name's length, the name, the calls, the number of sums, the sums.
 * All but the oldest files end with the number of chunks, and the length and the name of the text.
 */
async function fromDat(location: Location, signal?: AbortSignal): Promise<Read> {
  const file = location.name;
  checkLimit(file, location.size, MAX_DAT_BYTES, 'bytes');
  const bytes = await readBytes(location, 0, location.size, signal);
  const view = new DataView(bytes.buffer);
  let position = 0;
  function take(length: number): number {
    if (position + length > bytes.length) {
      throw damaged(file, `truncated: it should reach byte ${position + length}, but has ${bytes.length}`);
    }
    position += length;
    return position - length;
  }
  const count = () => view.getUint32(take(4), true);

  const weights: Weights = new Map();
  for (let left = count(); left > 0; left--) {
    const name = new TextDecoder().decode(bytes.subarray(take(count()), position));
    const calls = count();
    const sums = new Float32Array(bytes.buffer.slice(take(4 * count()), position));
    // The file does not say where one expert ends; llama-imatrix has already filled in any that it missed.
    addMeans(weights, file, name, sums, [Math.max(calls, 1)]);
  }
  if (position + 8 > bytes.length) return { weights };
  const [chunks, nameBytes] = [count(), Math.min(count(), MAX_NAME_BYTES)];
  return { weights, chunks, dataset: new TextDecoder().decode(bytes.subarray(position, position + nameBytes)) };
}

/** The `importance` for `analyze` and `write`, from a llama-imatrix file in GGUF or the older .dat form. */
export async function readImportance(source: Source, options?: OpenOptions): Promise<ImportanceMatrix> {
  const signal = toSignal(toOptionsRecord(options, ['signal']).signal);
  const file = await findImportance(source, signal);
  const { location, head, nameless } = await locate(file, signal);
  const isGguf = String.fromCharCode(...head.subarray(0, 4)) === 'GGUF';
  if (!isGguf && !looksLikeDat(head)) throw damaged(location.name, NOT_AN_IMATRIX);
  const { weights, ...text } = await (isGguf ? fromGguf(file, location.name, signal) : fromDat(location, signal));
  if (weights.size === 0)
    throw damaged(location.name, 'the importance matrix holds no data. Make it from a longer text');
  origins.set(weights, { ...text, file: nameless ? undefined : location.name });
  const found = { name: location.name, ...(location.kind === 'path' && { path: location.path }) };
  // Not enumerable, so that the result still equals a Map of the same weights.
  return Object.defineProperty(weights, 'file', { value: found });
}
