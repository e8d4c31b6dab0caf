// Chooses a scheme for each tensor, so that the written file fits a budget with the least weighted error.
import { sum, toOptionsRecord } from '../../core/arguments.js';
import { loadModelsEngine, type ModelsEngine } from '../../core/engine/models-engine.js';
import { QuantscopeError, wrongArgument } from '../../core/errors.js';
import { fillsMix, MIXES, mixNamed } from '../../core/mixes.js';
import { canonicalScheme } from '../../core/schemes.js';
import { parseAnalysis } from '../analysis/json.js';
import { keepReasons } from '../architectures/keep.js';
import { THIN_CALIBRATION } from '../importance/calibration.js';
import { quoted, someOf } from '../limits.js';
import { contentsOf } from '../tensors/contents.js';
import type { Analysis, TensorAnalysis } from '../types/analysis.js';
import type { Model } from '../types/model.js';
import type { KlPlanOptions, Mix, Plan, PlanFormat, PlannedTensor, PlanOptions } from '../types/plan.js';
import { applyPins, toPins } from '../writers/pins.js';
import { checkWritable, toFormat, WRITERS } from '../writers/table.js';
import type { Sizing } from '../writers/writer.js';
import { checkSameModel } from './agreement.js';
import { asStored, type Candidate, measured, pinned, type Target, withScalesFolded } from './candidates.js';
import { whyNotExportable } from './export.js';
import { tensorWeights } from './factors.js';
import { doubtNotices } from './loss.js';
import { mixBytes } from './mix-size.js';

/** The schemes to analyse for a plan: a ladder from 2.6 to 16 bits a value, with rungs for any length of row. */
export const planSchemes = (format: PlanFormat): string[] => [...WRITERS[toFormat(format)].ladder];

/** The mixes of llama.cpp whose names `maxBytes` takes, from the smallest. */
export const planMixes = (): Mix[] => [...MIXES];

interface Item {
  tensor: TensorAnalysis;
  reason: PlannedTensor['reason'];
  weight: number;
  candidates: Candidate[];
}

/** One candidate for each item, and the size of the file that they make. */
interface Outcome {
  picks: Candidate[];
  bytes: number;
}

function toItems(target: Target, analysis: Analysis, pin: unknown) {
  const { engine, model } = target;
  const kept = keepReasons(contentsOf(model));
  const weights = analysis.calibration
    ? analysis.tensors.map(({ sensitivity }) => sensitivity)
    : tensorWeights(model, analysis.tensors);
  const pins = applyPins(
    pin,
    analysis.tensors.map(({ name }, index) => ({ name, kept: kept[index] !== undefined })),
  );
  const unfit: string[] = [];
  const items = withScalesFolded(analysis.tensors).map((tensor, index): Item => {
    const [scheme, weight] = [pins.schemes[index], weights[index] ?? 0];
    // A calibration measures only the matrices that GGUF would quantize. Any other source may have more, which stay.
    const isUnmeasured = weights[index] === undefined && !kept[index];
    if (isUnmeasured && contentsOf(model).gguf) {
      throw new QuantscopeError(
        'INVALID_ARGUMENT',
        `The analysis was edited: ${quoted(tensor.name)} has no sensitivity`,
      );
    }
    if (scheme !== undefined) {
      const candidate = pinned(target, tensor, scheme);
      const isUnknown = isUnmeasured && candidate.scheme !== 'keep';
      return { tensor, weight, reason: 'pinned', candidates: [isUnknown ? { ...candidate, error: null } : candidate] };
    }
    if (isUnmeasured) return { tensor, weight, reason: 'kept', candidates: [asStored(tensor)] };
    const options = kept[index] ? [] : measured(target, tensor);
    if (options.length > 0) return { tensor, weight, reason: 'chosen', candidates: [asStored(tensor), ...options] };
    if (!kept[index]) unfit.push(quoted(tensor.name));
    return { tensor, weight: 0, reason: 'kept', candidates: [asStored(tensor)] };
  });
  // A mistyped scheme is refused even where its pin changes nothing.
  for (const [, scheme] of toPins(pin)) canonicalScheme(engine, scheme);
  const notices =
    unfit.length > 0 ? [`No analysed scheme can take ${someOf(unfit)}, so the plan copies it as stored.`] : [];
  return { items, notices: [...pins.notices, ...notices, ...doubtNotices(items)] };
}

/** Solves for a budget on the tensors' padded bytes, and measures the whole file. */
function optimiser(engine: ModelsEngine, items: readonly Item[], { footprint, fileBytes }: Sizing) {
  const footprints = items.map(({ tensor, candidates }) => candidates.map((each) => footprint(tensor, each)));
  const candidates = items.flatMap((item) => item.candidates);
  const sizes = Float64Array.from(footprints.flat());
  const costs = Float64Array.from(
    items.flatMap((item) => item.candidates.map(({ error }) => item.weight * (error ?? 0))),
  );
  const first = new Int32Array(items.length + 1);
  for (const [index, item] of items.entries()) first[index + 1] = (first[index] as number) + item.candidates.length;

  return {
    leastData: sum(footprints.map((each) => Math.min(...each))),
    async solve(dataBudget: number): Promise<Outcome & { data: number }> {
      const chosen = engine.call((wasm) => wasm.solveKnapsack(first, sizes, costs, dataBudget));
      const picks = Array.from(chosen, (index) => candidates[index] as Candidate);
      const data = sum(Array.from(chosen, (index) => sizes[index] as number));
      const choices = () => picks.map(({ scheme }, index) => ({ name: (items[index] as Item).tensor.name, scheme }));
      return { picks, data, bytes: await fileBytes(choices, data) };
    },
  };
}

/** All that does not depend on the budget. */
async function prepare(model: Model, saved: Analysis, format: PlanFormat, pin: unknown) {
  const warnings = checkWritable(model, format);
  const analysis = parseAnalysis(saved);
  checkSameModel(model, analysis);
  const writer = WRITERS[format];
  if (analysis.schemes.length > 0 && !analysis.schemes.some(writer.stores)) {
    throw new QuantscopeError(
      'INVALID_ARGUMENT',
      `${writer.title} can store none of the analysed schemes (${someOf(analysis.schemes)}). Use the usual ones, such as ${writer.ladder[2]}, which planSchemes('${format}') lists`,
    );
  }
  const engine = await loadModelsEngine();
  const { items, notices } = toItems({ engine, model, writer }, analysis, pin);
  const { leastData, solve } = optimiser(engine, items, writer.sizing(model, analysis.weighted));
  const [smallest, best] = [await solve(leastData), await solve(Number.POSITIVE_INFINITY)];
  const { weighted, calibration } = analysis;
  return {
    items,
    solve,
    smallest,
    best,
    importance: weighted === true,
    calibration,
    notices: [...warnings, ...notices, ...(calibration?.thin ? [THIN_CALIBRATION] : [])],
  };
}
type Prepared = Awaited<ReturnType<typeof prepare>>;

/** A slider asks for many budgets with all else the same. */
const lastPrepared = new WeakMap<Model, { analysis: Analysis; settings: string; prepared: Prepared }>();

async function preparedFor(model: Model, analysis: Analysis, format: PlanFormat, pin: unknown): Promise<Prepared> {
  contentsOf(model); // Refuses a closed model.
  const settings = JSON.stringify([format, toPins(pin)]);
  const last = lastPrepared.get(model);
  if (last && last.analysis === analysis && last.settings === settings) return last.prepared;
  const prepared = await prepare(model, analysis, format, pin);
  lastPrepared.set(model, { analysis, settings, prepared });
  return prepared;
}

async function withinBudget({ items, solve, smallest, best }: Prepared, maxBytes: number) {
  // On tiny tensors, describing a scheme in a safetensors header can cost more than the scheme saves.
  const range = { min: Math.min(smallest.bytes, best.bytes), max: best.bytes };
  if (maxBytes >= best.bytes) return { range, ...best };
  if (maxBytes < range.min) {
    const hasPins = items.some(({ reason }) => reason === 'pinned');
    throw new QuantscopeError(
      'BUDGET_TOO_SMALL',
      `The model cannot fit in ${maxBytes} bytes: the minimum is ${range.min} bytes, with the analysed ` +
        `schemes${hasPins ? ' and these pins' : ''}`,
    );
  }
  // A header may depend on the schemes, so the room for data is corrected until the whole file fits.
  let dataBudget = maxBytes - (smallest.bytes - smallest.data);
  while (dataBudget > smallest.data) {
    const outcome = await solve(dataBudget);
    if (outcome.bytes <= maxBytes) return { range, ...outcome };
    dataBudget = Math.min(dataBudget - 1, maxBytes - (outcome.bytes - outcome.data));
  }
  return { range, ...smallest };
}

/** With a calibration, the predicted loss. It is NaN if a pinned scheme was not analysed. */
const totalLoss = (items: readonly Item[], picks: readonly Candidate[]): number =>
  sum(items.map(({ weight }, index) => weight * (picks[index]?.error ?? Number.NaN)));

function unpredicted(items: readonly Item[], picks: readonly Candidate[]): string {
  const index = picks.findIndex(({ error }) => error === null);
  const pin = `${quoted(items[index]?.tensor.name ?? '')} is pinned to ${picks[index]?.scheme}, which was not analysed`;
  return `${pin}, so the loss cannot be predicted. Add it to the schemes to analyse`;
}

/** The least budget whose plan is predicted to lose no more than `maxKl`. */
async function budgetFor(prepared: Prepared, maxKl: number): Promise<number> {
  const { items, smallest, best } = prepared;
  const least = totalLoss(items, best.picks);
  if (Number.isNaN(least)) throw new QuantscopeError('INVALID_ARGUMENT', unpredicted(items, best.picks));
  if (least > maxKl) {
    const problem = `the least that these pins allow is ${least.toPrecision(3)}`;
    throw new QuantscopeError('BUDGET_TOO_SMALL', `No plan has a predicted KL within ${maxKl}: ${problem}`);
  }
  let [tooSmall, enough] = [Math.min(smallest.bytes, best.bytes) - 1, best.bytes];
  while (enough - tooSmall > 1) {
    const budget = Math.floor((tooSmall + enough) / 2);
    if (totalLoss(items, (await withinBudget(prepared, budget)).picks) <= maxKl) enough = budget;
    else tooSmall = budget;
  }
  return enough;
}

function checkMaxKl(maxKl: unknown, maxBytes: unknown, { calibration }: Prepared): void {
  const refuse = (problem: string) => new QuantscopeError('INVALID_ARGUMENT', problem);
  if (!(typeof maxKl === 'number' && maxKl > 0)) throw wrongArgument('maxKl', 'a number above 0', maxKl);
  if (maxBytes !== undefined) throw refuse('Give maxBytes or maxKl, but not both');
  if (!calibration) throw refuse('A limit on KL needs an analysis that was made with a calibration');
  if (calibration.kind !== 'language') throw refuse('An embedding model has no KL divergence. Give it a size');
}

function objective(items: readonly Item[], picks: readonly Candidate[]): number {
  const weights = items.map(({ weight }, index) => (picks[index]?.error === null ? 0 : weight));
  return sum(weights.map((weight, index) => weight * (picks[index]?.error ?? 0))) / (sum(weights) || 1);
}

function checkBudget(maxBytes: unknown, format: PlanFormat): void {
  const mix = mixNamed(maxBytes);
  if (!mix && !(typeof maxBytes === 'number' && maxBytes >= 0)) {
    throw wrongArgument('maxBytes', `a number from 0, or one of ${MIXES.join(', ')}`, maxBytes);
  }
  if (mix && format !== 'gguf') {
    throw new QuantscopeError(
      'INVALID_ARGUMENT',
      `${mix} is the size of a GGUF file. For ${format}, give a number of bytes`,
    );
  }
}

const shortOf = (mix: Mix, share: number): string =>
  `The file takes only ${Math.floor(100 * share)}% of the size of ${mix}, since the source, the pins and the analysed ` +
  `schemes leave no use for the rest. It is not labelled ${mix}.`;

/**
 * Works from the analysis alone, so a new budget or new pins need no second look at the weights. Part of the work is
 * kept for the next call, so change a copy of an analysis rather than the one that was passed.
 */
export async function plan(model: Model, analysis: Analysis, options: PlanOptions | KlPlanOptions): Promise<Plan> {
  const { maxBytes: budget, maxKl, pin, ...rest } = toOptionsRecord(options, ['maxBytes', 'maxKl', 'format', 'pin']);
  const format = toFormat(rest.format);
  if (maxKl === undefined) checkBudget(budget, format);
  const prepared = await preparedFor(model, analysis, format, pin);
  if (maxKl !== undefined) checkMaxKl(maxKl, budget, prepared);
  const mix = mixNamed(budget);
  const maxBytes = mix
    ? await mixBytes(await loadModelsEngine(), model, mix)
    : ((budget as number | undefined) ?? (await budgetFor(prepared, maxKl as number)));
  const { items, importance, calibration, notices } = prepared;
  const { title, mostBytes = Number.POSITIVE_INFINITY } = WRITERS[format];
  const isCapped = Math.min(maxBytes, prepared.best.bytes) > mostBytes;
  const limit = `One ${title} file holds at most ${mostBytes} bytes`;
  if (prepared.smallest.bytes > mostBytes)
    throw new QuantscopeError('LIMIT_EXCEEDED', `${limit}, but this model needs ${prepared.smallest.bytes} or more`);
  const { range, picks, bytes } = await withinBudget(prepared, Math.floor(Math.min(maxBytes, mostBytes)));
  const notExportable = format === 'gguf' && whyNotExportable(model, analysis, picks);
  const loss = calibration && totalLoss(items, picks);
  const isUnpredicted = Number.isNaN(loss);
  return {
    version: 1,
    format,
    // JSON has no infinity.
    maxBytes: Number.isFinite(maxBytes) ? Math.floor(maxBytes) : bytes,
    ...(mix && { mix }),
    bytes,
    range,
    error: objective(items, picks),
    importance,
    ...(calibration && { calibrated: true }),
    ...(calibration &&
      !isUnpredicted && { [calibration.kind === 'language' ? 'predictedKl' : 'predictedDrift']: loss }),
    ...(notExportable && { notExportable }),
    tensors: items.map(({ tensor: { name, shape, dtype }, reason }, index) => {
      const { scheme, bytes, sqnrDb } = picks[index] as Candidate;
      return { name, shape: [...shape], dtype, scheme, bytes, reason, sqnrDb };
    }),
    notices: [
      ...notices,
      ...(isCapped ? [`${limit}, so the plan stays within that.`] : []),
      ...(isUnpredicted ? [`${unpredicted(items, picks)}.`] : []),
      ...(mix && !fillsMix(bytes, maxBytes) ? [shortOf(mix, bytes / maxBytes)] : []),
    ],
  };
}
