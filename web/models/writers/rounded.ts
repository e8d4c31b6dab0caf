// A calibrated file's pieces: the matrices from rounding with feedback, and all else from the usual encoders.
import { loadModelsEngine } from '../../core/engine/models-engine.js';
import { QuantscopeError } from '../../core/errors.js';
import { layoutOf } from '../../core/schemes.js';
import { linkSignals } from '../../core/signals.js';
import type { Calibrator, RoundedPiece } from '../importance/calibration.js';
import { quoted } from '../limits.js';
import type { Model } from '../types/model.js';
import { type EncodedPiece, encodeTensors } from './pieces.js';
import type { Choice, EncodeOptions } from './writer.js';

/** The order in which a file can take its tensors as they are made. Those that are not rounded come first. */
export function inStreamingOrder<Item>(
  items: readonly Item[],
  nameOf: (item: Item) => string,
  calibrator?: Calibrator,
) {
  const places = new Map(calibrator?.order.map((name, place) => [name, place]));
  return items.toSorted((a, b) => (places.get(nameOf(a)) ?? -1) - (places.get(nameOf(b)) ?? -1));
}

/** The matrices that have a grid to round to, with their schemes. Refuses a scheme whose grids depend on the rounding. */
export async function roundedSchemes(model: Model, choices: readonly Choice[], { order }: Calibrator) {
  const engine = await loadModelsEngine();
  const shapes = new Map(model.tensors.map(({ name, shape }) => [name, shape]));
  const matrices = new Set(order);
  const rounded = new Map<string, string>();
  for (const { name, scheme } of choices.filter((choice) => matrices.has(choice.name))) {
    if (!layoutOf(engine, scheme, shapes.get(name) ?? []).settled) {
      const problem = `${scheme}, the scheme for ${quoted(name)}, chooses its grids from the values`;
      throw new QuantscopeError('INVALID_SCHEME', `A calibration needs a fixed size of grid, but ${problem}`);
    }
    if (engine.call((wasm) => wasm.hasGrids(scheme))) rounded.set(name, scheme);
  }
  return rounded;
}

/** As `encodeTensors`. A matrix that is made before its turn, or is asked for again, waits in memory. */
export async function* encodeFile(
  model: Model,
  choices: readonly Choice[],
  options: EncodeOptions,
): AsyncGenerator<EncodedPiece> {
  const { calibrator, workers, onProgress } = options;
  const schemes = calibrator && (await roundedSchemes(model, choices, calibrator));
  if (!calibrator || !schemes?.size) return yield* encodeTensors(model, choices, options);

  const { signal, release } = linkSignals(options.signal);
  let [reached, tensorsDone] = [0, 0];
  function onFraction(fraction: number): void {
    reached = fraction;
    const tensorCount = choices.length;
    onProgress?.({ fraction: tensorsDone === tensorCount ? 1 : Math.min(fraction, 0.999), tensorsDone, tensorCount });
  }
  const rounding = calibrator.round(schemes, { workers, signal, onFraction });
  const plain = choices.filter(({ name }) => !schemes.has(name));
  const others = encodeTensors(model, plain, { workers, signal });
  const waiting = new Map<string, RoundedPiece[]>([...schemes.keys()].map((name) => [name, []]));

  async function* piecesOf({ name, scheme }: Choice, index: number): AsyncGenerator<EncodedPiece> {
    const queue = waiting.get(name);
    const isWantedAgain = choices.findLastIndex((choice) => choice.name === name) > index;
    for (let at = 0, last = false; !last; ) {
      while (queue && queue.length <= at) {
        const made = (await rounding.next()).value as RoundedPiece;
        waiting.get(made.name)?.push(made);
      }
      const step = queue ? (isWantedAgain ? structuredClone(queue[at++]) : queue.shift()) : (await others.next()).value;
      last = step.last;
      yield { index, piece: step.piece, last, ...(last && { scheme }) };
    }
  }
  try {
    for (const [index, choice] of choices.entries()) {
      yield* piecesOf(choice, index);
      tensorsDone++;
      onFraction(reached);
    }
  } finally {
    release();
    await Promise.allSettled([rounding.return(), others.return(undefined)]);
  }
}
