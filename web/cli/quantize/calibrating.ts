// What --calibrate adds to `quantize`: a calibration before the work, and an evaluation after it.
import { QuantscopeError } from '../../core/index.js';
import { open } from '../../models/index.js';
import type { Calibration, Evaluation, RunProgress } from '../../run/index.js';
import type { Inputs } from '../inputs.js';
import { loadRun, textOptions } from '../run/inputs.js';
import { formatTime, withProgress } from '../terminal.js';
import type { Given } from './flags.js';

/** How long each later stage takes, as a multiple of the calibration's own time. */
const STAGE_TIMES = { analyses: 0.55, writes: 1.9 };
/** The first moments go to starting the workers. */
const SETTLING_SECONDS = 2;

/** Calibrates when it is first called, so that all that can be refused comes before. */
export type Calibrate = () => Promise<Calibration>;

export async function calibrating(
  { model, options: { signal, workers }, screen, tell, notices }: Inputs,
  values: Given,
  stages: Record<keyof typeof STAGE_TIMES, boolean>,
): Promise<Calibrate> {
  const run = await loadRun();
  const options = { signal, workers, ...(await textOptions(values, signal)) };
  await run.checkRunnable(model, [], options);
  const times = 1 + Number(stages.analyses) * STAGE_TIMES.analyses + Number(stages.writes) * STAGE_TIMES.writes;

  async function start(): Promise<Calibration> {
    const calibration = await withProgress('Calibrating', screen, (draw) => {
      let isTold = false;
      function onProgress(progress: RunProgress): void {
        const seconds = (progress.secondsLeft ?? 0) / (1 - progress.fraction);
        if (isTold) draw?.(progress);
        else if (seconds * progress.fraction > SETTLING_SECONDS) {
          tell(`With calibration, this will take about ${formatTime(seconds * times)}.`);
          isTold = true;
        }
      }
      return run.calibrate(model, { ...options, onProgress });
    });
    notices.warn(calibration.notices);
    return calibration;
  }
  let started: Promise<Calibration> | undefined;
  return () => (started ??= start());
}

/** On the bundled evaluation text. The file is there already, so a failure is only a warning. */
export async function evaluateWritten(inputs: Inputs, path: string): Promise<Evaluation | undefined> {
  const { signal, workers } = inputs.options;
  try {
    const [run, written] = [await loadRun(), await open(path, { signal })];
    return await withProgress('Evaluating', inputs.screen, (onProgress) =>
      run.evaluate(inputs.model, written, { signal, workers, onProgress }),
    );
  } catch (error) {
    if (signal.aborted || !(error instanceof QuantscopeError)) throw error;
    inputs.notices.warn([`The file was written, but could not be evaluated: ${error.message}`]);
    return undefined;
  }
}
