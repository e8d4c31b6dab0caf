// Whether the model can be run, and how long that would take on this device.
import { type ErrorCode, load, QuantscopeError } from '../../../core/index.js';
import { answer } from '../../../views/compute/service.js';
import type { Prospects } from '../protocol.js';
import { current } from './held.js';

/** Apart from the rest, so that a model's tensors are listed without waiting for it. */
export const loadRun = () => import('../../../run/index.js');

/** Looking at activations needs only a short text: this many of an evaluation's 8 windows. */
export const OBSERVED_WINDOWS = 2;

/** The first turns run before the browser has optimised the code, so the fastest counts. */
const PROBE = { rows: 128, width: 1024, turns: 32 };
/** A forward pass also reads, decodes and attends, so it reaches this share of a bare product's speed. */
const PASS_SHARE = 0.6;
/** So many workers are faster than one by their number to this power. The library uses at most 8. */
const [SCALING, MOST_WORKERS] = [0.74, 8];

/** Products of a weight and a token in a second, on all the workers. */
async function measureSpeed(): Promise<number> {
  const qs = await load();
  const ones = (rows: number) => ({ data: new Float32Array(rows * PROBE.width).fill(1), shape: [rows, PROBE.width] });
  const [inputs, weights] = [ones(PROBE.rows), qs.prepare(qs.quantize(ones(PROBE.width), 'fp16'))];
  const times = Array.from({ length: PROBE.turns }, () => {
    const started = performance.now();
    qs.matmul(inputs, weights);
    return performance.now() - started;
  });
  weights.dispose();
  const seconds = Math.max(Math.min(...times), 1) / 1000;
  const workers = Math.min(navigator.hardwareConcurrency || 2, MOST_WORKERS);
  return ((PASS_SHARE * PROBE.rows * PROBE.width ** 2) / seconds) * workers ** SCALING;
}

let speed: number | undefined;

/** These failures say nothing about the model. */
const MISHAPS: readonly ErrorCode[] = ['ABORTED', 'INTERNAL', 'IO', 'NETWORK'];

export async function prospects(): Promise<Prospects> {
  const { original, gguf = original } = current().family;
  const run = await loadRun();
  const { value, failure: refusal } = await answer(() => run.checkRunnable(gguf.model));
  if (refusal && MISHAPS.includes(refusal.code)) throw new QuantscopeError(refusal.code, refusal.message);
  const { kind, tokens = 0, calibrationTokens = 0 } = value ?? {};
  speed ??= await measureSpeed();
  const perToken = gguf.about.values / speed;
  const work = run.estimateWork(calibrationTokens);
  return {
    origin: original.id,
    kind,
    refusal,
    seconds: {
      quickWrite: perToken * work.quickWrite,
      calibrate: perToken * (work.calibrate + work.analyze),
      write: perToken * work.write,
      evaluate: perToken * run.estimateWork(tokens).evaluate,
      observe: perToken * ((tokens * OBSERVED_WINDOWS) / 8),
    },
  };
}
