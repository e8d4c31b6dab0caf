// What --calibrate adds to `quantize`: a calibration before the work, and an evaluation after it.
import { QuantscopeError } from '../../core/index.js';
import { open } from '../../models/index.js';
import type { Calibration, Evaluation, RunProgress } from '../../run/index.js';
import { usageError } from '../arguments.js';
import type { Inputs } from '../inputs.js';
import { loadRun, textOptions } from '../run/inputs.js';
import { formatTime, withProgress } from '../terminal.js';
import type { Given } from './flags.js';

type Run = Awaited<ReturnType<typeof loadRun>>;
type Stages = Record<'analyses' | 'writes' | 'evaluates', boolean>;
/** Of the bundled text, in the usual windows. */
const EVALUATED_TOKENS = 4096;
/** The pace is taken over so long, or so much of the calibration. It starts once the workers are under way. */
const TIMED = { seconds: 4, share: 0.3 };

const REMOTE =
  'A calibration reads the weights a dozen times or more, and fetches them each time. Download the model to go faster.';

/** How many times as long as its calibration the whole command takes. */
function timesCalibration({ estimateWork }: Run, { analyses, writes, evaluates }: Stages, tokens: number): number {
  const { calibrate, analyze, write } = estimateWork(tokens);
  const { evaluate } = estimateWork(EVALUATED_TOKENS);
  return 1 + (Number(analyses) * analyze + Number(writes) * write + Number(evaluates) * evaluate) / calibrate;
}

/** Calibrates when it is first called, so that all that can be refused comes before. */
export type Calibrate = () => Promise<Calibration>;

export async function calibrating(
  { model, about, options: { signal, workers }, screen, tell, notices }: Inputs,
  values: Given,
  stages: Stages,
): Promise<Calibrate> {
  const run = await loadRun();
  const options = { signal, workers, ...(await textOptions(values, signal)) };
  const { kind, calibrationTokens } = await run.checkRunnable(model, [], options);
  if (kind === 'embedding' && values['max-kl'])
    throw usageError('An embedding model has no KL divergence, so give it a --max-size');
  const times = timesCalibration(run, stages, calibrationTokens);

  async function start(): Promise<Calibration> {
    if (about.files.some(({ path }) => path === undefined)) notices.warn([REMOTE]);
    const calibration = await withProgress('Calibrating', screen, (draw) => {
      let from: { fraction: number; ms: number } | undefined;
      let isTold = false;
      function onProgress(progress: RunProgress): void {
        if (isTold) return void draw?.(progress);
        if (progress.secondsLeft === undefined) return;
        from ??= { fraction: progress.fraction, ms: performance.now() };
        const [seconds, share] = [(performance.now() - from.ms) / 1000, progress.fraction - from.fraction];
        isTold = share > 0 && (seconds > TIMED.seconds || share > TIMED.share);
        if (isTold) tell(`With calibration, this will take about ${formatTime((seconds / share) * times)}.`);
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
