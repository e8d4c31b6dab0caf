// The two passes that take all the windows through a model together: to measure it, and to round it.
import { sum } from '../../core/arguments.js';
import { moving } from '../../core/pool/protocol.js';
import type { Packed } from '../../core/types.js';
import type { RoundedPiece, Running, Sensitivity } from '../../models/importance/calibration.js';
import { loadRunEngine, type RunEngine } from '../feed.js';
import type { Network } from '../network.js';
import type { SensitiveInput } from './sensitivity.js';
import type { Rounding, Segment } from './tasks.js';
import { Team } from './team.js';

export interface Measured {
  windows: Int32Array[];
  inputs: SensitiveInput[];
  /** Of the gradients of queries and keys, as rounding/outputs.hpp has them. */
  moments: Map<string, Float32Array>;
  /** How many predictions or embeddings the gradients are summed over. */
  outputs: number;
  /** Whether a matrix makes up for the errors of those before it. The benchmark turns it off, to show what it gives. */
  corrects: boolean;
}

/** A task holds a few arrays of this many floats. */
const SEGMENT_VALUES = 2 ** 22;
/** So many rows fill whole bytes in any scheme. */
const ROW_MULTIPLE = 8;
const NONE: Float32Array = new Float32Array(0);

const shapeIn = ({ tensors }: Network, name: string) => tensors.get(name)?.shape as readonly [number, number];

/** Gives what reports that so many more weights are done. A table's take a fraction of the time, since nothing is run. */
function progressOver(
  network: Network,
  inputs: readonly SensitiveInput[],
  tableShare: number,
  { onFraction }: Running,
) {
  const costOf = ({ rows }: SensitiveInput, name: string) => shapeIn(network, name)[1] * (rows ? tableShare : 1);
  const all = sum(
    inputs.flatMap((input) => input.names.map((name) => shapeIn(network, name)[0] * costOf(input, name))),
  );
  let done = 0;
  return (input: SensitiveInput, name: string, rows = shapeIn(network, name)[0]) => {
    done += rows * costOf(input, name);
    onFraction(Math.min(done / all, 1));
  };
}

export async function measureLayers(network: Network, measured: Measured, running: Running) {
  const { windows, inputs, outputs, moments } = measured;
  const engine = await loadRunEngine();
  const advance = progressOver(network, inputs, 0.02, running);
  const found = new Map<string, Sensitivity>();
  const team = await Team.start(network, windows, false, running);
  try {
    for (const input of inputs) {
      const importance = await team.factorise(input, input.names[0] as string, []);
      for (const [matrix, name] of input.names.entries()) {
        const saving = engine.call((wasm) => wasm.savingAcrossRows(moments.get(name) ?? NONE, input.weights.length));
        const power = (input.powers[matrix] as number) * (1 - saving);
        found.set(name, { importance, factor: (power * sum(importance)) / (2 * outputs) });
        advance(input, name);
      }
    }
    return found;
  } finally {
    team.close();
  }
}

/** Of about one size, and as many for each lane. Blocks of rows are rounded apart, so the bytes do not depend on the cuts. */
function segmentsOf(engine: RunEngine, team: Team, name: string, scheme: string, tokens: number, moments = NONE) {
  const [rows, columns] = shapeIn(team.network, name);
  const count = Math.ceil((rows * Math.max(columns, tokens)) / SEGMENT_VALUES / team.lanes) * team.lanes;
  const isDivisible = engine.call((wasm) => wasm.encodesRowsApart(scheme, columns));
  const block = moments.length > 0 ? engine.call((wasm) => wasm.BLOCK_ROWS) : ROW_MULTIPLE;
  const step = isDivisible ? Math.ceil(rows / count / block) * block : rows;
  return Array.from({ length: Math.ceil(rows / step) }, (_, index) => {
    const [start, end] = [index * step, Math.min((index + 1) * step, rows)];
    const segment: Segment = { name, scheme, rows: [start, end] };
    return { segment, moments: moments.slice(start * block, end * block) };
  });
}

/** Rounds one segment on each worker. */
async function encodeTogether(team: Team, parts: ReturnType<typeof segmentsOf>, input: SensitiveInput) {
  const gaps = input.rows ? [] : await team.all('gaps', () => parts.map(({ segment }) => segment.rows));
  const inputs = parts.map(({ segment, moments }, lane) => {
    const own = gaps.map((each) => each[lane] as Float32Array);
    return moving({ ...segment, moments, gaps: own }, own);
  });
  const pieces = (await team.all('encode', (lane) => inputs[lane] as Rounding, parts.length)).flat();
  return parts.map(({ segment }, lane) => ({ ...segment, piece: pieces[lane] as Packed }));
}

export async function* roundLayers(
  network: Network,
  { windows, inputs, moments, corrects }: Measured,
  schemes: ReadonlyMap<string, string>,
  running: Running,
): AsyncGenerator<RoundedPiece, void> {
  const engine = await loadRunEngine();
  const advance = progressOver(network, inputs, 0.15, running);
  const team = await Team.start(network, windows, corrects, running);

  async function* roundMatrix(input: SensitiveInput, name: string, scheme: string) {
    const segments = segmentsOf(engine, team, name, scheme, input.rows ? 0 : input.weights.length, moments.get(name));
    // No layer comes after the head.
    const feedsTwin = corrects && (!input.rows || input === inputs[0]);
    while (segments.length > 0) {
      const made = await encodeTogether(team, segments.splice(0, team.lanes), input);
      if (feedsTwin) await team.all('give', () => made);
      for (const { rows, piece } of made) {
        advance(input, name, rows[1] - rows[0]);
        yield { name, piece, last: rows[1] === shapeIn(network, name)[0] };
      }
    }
  }
  try {
    for (const input of inputs) {
      const first = input.names.find((name) => schemes.has(name));
      const own = input.names.flatMap((name) => schemes.get(name) ?? []);
      if (first !== undefined) await team.factorise(input, first, own);
      for (const name of input.names) {
        const scheme = schemes.get(name);
        if (scheme === undefined) advance(input, name);
        else yield* roundMatrix(input, name, scheme);
      }
    }
  } finally {
    team.close();
  }
}
