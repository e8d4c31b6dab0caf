// `calibrate`: runs a model, and records what each of its matrices is multiplied by.
import { QuantscopeError, wrongArgument } from '../core/errors.js';
import { calibrators, THIN_CALIBRATION } from '../models/importance/calibration.js';
import { origins } from '../models/importance/origin.js';
import { quoted, someOf } from '../models/limits.js';
import { contentsOf } from '../models/tensors/contents.js';
import { quantizedTypes } from '../models/tensors/dtypes.js';
import type { Model } from '../models/types/model.js';
import { imatrixFile } from '../models/writers/imatrix-file.js';
import { MOST_TOKENS, remoteNotices, runBatches } from './batches.js';
import { calibratorFor } from './feedback/calibrator.js';
import { addMoments, type Backward, sensitiveInputs } from './feedback/sensitivity.js';
import { asJob, prepare } from './job.js';
import type { Network } from './network.js';
import type { Recorded } from './tasks.js';
import type { Activations, CalibrateOptions, Calibration } from './types.js';
import { windowsFor } from './windows.js';
import { tokensIn } from './workers.js';

/** A model of 7 billion weights then keeps about 100 MB of them. */
const SAMPLED_ROWS = 32;

/** One input, over all the batches. */
class Input {
  readonly activations: Activations;
  /** Added up over the windows in order, so that they do not depend on the batches. */
  readonly squares: Float64Array;
  #filled = 0;

  constructor({ least, greatest }: Recorded['inputs'][number], rows: number) {
    const sample = { data: new Float32Array(rows * least.length), shape: [rows, least.length] };
    this.activations = { min: least, max: greatest, sample };
    this.squares = new Float64Array(least.length);
  }

  add({ squares, least, greatest, sample }: Recorded['inputs'][number]): void {
    const { min, max } = this.activations;
    for (const [at, sum] of squares.entries()) (this.squares[at % min.length] as number) += sum;
    min.set(least.map((value, channel) => Math.min(value, min[channel] as number)));
    max.set(greatest.map((value, channel) => Math.max(value, max[channel] as number)));
    this.activations.sample.data.set(sample, this.#filled);
    this.#filled += sample.length;
  }
}

/** A backward pass keeps up to 32 hidden states, one layer's inputs and gradients, and 128 MB of logits. */
function backwardLimits({ width, inner, settings }: Network) {
  const bytesPerToken = 4 * ((Math.min(settings.layers, 32) + 16) * width + 6 * inner);
  const mostTokens = Math.min(Math.ceil(2 ** 29 / bytesPerToken), MOST_TOKENS);
  return { mostTokens, footprint: { shared: 3e8, each: mostTokens * bytesPerToken + 3e8 } };
}

/**
 * Gives an importance matrix, with the head included, and the ranges and a sample of each matrix's input. It also measures
 * how much each token and matrix matters, for `analyze` and `write` to take as their `calibration`.
 */
export async function calibrate(model: Model, options?: CalibrateOptions): Promise<Calibration> {
  return asJob([model], options, ['importanceOnly'], async (job) => {
    const { importanceOnly = false } = job.given;
    if (typeof importanceOnly !== 'boolean') throw wrongArgument('importanceOnly', 'true or false', importanceOnly);
    const { gguf, network } = await prepare(model, 'the model', job.signal, job.cleanUps);
    const { windows, context, notices } = await windowsFor(
      contentsOf(gguf),
      network,
      'calibration',
      job.given,
      job.signal,
    );
    const tokens = tokensIn(windows);
    const rows = Math.min(SAMPLED_ROWS, tokens);
    const places = Int32Array.from({ length: rows }, (_, row) => Math.floor(((row + 0.5) * tokens) / rows));
    const sampledIn = (first: number, count: number) => ({
      sampled: places.map((place) => place - first).filter((place) => place >= 0 && place < count),
      firstToken: importanceOnly ? undefined : first,
    });

    const inputs = new Map<string, Input>();
    const onFraction = job.stage('running', 0, 1);
    const limits = importanceOnly ? undefined : backwardLimits(network);
    const batches = runBatches('record', { networks: [network], windows }, sampledIn, { ...job, onFraction }, limits);
    const backward: Backward[] = [];
    const totals = new Map<string, Float64Array>();
    for await (const { inputs: recordings, moments, ...found } of batches) {
      backward.push(found);
      addMoments(totals, moments);
      for (const recorded of recordings) {
        const input = inputs.get(recorded.names[0] as string) ?? new Input(recorded, rows);
        input.add(recorded);
        for (const name of recorded.names) inputs.set(name, input);
      }
    }
    onFraction(1);

    const importance = new Map(
      [...inputs].map(([name, { squares }]) => [name, Float32Array.from(squares, (sum) => sum / tokens)]),
    );
    origins.set(importance, { chunks: windows.length });
    const types = someOf(quantizedTypes(contentsOf(model).tensors));
    const calibration: Calibration = {
      tokens,
      windows: windows.length,
      importance,
      notices: [
        ...(types
          ? [`The model is already quantized (${types}), so these are not quite the original's activations.`]
          : []),
        ...network.notices,
        ...remoteNotices([network]),
        ...notices,
      ],
      activations(name) {
        const found = inputs.get(name)?.activations;
        if (found) return structuredClone(found);
        const known = someOf([...inputs.keys()].map(quoted), 3);
        throw new QuantscopeError(
          'NOT_FOUND',
          `No matrix is named ${quoted(String(name))}. The names are GGUF's: ${known}`,
        );
      },
      serializeImportance: (dataset = '') =>
        imatrixFile(importance, { tokens, chunks: windows.length, context, dataset: String(dataset) }),
    };
    if (importanceOnly) return calibration;
    const predicts = network.settings.pooling === 0;
    const sensitive = sensitiveInputs(backward.splice(0), predicts);
    const outputs = predicts ? tokens : windows.length;
    const moments = new Map([...totals].map(([name, sums]) => [name, Float32Array.from(sums)]));
    totals.clear();
    const calibrator = calibratorFor(network, { windows, inputs: sensitive, moments, outputs, corrects: true });
    calibrators.set(calibration, calibrator);
    if (calibrator.about.thin) calibration.notices.push(THIN_CALIBRATION);
    return calibration;
  });
}
