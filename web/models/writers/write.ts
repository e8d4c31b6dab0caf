// A quantized model as a stream of bytes.
import { toOptionsRecord } from '../../core/arguments.js';
import { QuantscopeError } from '../../core/errors.js';
import { linkSignals, throwIfAborted, toSignal } from '../../core/signals.js';
import type { Scheme } from '../../core/types.js';
import { toCalibrator } from '../importance/calibration.js';
import { toImportance } from '../importance/weights.js';
import { contentsOf } from '../tensors/contents.js';
import type { Calibrated, Importance, Progress } from '../types/analysis.js';
import type { Model } from '../types/model.js';
import type { Assignment, Plan, PlanFormat } from '../types/plan.js';
import { toCallback, toWorkers } from '../workers/model-pool.js';
import { chooseSchemes, isPlan } from './choices.js';
import { nonFinite, uncovered } from './notices.js';
import { roundedSchemes } from './rounded.js';
import { toFormat, WRITERS } from './table.js';
import type { StreamOptions } from './writer.js';

export interface WriteOptions {
  /** A plan has its own, which this must match if it is given. */
  format?: PlanFormat;
  /** Makes the stream fail with ABORTED. */
  signal?: AbortSignal;
  importance?: Importance;
  /** Rounds each matrix with error feedback, in place of `importance`. That runs the model. */
  calibration?: Calibrated;
  onProgress?: (progress: Progress) => void;
  /**
   * Called with a sentence for each thing to tell the user: tensors that `importance` does not cover, and NaN or
   * infinity in tensors that are copied. Those tensors are read a second time, to look, only if this is given.
   * `routine` marks a sentence that tells of no fault, such as which programs can load the file.
   */
  onNotice?: (notice: string, routine?: true) => void;
  /** As in `analyze`. The bytes do not depend on it. */
  workers?: number;
}

function prepare(model: Model, schemeOrPlan: Scheme | Plan | Assignment, options?: WriteOptions) {
  const contents = contentsOf(model);
  const given = toOptionsRecord(options, [
    'format',
    'signal',
    'importance',
    'calibration',
    'onProgress',
    'onNotice',
    'workers',
  ]);
  const planned = isPlan(schemeOrPlan) ? schemeOrPlan.format : undefined;
  const format = toFormat(given.format ?? planned);
  if (planned !== undefined && planned !== format) {
    throw new QuantscopeError('INVALID_ARGUMENT', `The plan is for ${planned}, so it cannot be written as ${format}`);
  }
  const weights = toImportance(given.importance, contents.tensors);
  const settings = {
    importance: options?.importance,
    calibrator: toCalibrator(model, given),
    onProgress: toCallback<Progress>(given.onProgress, 'onProgress'),
    onNotice: toCallback<string>(given.onNotice, 'onNotice'),
    plan: isPlan(schemeOrPlan) && 'maxBytes' in schemeOrPlan ? schemeOrPlan : undefined,
    workers: toWorkers(given.workers),
  };
  return { contents, format, weights, settings, ...linkSignals(toSignal(given.signal), contents.closed) };
}

async function choicesFor(
  model: Model,
  schemeOrPlan: Scheme | Plan | Assignment,
  format: PlanFormat,
  { calibrator, onNotice }: StreamOptions,
) {
  const { tensors, changes } = await chooseSchemes(model, schemeOrPlan, format);
  for (const change of changes) onNotice?.(change, true);
  // For what it refuses.
  if (calibrator) await roundedSchemes(model, tensors, calibrator);
  return tensors;
}

export const WITHOUT_CALIBRATION =
  'The plan was made with a calibration, but the file is written without one. It will be worse than the plan predicts.';

/**
 * The exact size of the file that `write` makes from the same arguments. It reads values only for `adaptive`, and for
 * `fixed` without `frac`.
 */
export async function writtenBytes(
  model: Model,
  schemeOrPlan: Scheme | Plan | Assignment,
  options?: WriteOptions,
): Promise<number> {
  const { format, settings, signal, release } = prepare(model, schemeOrPlan, options);
  try {
    throwIfAborted(signal);
    return await WRITERS[format].size(model, await choicesFor(model, schemeOrPlan, format, settings), {
      ...settings,
      signal,
    });
  } finally {
    release();
  }
}

/**
 * Nothing is read until the stream is, and work pauses while it is not. Wrong options are thrown at once; any other
 * failure, a wrong scheme too, comes through the stream.
 */
export function write(
  model: Model,
  schemeOrPlan: Scheme | Plan | Assignment,
  options?: WriteOptions,
): ReadableStream<Uint8Array> {
  const { contents, format, weights, settings, signal, release } = prepare(model, schemeOrPlan, options);

  async function* file(): AsyncGenerator<Uint8Array> {
    throwIfAborted(signal);
    const { onNotice } = settings;
    const choices = await choicesFor(model, schemeOrPlan, format, settings);
    if (onNotice) {
      if (settings.plan?.calibrated && !settings.calibrator) onNotice(WITHOUT_CALIBRATION);
      for (const notice of uncovered(choices, weights)) onNotice(notice);
      for (const notice of await nonFinite(contents, choices, { ...settings, signal })) onNotice(notice);
    }
    yield* WRITERS[format].stream(model, choices, { ...settings, signal });
  }
  const pieces = file();
  return new ReadableStream(
    {
      async pull(controller) {
        try {
          const { done, value } = await pieces.next();
          throwIfAborted(signal);
          if (!done) return controller.enqueue(value);
          release();
          controller.close();
        } catch (error) {
          release();
          await pieces.return(undefined);
          throw error;
        }
      },
      async cancel() {
        release();
        await pieces.return(undefined);
      },
    },
    { highWaterMark: 0 },
  );
}
