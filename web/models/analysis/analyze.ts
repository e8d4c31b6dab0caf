// Measures schemes on every tensor of a model.
import { sizeOf, sum, toOptionsRecord } from '../../core/arguments.js';
import { loadModelsEngine } from '../../core/engine/models-engine.js';
import { canonicalScheme, toNotations } from '../../core/schemes.js';
import { linkSignals, throwIfAborted, toSignal } from '../../core/signals.js';
import type { Schemes } from '../../core/types.js';
import { keepReasons } from '../architectures/keep.js';
import { toCalibrator } from '../importance/calibration.js';
import { toImportance } from '../importance/weights.js';
import { inTensor } from '../tensors/chunks.js';
import { contentsOf } from '../tensors/contents.js';
import { quantizedTypes } from '../tensors/dtypes.js';
import type { StoredTensor } from '../tensors/tensor.js';
import type { Analysis, AnalysisProgress, AnalyzeOptions, TensorAnalysis } from '../types/analysis.js';
import type { Model } from '../types/model.js';
import type { Measured } from '../workers/measure.js';
import { createWorkerPool, isShareable, type ModelPool, toCallback, toWorkers } from '../workers/model-pool.js';
import { toFormat, WRITERS } from '../writers/table.js';
import { encodedIn, type Subject, toFindings } from './findings.js';
import { sampleRows, toSample } from './sample.js';
import { partBytes, totalOf } from './totals.js';

const OPTION_KEYS = ['signal', 'onProgress', 'workers', 'sample', 'importance', 'calibration', 'format'];
/** About how much of a calibrated analysis goes to running the model. */
const RUNNING_SHARE = 0.8;

interface Work extends Subject {
  values: number;
  importance?: Float32Array;
}

/**
 * The schemes of each of a tensor's tasks. A tensor that is more than one lane's share of the work is measured by
 * several at once. Schemes do not affect each other, so the result is the same.
 */
function divide(schemes: readonly string[], { tensor, values }: Work, laneShare: number): string[][] {
  const divisible = isShareable(tensor) && tensor.data.location.kind !== 'url';
  const parts = Math.max(1, divisible ? Math.min(schemes.length, Math.floor(values / laneShare + 0.5)) : 1);
  const edge = (part: number) => Math.floor((schemes.length * part) / parts);
  return Array.from({ length: parts }, (_, part) => schemes.slice(edge(part), edge(part + 1)));
}

/** Calls `advance` with the number of values that each step has dealt with. */
async function measureTensor(
  pool: ModelPool,
  { tensor, selection, importance, values }: Work,
  parts: readonly string[][],
  advance: (values: number) => void,
): Promise<Measured> {
  const measurePart = async (schemes: string[], part: number) => {
    const input = (posted: boolean) => ({
      ...pool.portion(posted, tensor, selection),
      ...{ schemes, importance, describe: part === 0 },
    });
    let done = 0;
    let measured: Measured = { reports: [] };
    for await (const step of pool.run('measure', input)) {
      if (typeof step !== 'number') measured = step;
      else if (step > done) {
        advance(((step - done) * values) / parts.length);
        done = step;
      }
    }
    return { measured, rest: ((1 - done) * values) / parts.length };
  };
  const results = await Promise.all(parts.map(measurePart));
  advance(sum(results.map(({ rest }) => rest)));
  return { ...results[0]?.measured, reports: results.flatMap(({ measured }) => measured.reports) };
}

/** Statistics, flags and a report for each scheme on every tensor, and each scheme's total for the model. */
export async function analyze(model: Model, schemes: Schemes, options?: AnalyzeOptions): Promise<Analysis> {
  const contents = contentsOf(model);
  const given = toOptionsRecord(options, OPTION_KEYS);
  const [signal, workers, sample] = [toSignal(given.signal), toWorkers(given.workers), toSample(given.sample)];
  const onProgress = toCallback<AnalysisProgress>(given.onProgress, 'onProgress');
  const calibrator = toCalibrator(model, given);
  const weights = toImportance(given.importance, contents.tensors);
  const engine = await loadModelsEngine();
  const names = toNotations(schemes).map((scheme) => canonicalScheme(engine, scheme));
  const writer = given.format === undefined ? undefined : WRITERS[toFormat(given.format)];
  const heldAs = (tensor: StoredTensor, scheme: string) =>
    writer?.heldAs && writer.stores(scheme) ? writer.heldAs(engine, model, tensor, scheme) : scheme;

  const start = calibrator ? RUNNING_SHARE : 0;
  const linked = linkSignals(signal, contents.closed);
  const onFraction = (fraction: number) =>
    onProgress?.({ fraction: start * fraction, tensorsDone: 0, tensorCount: contents.tensors.length });
  const sensitivities = await (
    calibrator?.measure({ workers, signal: linked.signal, onFraction }) ?? Promise.resolve(undefined)
  ).finally(linked.release);

  const reasons = keepReasons(contents);
  const parts = partBytes(contents.tensors);
  const works = contents.tensors.map((tensor, index): Work => {
    const selection = sample && !tensor.unreadable ? sampleRows(tensor.name, tensor.shape, sample) : undefined;
    const values = tensor.unreadable ? 0 : sizeOf((selection ?? tensor).shape);
    return {
      tensor,
      partBytes: parts.get(tensor.name) ?? 0,
      kept: reasons[index],
      held: reasons[index] ? names : names.map((scheme) => heldAs(tensor, scheme)),
      selection,
      values,
      importance: sensitivities?.get(tensor.name)?.importance ?? weights.get(tensor.name)?.columns,
    };
  });
  const allValues = sum(works.map(({ values }) => values));
  const pool = await createWorkerPool(contents, allValues * Math.max(encodedIn(names).length, 1), { workers, signal });

  const tensors: TensorAnalysis[] = new Array(works.length);
  let [valuesDone, tensorsDone] = [0, 0];
  function announce(tensor?: TensorAnalysis): void {
    throwIfAborted(pool.signal);
    const fraction =
      tensorsDone === works.length ? 1 : Math.min(start + ((1 - start) * valuesDone) / (allValues || 1), 0.999);
    onProgress?.({ fraction, tensorsDone, tensorCount: works.length, ...(tensor && { tensor }) });
  }
  // The largest go first, so that the lanes finish together.
  const queue = [...works.entries()].sort(([, a], [, b]) => b.values - a.values).values();
  async function lane(): Promise<void> {
    for (const [index, work] of queue) {
      const { name, unreadable } = work.tensor;
      const measured: Measured = unreadable
        ? { reports: [], fault: { code: 'UNSUPPORTED', error: unreadable } }
        : await measureTensor(
            pool,
            work,
            divide(encodedIn(work.held), work, (allValues || 1) / pool.lanes),
            (values) => {
              valuesDone += values;
              announce();
            },
          ).catch((error) => Promise.reject(error?.name === 'QuantscopeError' ? inTensor(name, error) : error));
      const sensitivity = sensitivities?.get(name)?.factor;
      tensors[index] = {
        ...toFindings(engine, work, names, measured),
        ...(sensitivity !== undefined && { sensitivity }),
      };
      tensorsDone++;
      announce(tensors[index]);
    }
  }
  try {
    announce();
    await Promise.all(Array.from({ length: pool.lanes }, lane));
    throwIfAborted(pool.signal);
  } finally {
    pool.release();
  }

  const quantized = quantizedTypes(contents.tensors);
  return {
    format: 'quantscope-analysis',
    version: 1,
    schemes: names,
    source: {
      values: sum(
        tensors.map(({ shape, scaleOf, uncounted }) => (scaleOf === undefined && !uncounted ? sizeOf(shape) : 0)),
      ),
      bytes: sum(tensors.map(({ byteLength }) => byteLength)),
      ...(quantized.length > 0 && { quantized }),
    },
    ...(contents.notices.length > 0 && { notices: [...contents.notices] }),
    ...(tensors.some(({ estimate }) => estimate) && { estimate: true }),
    ...(sample && { sample }),
    ...(weights.size > 0 && { weighted: true }),
    ...(calibrator && { calibration: { ...calibrator.about } }),
    tensors,
    totals: names.map((scheme, index) => totalOf(tensors, scheme, index)),
  };
}
