// The tasks of rounding with feedback. A worker keeps the streams of its own windows, and a whole copy of one factor.
import { copyPiece } from '../../core/assembly.js';
import type { Handle } from '../../core/engine/engine.js';
import { bytesOf } from '../../core/engine/jobs.js';
import type { TaskContext } from '../../core/pool/protocol.js';
import type { Packed } from '../../core/types.js';
import type { Feedback, Schedule, Streams } from '../../core/wasm/run.js';
import { inTensor, readValues } from '../../models/tensors/chunks.js';
import type { Span, StoredTensor } from '../../models/tensors/tensor.js';
import { feedSchedule, type RunEngine } from '../feed.js';
import type { Network } from '../network.js';

type Context = TaskContext<RunEngine>;

interface Held extends Handle {
  network: Network;
  isThin: boolean;
  streams: Streams;
  schedule: Schedule;
  feedback?: Feedback;
}

const heldIn = ({ state }: Context) => state.get('held') as Required<Held>;
const tensorIn = (context: Context, name: string) => heldIn(context).network.tensors.get(name) as StoredTensor;

/** The twin's number in the schedule. */
const TWIN = 1;

/** Runs on the original weights, until the twin asks for that matrix. */
function runUpTo(name: string, context: Context) {
  const { schedule, network } = heldIn(context);
  return feedSchedule(schedule, [network, network], context, (slice) => slice.model === TWIN && slice.name === name);
}

/** Some rows of a matrix, encoded. */
export interface Segment {
  name: string;
  scheme: string;
  rows: Span;
}

export type Rounding = Segment & { gaps: Float32Array[]; moments: Float32Array };

export type Strip = { index: number; values: Float32Array };

export const feedbackTasks = {
  async *start(
    input: { network: Network; windows: Int32Array[]; hasTwin: boolean; isThin: boolean },
    { engine, state }: Context,
  ) {
    const { network, windows, hasTwin, isThin } = input;
    const streams = engine.call((wasm) => new wasm.Streams(network.settings, windows, hasTwin));
    const held: Held = {
      network,
      isThin,
      streams,
      schedule: streams.schedule(),
      delete() {
        streams.delete();
        held.feedback?.delete();
      },
    };
    state.set('held', held);
    yield;
  },

  /** Gives the matrix's input, in this worker's windows. */
  async *reach(name: string, context: Context) {
    yield* runUpTo(name, context);
    yield context.engine.call(() => heldIn(context).streams.input());
  },

  /** Starts on an input, and gives this worker's share of the strips of its moments. A part that is left out is its own. */
  async *measure(
    input: {
      parts: (Float32Array | undefined)[];
      weights: Float32Array;
      channels: number;
      schemes: string[];
      lane: number;
      lanes: number;
    },
    context: Context,
  ): AsyncGenerator<Strip | undefined, void> {
    const [{ engine }, held] = [context, heldIn(context) as Held];
    held.feedback?.delete();
    held.feedback = undefined;
    const feedback = engine.call(
      (wasm) => new wasm.Feedback(input.channels, input.weights, held.isThin, input.schemes),
    );
    held.feedback = feedback;
    const job = feedback.inputs();
    while (!job.done()) {
      for (const part of input.parts) {
        engine.call((wasm) => (part ? wasm.push([job], bytesOf(part), 'F32') : held.streams.pushInput(job)));
      }
      yield;
    }
    // Strips grow with their index, so they are dealt out forth and back from the last.
    for (let turn = 0, index = feedback.strips() - 1; index >= 0; turn++, index--) {
      const place = turn % (2 * input.lanes);
      if (Math.min(place, 2 * input.lanes - 1 - place) !== input.lane) continue;
      yield { index, values: engine.call(() => feedback.measure(index)) };
    }
  },

  /** A strip's maker is given none. */
  async *fill(strip: Strip | undefined, context: Context) {
    yield strip && context.engine.call(() => heldIn(context).feedback.fill(strip.index, strip.values));
  },

  /** Gives the columns' importance. */
  async *factorise(_: undefined, context: Context) {
    const { feedback } = heldIn(context);
    for (let index = 0; index < feedback.strips(); index++) yield context.engine.call(() => feedback.factorise(index));
    yield context.engine.call(() => feedback.importance());
  },

  /** For each span of the matrix's rows. */
  async *gaps(outputs: Span[], context: Context) {
    for (const [start, end] of outputs)
      yield context.engine.call(() => heldIn(context).streams.gaps(start, end - start));
  },

  async *encode({ name, scheme, rows, gaps, moments }: Rounding, context: Context) {
    const values = await readValues(tensorIn(context, name), { rows: [rows], signal: context.signal });
    try {
      yield context.engine.call(() => copyPiece(heldIn(context).feedback.encode(scheme, values, gaps, moments)));
    } catch (error) {
      throw inTensor(name, error);
    }
  },

  /** Gives the twin its next rows. */
  async *give(segments: (Segment & { piece: Packed })[], context: Context) {
    const [{ engine }, { schedule }] = [context, heldIn(context)];
    for (const { name, scheme, rows, piece } of segments) {
      const [[start, end], columns] = [rows, tensorIn(context, name).shape[1] as number];
      const values = new Float32Array((end - start) * columns);
      engine.call((wasm) => wasm.decode(scheme, [end - start, columns], piece, values, undefined));
      for (let row = start; row < end; ) {
        yield* runUpTo(name, context);
        const slice = engine.call(() => schedule.advance());
        const next = Math.min(end, slice ? slice.first + slice.rows : end);
        const part = values.subarray((row - start) * columns, (next - start) * columns);
        engine.call((wasm) => wasm.push([schedule], bytesOf(part), 'F32'));
        row = next;
      }
    }
  },
};
