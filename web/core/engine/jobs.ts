// Work that is fed a tensor in chunks, from its start again and again until it is done. Call these inside engine.call.

import type { Packed } from '../types.js';
import type { EncoderJob, Job } from '../wasm/tools.js';
import type { Wasm } from './engine.js';

export type { ComparisonJob, EncoderJob, Job, StatsJob } from '../wasm/tools.js';

export const bytesOf = (array: ArrayBufferView): Uint8Array =>
  new Uint8Array(array.buffer, array.byteOffset, array.byteLength);

export const allDone = (jobs: readonly Job[]): boolean => jobs.every((job) => job.done());

/** Takes the jobs through as many passes over the values as they need. */
export function runJobs(wasm: Wasm, jobs: readonly Job[], values: Float32Array): void {
  while (!allDone(jobs)) wasm.push(jobs, bytesOf(values), 'F32');
}

/** The arrays of a Packed. */
export const ARRAYS = ['data', 'scales', 'zeroPoints', 'offsets', 'widths'] as const;

/** A copy of what an encoder has written since the last call. The pieces, joined, are the encoded tensor. */
export function takePiece(encoder: EncoderJob): Packed {
  const views = encoder.drain();
  return { ...views, ...Object.fromEntries(ARRAYS.flatMap((key) => (views[key] ? [[key, views[key].slice()]] : []))) };
}
