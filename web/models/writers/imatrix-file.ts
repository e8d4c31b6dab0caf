// An importance matrix as the GGUF file that llama-imatrix writes. importance/imatrix.ts reads it.
import { bytesOf } from '../../core/engine/jobs.js';
import { entryParts, lengthOf, MAGIC, text, u64, words } from './gguf-values.js';
import { padded } from './writer.js';

const ALIGNMENT = 32;
const [F32_TYPE, STRING_TYPE, ARRAY_TYPE] = [0, 8, 9];

/** What the means were taken over. */
interface Run {
  tokens: number;
  chunks: number;
  context: number;
  dataset: string;
}

export function imatrixFile(importance: ReadonlyMap<string, Float32Array>, run: Run): Uint8Array<ArrayBuffer> {
  const tensors = [...importance].flatMap(([name, means]): [string, Float32Array][] => [
    [`${name}.in_sum2`, means.map((mean) => mean * run.tokens)],
    [`${name}.counts`, Float32Array.of(run.tokens)],
  ]);
  const entries = new Map<string, string | number>([
    ['general.type', 'imatrix'],
    ['imatrix.chunk_count', run.chunks],
    ['imatrix.chunk_size', run.context],
  ]);
  const header = [
    words(MAGIC, 3, ...u64(tensors.length), ...u64(entries.size + 1)),
    ...entryParts(entries),
    ...[...text('imatrix.datasets'), words(ARRAY_TYPE, STRING_TYPE, ...u64(1)), ...text(run.dataset)],
  ];
  const offsets = [0];
  for (const [name, values] of tensors) {
    const offset = offsets.at(-1) as number;
    header.push(...text(name), words(1, ...u64(values.length), F32_TYPE, ...u64(offset)));
    offsets.push(offset + padded(values.byteLength, ALIGNMENT));
  }
  const start = padded(lengthOf(header), ALIGNMENT);
  const file = new Uint8Array(start + (offsets.at(-1) as number));
  let end = 0;
  for (const part of header) {
    file.set(part, end);
    end += part.length;
  }
  for (const [index, [, values]] of tensors.entries()) file.set(bytesOf(values), start + (offsets[index] as number));
  return file;
}
