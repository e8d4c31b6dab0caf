// `diff`. What it needs is loaded when it is first called.
import { toOptionsRecord } from '../../core/arguments.js';
import { toQuantscopeError } from '../../core/errors.js';
import { linkSignals, throwIfAborted, toSignal } from '../../core/signals.js';
import { toSample } from '../analysis/sample.js';
import { contentsOf } from '../tensors/contents.js';
import type { Progress } from '../types/analysis.js';
import type { Diff, DiffOptions } from '../types/diff.js';
import type { Model } from '../types/model.js';
import { toCallback, toWorkers } from '../workers/model-pool.js';

/** Pairs the tensors of two models in any formats, measures each pair, and lists the settings that differ. */
export async function diff(original: Model, other: Model, options?: DiffOptions): Promise<Diff> {
  const [first, second] = [contentsOf(original), contentsOf(other)];
  const given = toOptionsRecord(options, ['signal', 'onProgress', 'workers', 'sample']);
  const [workers, sample] = [toWorkers(given.workers), toSample(given.sample)];
  const onProgress = toCallback<Progress>(given.onProgress, 'onProgress');
  const { signal, release } = linkSignals(toSignal(given.signal), first.closed, second.closed);
  try {
    throwIfAborted(signal);
    const { compareModels } = await import('./compare.js');
    return await compareModels([first, second], { signal, workers, sample, onProgress });
  } catch (error) {
    throwIfAborted(signal);
    throw toQuantscopeError(error);
  } finally {
    release();
  }
}
