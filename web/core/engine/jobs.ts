// Work that is fed a tensor in chunks, from its start again and again until it is done.

import type { Job } from '../wasm/tools.js';
import type { Engine } from './engine.js';

export type { ComparisonJob, EncoderJob, Job, StatsJob } from '../wasm/tools.js';

export const bytesOf = (array: ArrayBufferView): Uint8Array =>
  new Uint8Array(array.buffer, array.byteOffset, array.byteLength);

/** Some of a tensor's values. */
export interface Chunk {
  /** Little-endian, and not always aligned. It must not be changed, and is valid until the next chunk is asked for. */
  bytes: Uint8Array;
  dtype: 'F32' | 'F16' | 'BF16';
}

export const valuesIn = ({ bytes, dtype }: Chunk): number => bytes.length / (dtype === 'F32' ? 4 : 2);

/** A Float32Array may have more bytes than one Uint8Array can view, and more than wasm counts in 32 bits. */
const MOST_PUSHED = 2 ** 24;

/** For each pass that the jobs need, yields the function to give the whole tensor to, in order and in any pieces. */
export function* passes(engine: Engine, jobs: readonly Job[]): Generator<(values: Float32Array | Chunk) => void, void> {
  function push(values: Float32Array | Chunk): void {
    if (!ArrayBuffer.isView(values)) {
      engine.call((wasm) => wasm.push(jobs, values.bytes, values.dtype));
      return;
    }
    for (let first = 0; first < values.length; first += MOST_PUSHED) {
      push({ bytes: bytesOf(values.subarray(first, first + MOST_PUSHED)), dtype: 'F32' });
    }
  }
  while (jobs.some((job) => !job.done())) yield push;
}
