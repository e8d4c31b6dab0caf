// Takes the pairs of two models through the workers, and puts the result together.
import { sizeOf } from '../../core/arguments.js';
import { loadModelsEngine, type ModelsEngine } from '../../core/engine/models-engine.js';
import { throwIfAborted } from '../../core/signals.js';
import { sampleRows } from '../analysis/sample.js';
import { partBytes } from '../analysis/totals.js';
import type { OpenContents } from '../tensors/contents.js';
import { holdsReals, isQuantized } from '../tensors/dtypes.js';
import { matrixOf, type Span } from '../tensors/tensor.js';
import type { Progress, Sample } from '../types/analysis.js';
import type { Diff } from '../types/diff.js';
import { type MeasuredPair, NO_SUMS } from '../workers/measure-pair.js';
import { createWorkerPool } from '../workers/model-pool.js';
import { errorsOf, type Finding, totalsOf } from './figures.js';
import { judge, type Yardstick, yardstickFor } from './judge.js';
import { compareMetadata } from './metadata.js';
import { type Both, both, isBuffer, type Pair, pairTensors, SIDES } from './pairing.js';
import { verdictOn } from './verdict.js';

interface Options {
  signal: AbortSignal;
  workers?: number;
  sample?: Sample;
  onProgress?: (progress: Progress) => void;
}

interface Work {
  pair: Pair;
  bits: Both<number>;
  yardstick: Yardstick;
  shape: readonly number[];
  spans: Span[];
  /** How many values are read on each side. */
  count: number;
  /** Or why there is none. */
  result?: MeasuredPair | string;
  rival?: Work;
}

function obstacleTo({ sides, misshapen }: Pair): string | undefined {
  const [a, b] = both(sides, ({ stored }) => stored);
  if (misshapen) return `The shapes are [${a.shape.join(', ')}] and [${b.shape.join(', ')}].`;
  if (a.unreadable) return `The original cannot be decoded. ${a.unreadable}`;
  return b.unreadable && `The other model's cannot be decoded. ${b.unreadable}`;
}

function toWork(engine: ModelsEngine, pair: Pair, parts: Both<Map<string, number>>, sample?: Sample): Work {
  const bits = both(pair.sides, ({ stored: { name, shape, byteLength } }, side) => {
    return (8 * (byteLength + (parts[side].get(name) ?? 0))) / (sizeOf(shape) || 1);
  });
  const [original, other] = pair.sides;
  // Where one side has been reshaped, the rows that matter are those that were quantized.
  const { shape } = (isQuantized(other.stored) ? other : original).values;
  const result = obstacleTo(pair) ?? (sizeOf(shape) === 0 ? { sums: NO_SUMS, trials: [] } : undefined);
  if (result) return { pair, bits, shape, result, yardstick: { trials: [] }, spans: [], count: 0 };
  const [rows, columns] = matrixOf(shape);
  const chosen = (sample && sampleRows(original.stored.name, shape, sample)?.rows) ?? [[0, rows]];
  const spans = chosen.map(([start, end]): Span => [start * columns, end * columns]);
  const count = spans.reduce((sum, [start, end]) => sum + end - start, 0);
  return { pair, bits, shape, spans, count, yardstick: yardstickFor(engine, pair, bits) };
}

/** Gives each work its `result`. */
async function measureAll(models: Both<OpenContents>, works: Work[], { signal, workers, onProgress }: Options) {
  const withRival = (work: Work) => (work.rival ? [work, work.rival] : [work]);
  const allValues = works.flatMap(withRival).reduce((sum, { count }) => sum + count, 0);
  const files = models.flatMap((model) => model.files);
  const pool = await createWorkerPool({ ...models[0], files }, allValues, { workers, signal });
  let [valuesDone, tensorsDone] = [0, 0];
  function announce(values: number): void {
    throwIfAborted(pool.signal);
    valuesDone += values;
    const fraction = tensorsDone === works.length ? 1 : Math.min(valuesDone / (allValues || 1), 0.999);
    onProgress?.({ fraction, tensorsDone, tensorCount: works.length });
  }
  // The largest go first, so that the lanes finish together.
  const queue = works.toSorted((a, b) => b.count - a.count).values();
  /** Gives how many of its values have not been announced. */
  async function measure(work: Work): Promise<number> {
    const { pair, shape, spans, count, yardstick } = work;
    const input = (posted: boolean) => {
      const [a, b] = both(pair.sides, ({ values }) => pool.portion(posted, values));
      const tensors: Both<typeof a.tensor> = [a.tensor, b.tensor];
      return { tensors, shape, spans, trials: yardstick.trials, floats: yardstick.floats, holdBytes: a.holdBytes };
    };
    let done = 0;
    for await (const step of work.result ? [] : pool.run('measurePair', input)) {
      if (typeof step !== 'number') work.result = step;
      else if (step > done) {
        announce((step - done) * count);
        done = step;
      }
    }
    return (1 - done) * count;
  }
  async function lane(): Promise<void> {
    for (const work of queue) {
      let rest = 0;
      for (const each of withRival(work)) rest += await measure(each);
      tensorsDone++;
      announce(rest);
    }
  }
  try {
    announce(0);
    await Promise.all(Array.from({ length: pool.lanes }, lane));
    throwIfAborted(pool.signal);
  } finally {
    pool.release();
  }
}

function closerOf(work: Work): Work {
  const errorOf = ({ result }: Work) => (typeof result === 'object' ? result.sums.squared : Number.POSITIVE_INFINITY);
  return work.rival && errorOf(work.rival) <= errorOf(work) ? work.rival : work;
}

function toFinding({ pair, bits, yardstick, shape, count }: Work, measured: MeasuredPair): Finding {
  const [original, other] = both(pair.sides, ({ stored }) => stored);
  const { sums } = measured;
  const errors = errorsOf(sums, count - sums.nonFinite);
  const { match, loosely } = judge(pair, yardstick, measured, errors.sqnrDb);
  // Values that agree confirm a guess. Those that do not may only show that it was wrong.
  const uncertain = pair.guessed && match !== 'identical' && match !== 'rounded';
  const values = sizeOf(shape);
  return {
    tensor: {
      ...{ name: original.name, otherName: other.name, shape: [...original.shape], otherShape: [...other.shape] },
      ...{ dtype: original.dtype, otherDtype: other.dtype, bits: bits[0], otherBits: bits[1], values },
      ...errors,
      match: uncertain ? 'unknown' : match,
      ...(uncertain && { uncertain }),
      ...(pair.tied && { tied: true }),
      ...(sums.nonFinite > 0 && { nonFinite: { count: sums.nonFinite, changed: sums.nonFiniteChanged } }),
      ...(count < values && { estimate: true }),
    },
    sums,
    weight: values / (count || 1),
    inTotals: !uncertain && !isBuffer(original) && (holdsReals(original) || holdsReals(other)),
    loosely,
  };
}

export async function compareModels(models: Both<OpenContents>, options: Options): Promise<Diff> {
  const { sample, signal } = options;
  const engine = await loadModelsEngine();
  const { notices: metadataNotices, ...metadata } = await compareMetadata(models, signal);
  const pairing = pairTensors(models);
  const parts = both(models, ({ tensors }) => partBytes(tensors));
  const workOn = (pair: Pair): Work => ({
    ...toWork(engine, pair, parts, sample),
    rival: pair.rival && workOn(pair.rival),
  });
  const tried = pairing.pairs.map(workOn);
  await measureAll(models, tried, options);
  const works = tried.map(closerOf);

  const findings = works.flatMap((work) => (typeof work.result === 'object' ? toFinding(work, work.result) : []));
  const skipped = works.flatMap(({ pair: { sides }, result }) =>
    typeof result === 'string' ? { name: sides[0].stored.name, otherName: sides[1].stored.name, reason: result } : [],
  );
  const { match, notices } = verdictOn(
    pairing,
    findings,
    skipped,
    both(models, ({ adapter }) => adapter),
  );
  if (models.every(({ onnx }) => onnx))
    notices.push('Only the weights of the two graphs are compared, not their nodes.');
  for (const [side, { roundsActivations: operators }] of models.entries()) {
    const unseen = 'which a comparison of weights does not see. Its outputs may be much further off';
    if (operators) notices.push(`The graph of ${SIDES[side]} also rounds activations (${operators}), ${unseen}.`);
  }
  const estimate = findings.some(({ tensor }) => tensor.estimate);
  if (estimate) notices.push('The figures are estimates from a sample of rows. A change in other rows goes unseen.');
  const [onlyInOriginal, onlyInOther] = both(pairing.unpaired, (tensors) => tensors.map(({ name }) => name));
  return {
    format: 'quantscope-diff',
    version: 1,
    match,
    ...(estimate && { estimate }),
    ...(sample && { sample }),
    tensors: findings.map(({ tensor }) => tensor),
    totals: totalsOf(findings),
    ...{ skipped, onlyInOriginal, onlyInOther },
    ...metadata,
    notices: [...pairing.notices, ...notices, ...metadataNotices],
  };
}
