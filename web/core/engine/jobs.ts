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

/** For each pass that the jobs need, yields the function to give the whole tensor to, in order and in any pieces. */
export function* passes(engine: Engine, jobs: readonly Job[]): Generator<(values: Float32Array | Chunk) => void, void> {
  function push(values: Float32Array | Chunk): void {
    const { bytes, dtype }: Chunk = ArrayBuffer.isView(values) ? { bytes: bytesOf(values), dtype: 'F32' } : values;
    engine.call((wasm) => wasm.push(jobs, bytes, dtype));
  }
  while (jobs.some((job) => !job.done())) yield push;
}
