// Gets an analysis, and plans a size or a mix from it.
import { load, QuantscopeError } from '../../core/index.js';
import {
  type Analysis,
  analyze,
  exportPlan,
  type KlPlanOptions,
  type Model,
  type Plan,
  type PlanOptions,
  plan,
  planSchemes,
} from '../../models/index.js';
import { type Inputs, loadAnalysis } from '../inputs.js';
import { saveOutput } from '../output.js';
import { formatBytes, printableJson, withProgress } from '../terminal.js';
import type { Calibrate } from './calibrating.js';
import { type Given, mixIn } from './flags.js';
import { checkAnalysisNames } from './names.js';

/** docs/planning.md compares the plans from this sample with those from every row. */
const MIX_SAMPLE = { rows: 32 };
/** From about here, analysing every row takes more than a few seconds. */
const MANY_VALUES = 2 ** 24;

type Goal = PlanOptions | KlPlanOptions;

/** `plan`, with a budget that is too small refused in MB. The minimum is rounded up, so that it can be typed. */
async function planWithin(model: Model, analysis: Analysis, goal: Goal): Promise<Plan> {
  try {
    return await plan(model, analysis, goal);
  } catch (cause) {
    if (!(cause instanceof QuantscopeError && cause.code === 'BUDGET_TOO_SMALL' && 'maxBytes' in goal)) throw cause;
    const { range, tensors } = await plan(model, analysis, { ...goal, maxBytes: Number.POSITIVE_INFINITY });
    const { maxBytes } = goal;
    const budget = typeof maxBytes === 'number' ? formatBytes(maxBytes, Math.floor) : `the size of ${maxBytes}`;
    const pins = tensors.some(({ reason }) => reason === 'pinned') ? ' and these pins' : '';
    const least = `the minimum is ${formatBytes(range.min, Math.ceil)}, with the analysed schemes${pins}`;
    throw new QuantscopeError(cause.code, `The model cannot fit in ${budget}: ${least}`, { cause });
  }
}

/**
 * Where sizes follow from shapes, one row of each tensor is enough to refuse a wrong pin or an impossible budget. Gives
 * that rough plan, if there is one.
 */
async function tryOnOneRow({ model, options }: Inputs, schemes: string | string[], goal: Goal) {
  const { format, pin } = goal;
  const trial = await analyze(model, schemes, { ...options, format, sample: 1 });
  try {
    return await planWithin(model, trial, { format, pin, maxBytes: 'maxBytes' in goal ? goal.maxBytes : Infinity });
  } catch (error) {
    const varying = (await load()).formats().flatMap(({ name, bitsPerValue }) => (bitsPerValue === null ? name : []));
    if (!trial.schemes.some((scheme) => varying.includes(scheme.split(':')[0] as string))) throw error;
    return undefined;
  }
}

async function savedAnalysis(inputs: Inputs, path: string, calibrates: boolean): Promise<Analysis> {
  const { signal, importance } = inputs.options;
  const saved = await loadAnalysis(path, signal);
  checkAnalysisNames(inputs, saved);
  const { warn } = inputs.notices;
  if (calibrates && !saved.calibration)
    warn(['The analysis was made without --calibrate, so the plan gains nothing from it.']);
  else if (saved.weighted && !importance) warn(['The analysis used an importance matrix. Give the same --imatrix.']);
  if (!saved.weighted && importance) warn(['The analysis used no importance matrix, so neither does the plan.']);
  return saved;
}

async function newAnalysis(inputs: Inputs, values: Given, goal: Goal, calibrate?: Calibrate): Promise<Analysis> {
  const { model, about, screen, options, tell } = inputs;
  const schemes = values.schemes ?? planSchemes(goal.format);
  const isMix = mixIn(goal) !== undefined;
  // The usual schemes fit any mix, so there would be nothing to refuse.
  const isSafe = isMix && !values.pin && !values.schemes && !values['tensor-types'];
  const rough = isSafe ? undefined : await tryOnOneRow(inputs, schemes, goal);
  // Throws now, rather than after the analysis.
  if (rough?.notExportable && values['tensor-types']) exportPlan(rough);
  const sample = inputs.sample ?? (isMix || calibrate ? MIX_SAMPLE : undefined);
  if (!sample && (about.values ?? 0) > MANY_VALUES) {
    tell(`Note: Analysing every row. --sample-rows ${MIX_SAMPLE.rows} is much faster, and the size stays exact.`);
  }
  const calibration = await calibrate?.();
  const analysis = await withProgress('Analysing', screen, (onProgress) =>
    analyze(model, schemes, { ...options, format: goal.format, sample, calibration, onProgress }),
  );
  if (values['save-analysis']) await saveOutput(values['save-analysis'], printableJson(analysis), options.signal);
  return analysis;
}

export async function planFor(inputs: Inputs, values: Given, goal: Goal, calibrate?: Calibrate): Promise<Plan> {
  const { analysis: path } = values;
  const analysis = await (path === undefined
    ? newAnalysis(inputs, values, goal, calibrate)
    : savedAnalysis(inputs, path, Boolean(calibrate)));
  return planWithin(inputs.model, analysis, goal);
}
