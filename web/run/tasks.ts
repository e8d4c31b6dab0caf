// What the workers that run models can do.
import type { Handle } from '../core/engine/engine.js';
import type { TaskContext } from '../core/pool/protocol.js';
import type { ComparingPass, MainModule, RecordingPass, Schedule } from '../core/wasm/run.js';
import { feedSchedule, type RunEngine } from './feed.js';
import { feedbackTasks } from './feedback/tasks.js';
import type { Network } from './network.js';

export interface Batch {
  networks: Network[];
  windows: Int32Array[];
}

/** For each model. network/passes/ says what each array is. */
export type Compared = ReturnType<ComparingPass['results']>;
export type Recorded = ReturnType<RecordingPass['results']>;

/** A whole pass over one batch. Yields the share that is done now and then, and at last the results. */
async function* runPass<Results>(
  start: (wasm: MainModule) => Handle & { schedule(): Schedule; results(): Results },
  { networks }: Batch,
  context: TaskContext<RunEngine>,
): AsyncGenerator<number | Results, void> {
  const pass = context.engine.call(start);
  try {
    yield* feedSchedule(pass.schedule(), networks, context);
    yield context.engine.call(() => pass.results());
  } finally {
    pass.delete();
  }
}

const settingsOf = ({ networks }: Batch) => networks.map(({ settings }) => settings);

export const passTasks = {
  compare: (batch: Batch & { firstScored: number; keepsLogits?: true }, context: TaskContext<RunEngine>) =>
    runPass(
      (wasm) => new wasm.ComparingPass(settingsOf(batch), batch.windows, batch.firstScored, Boolean(batch.keepsLogits)),
      batch,
      context,
    ),
  record: (batch: Batch & { sampled: Int32Array; firstToken?: number }, context: TaskContext<RunEngine>) =>
    runPass(
      (wasm) => new wasm.RecordingPass(settingsOf(batch)[0], batch.windows, batch.sampled, batch.firstToken),
      batch,
      context,
    ),
};

export const tasks = { ...passTasks, ...feedbackTasks };
