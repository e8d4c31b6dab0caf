// A pass over one batch of windows: C++ asks for weights, a slice at a time, and this reads them.
import { type Engine, type Handle, sharedEngine } from '../core/engine/engine.js';
import type { TaskContext } from '../core/pool/protocol.js';
import type { ComparingPass, MainModule, RecordingPass, Schedule } from '../core/wasm/run.js';
import { readChunks } from '../models/tensors/chunks.js';
import type { StoredTensor } from '../models/tensors/tensor.js';
import type { Network } from './network.js';

export type RunEngine = Engine<MainModule>;

export const loadRunEngine: () => Promise<RunEngine> = sharedEngine(() => import('../core/wasm/run.js'));

export interface Batch {
  networks: Network[];
  windows: Int32Array[];
}

/** For each model. network/passes.hpp says what each array is. */
export type Compared = ReturnType<ComparingPass['results']>;
/** For each input of a product. */
export type Recorded = ReturnType<RecordingPass['results']>;

/** Yields the share that is done after each slice, and at last the results. */
async function* feed<Results>(
  start: (wasm: MainModule) => Handle & { schedule(): Schedule; results(): Results },
  { networks }: Batch,
  { engine, signal }: TaskContext<RunEngine>,
): AsyncGenerator<number | Results, void> {
  const pass = engine.call(start);
  try {
    const schedule = pass.schedule();
    for (;;) {
      const slice = engine.call(() => schedule.advance());
      if (!slice) break;
      const tensor = networks[slice.model]?.tensors.get(slice.name) as StoredTensor;
      for await (const { bytes, dtype } of readChunks(tensor, {
        rows: [[slice.first, slice.first + slice.rows]],
        signal,
      })) {
        engine.call((wasm) => wasm.push([schedule], bytes, dtype));
      }
      if (tensor.shape.length > 1) yield schedule.fraction();
    }
    yield engine.call(() => pass.results());
  } finally {
    pass.delete();
  }
}

const settingsOf = ({ networks }: Batch) => networks.map(({ settings }) => settings);

export const tasks = {
  compare: (batch: Batch & { firstScored: number; keepsLogits?: true }, context: TaskContext<RunEngine>) =>
    feed(
      (wasm) => new wasm.ComparingPass(settingsOf(batch), batch.windows, batch.firstScored, Boolean(batch.keepsLogits)),
      batch,
      context,
    ),
  record: (batch: Batch & { sampled: Int32Array }, context: TaskContext<RunEngine>) =>
    feed((wasm) => new wasm.RecordingPass(settingsOf(batch)[0], batch.windows, batch.sampled), batch, context),
};
