// What `evaluate` and `calibrate` both start with: the options, the model as a network, and the clock.
import { toOptionsRecord } from '../core/arguments.js';
import { QuantscopeError, toQuantscopeError } from '../core/errors.js';
import { linkSignals, throwIfAborted, toSignal } from '../core/signals.js';
import { ConversionError, NO_POOLING } from '../models/convert/folder.js';
import { convert } from '../models/convert/index.js';
import { NORMALIZES } from '../models/convert/tokenizer/byte-level.js';
import { inNode } from '../models/sources/node.js';
import { contentsOf } from '../models/tensors/contents.js';
import type { Model } from '../models/types/model.js';
import { toCallback, toWorkers } from '../models/workers/model-pool.js';
import { cannotRun, type Network, networkOf } from './network.js';
import type { RunProgress } from './types.js';

const KEYS = ['text', 'tokens', 'context', 'windows', 'signal', 'onProgress', 'workers'];
/** Before this much running, an estimate of the time left would be mostly noise. */
const SETTLING_MS = 1000;

/** With llama.cpp's own tools, since quantscope could not convert the model either. */
const TO_GGUF = [
  'python convert_hf_to_gguf.py MODEL_FOLDER --outtype f16 --outfile ORIGINAL.gguf',
  'llama-quantize ORIGINAL.gguf OTHER.gguf Q4_K_M',
];

const GRAPH_NOT_RUN =
  "An ONNX file's graph is not run. Its weights are, in the architecture that config.json describes.";

const ONNX_NEEDS =
  'quantscope runs a plain ONNX export of an architecture that it converts, with config.json and the tokenizer beside it ' +
  'or one folder up. For an optimized file, use the export that it came from. For any other, compare outputs in ONNX Runtime';

export interface Job {
  given: Record<string, unknown>;
  workers?: number;
  signal: AbortSignal;
  /** Called from the last to the first when the job ends, or in Node if the process exits before. */
  cleanUps: (() => void)[];
  /** Gives what reports a stage's own fraction, where the stage is that part of the whole. */
  stage(stage: RunProgress['stage'], from: number, to: number): (fraction: number) => void;
}

/** Runs `work`, which the closing of any of the models aborts. */
export async function asJob<T>(
  models: readonly Model[],
  options: unknown,
  extraKeys: readonly string[],
  work: (job: Job) => Promise<T>,
): Promise<T> {
  const closed = models.map((model) => contentsOf(model).closed);
  const given = toOptionsRecord(options, [...KEYS, ...extraKeys]);
  const [onProgress, workers] = [toCallback<RunProgress>(given.onProgress, 'onProgress'), toWorkers(given.workers)];
  const { signal, release } = linkSignals(toSignal(given.signal), ...closed);
  const stage: Job['stage'] = (name, from, to) => {
    const start = performance.now();
    return (fraction) => {
      const elapsed = performance.now() - start;
      const isSettled = name === 'running' && elapsed > SETTLING_MS && fraction > 0;
      const left = isSettled && { secondsLeft: ((elapsed / 1000) * (1 - fraction)) / fraction };
      onProgress?.({ fraction: fraction === 1 ? to : from + (to - from) * fraction, stage: name, ...left });
    };
  };
  const cleanUps: Job['cleanUps'] = [];
  const cleanUp = () => {
    while (cleanUps.length > 0) cleanUps.pop()?.();
  };
  if (inNode) process.on('exit', cleanUp);
  try {
    throwIfAborted(signal);
    return await work({ given, workers, signal, cleanUps, stage });
  } catch (error) {
    throw toQuantscopeError(error);
  } finally {
    release();
    if (inNode) process.off('exit', cleanUp);
    cleanUp();
  }
}

/** The model with GGUF's names and settings, which is how every model is run. */
export async function prepare(
  model: Model,
  label: string,
  signal: AbortSignal,
  cleanUps?: Job['cleanUps'],
): Promise<{ gguf: Model; network: Network }> {
  const gguf = await convert(model, 'gguf', { signal }).catch((error) => {
    if (error instanceof QuantscopeError && error.message.startsWith('The model: '))
      throw new QuantscopeError(
        error.code,
        error.message.replace('The model', () => `Cannot run ${label}`),
      );
    if (!(error instanceof ConversionError)) throw error;
    const problem = `Cannot run ${label}: ${error.problem.replace(/\.$/, '')}`;
    if (contentsOf(model).onnx) throw new QuantscopeError(error.code, `${problem}. ${ONNX_NEEDS}`);
    if (error.code === 'UNSUPPORTED') throw cannotRun(label, error.problem, TO_GGUF);
    throw new QuantscopeError(error.code, `${problem}. Open its whole folder`);
  });
  // The model would otherwise keep every view of it alive.
  cleanUps?.push(gguf.close);
  const network = networkOf(contentsOf(gguf), label);
  // Such as a sliding window that GGUF loses, and so the run does too. Two others are said only where they matter.
  const lost = gguf.notices
    .filter((notice) => notice !== NO_POOLING && notice !== NORMALIZES)
    .map((notice) => `quantscope runs ${label} as converted to GGUF. ${notice}`);
  const graph = contentsOf(model).onnx ? [GRAPH_NOT_RUN] : [];
  return { gguf, network: { ...network, notices: [...graph, ...network.notices, ...lost] } };
}
