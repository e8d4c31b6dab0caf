// C++ asks for weights, a slice at a time, and this reads them.
import { type Engine, sharedEngine } from '../core/engine/engine.js';
import type { TaskContext } from '../core/pool/protocol.js';
import type { MainModule, Schedule } from '../core/wasm/run.js';
import { readChunks } from '../models/tensors/chunks.js';
import type { StoredTensor } from '../models/tensors/tensor.js';
import type { Network } from './network.js';

export type RunEngine = Engine<MainModule>;

export const loadRunEngine: () => Promise<RunEngine> = sharedEngine(() => import('../core/wasm/run.js'));

type Slice = NonNullable<ReturnType<Schedule['advance']>>;

/** Yields the share that is done after each slice of a matrix. It ends with the schedule, or before a slice that `stops`. */
export async function* feedSchedule(
  schedule: Schedule,
  networks: readonly Network[],
  { engine, signal }: TaskContext<RunEngine>,
  stops?: (slice: Slice) => boolean,
): AsyncGenerator<number, void> {
  for (;;) {
    const slice = engine.call(() => schedule.advance());
    if (!slice || stops?.(slice)) return;
    const tensor = networks[slice.model]?.tensors.get(slice.name) as StoredTensor;
    const rows = [[slice.first, slice.first + slice.rows] as const];
    for await (const { bytes, dtype } of readChunks(tensor, { rows, signal })) {
      engine.call((wasm) => wasm.push([schedule], bytes, dtype));
    }
    if (tensor.shape.length > 1) yield schedule.fraction();
  }
}
