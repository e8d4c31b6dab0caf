// From a choice to its plan. One scheme for the whole model is a plan too, with a last pin that matches everything.
import * as models from '../../../models/index.js';
import { answer } from '../../../views/compute/service.js';
import { type Choice, type ExportName, nameFor, type PlanSummary, type Sizes } from '../protocol.js';
import { current, needed } from './held.js';
import { summarisePlan } from './summaries.js';

/** Without a size, the plan gets this mix, or else about as many bits for each value. */
const [USUAL_MIX, USUAL_BITS] = ['Q4_K_M', 5] as const;
const CURVE_POINTS = 32;

type Within = (maxBytes: models.PlanOptions['maxBytes']) => Promise<models.Plan>;

export const lossOf = (plan: models.Plan): number | undefined => plan.predictedKl ?? plan.predictedDrift;

async function sizesOf(within: Within, { format, range, calibrated }: models.Plan): Promise<Sizes> {
  const sizes: Sizes = { range, mixes: [], curve: [] };
  for (const name of format === 'gguf' ? models.planMixes() : []) {
    const { value } = await answer(() => within(name));
    // A source that is smaller than the mix would give the same file under every name.
    if (value && value.maxBytes <= range.max) sizes.mixes.push({ name, bytes: value.bytes });
  }
  for (let point = 0; calibrated && point < CURVE_POINTS; point++) {
    const planned = await within(Math.ceil(range.min * (range.max / range.min) ** (point / CURVE_POINTS)));
    const loss = lossOf(planned);
    if (loss && planned.bytes !== sizes.curve.at(-1)?.bytes) sizes.curve.push({ bytes: planned.bytes, loss });
  }
  return sizes;
}

/** A budget outside the range gets the plan at that end of it. */
export async function planFor({ analysis: analysisKey, format, pins, chosen, mix, budget }: Choice) {
  const { family, member } = current();
  const from = needed(member.analyses.get(analysisKey));
  const within = (maxBytes: Parameters<Within>[0], pin = pins) =>
    models.plan(member.model, from.analysis, { maxBytes, format, pin });
  const key = JSON.stringify([format, pins]);
  if (from.offer?.key !== key) {
    const best = await within(Number.POSITIVE_INFINITY);
    const pinned = Uint8Array.from(best.tensors, ({ reason }) => Number(reason === 'pinned'));
    from.offer = { key, pinned, sizes: await sizesOf(within, best) };
  }
  const { sizes, pinned } = from.offer;
  const { min, max } = sizes.range;
  const { tensors, values } = member.about;

  async function named(): Promise<models.Plan | undefined> {
    if (chosen === undefined) return mix === undefined ? undefined : within(mix as models.Mix);
    const isAnyFree = tensors.some(({ kept }, index) => !kept && !pinned[index]);
    return within(Number.POSITIVE_INFINITY, isAnyFree ? [...pins, ['*', chosen]] : pins);
  }
  function sized(): Promise<models.Plan> {
    if (budget !== undefined) return within(Math.max(budget, min));
    if (sizes.mixes.some(({ name }) => name === USUAL_MIX)) return within(USUAL_MIX);
    const usual = Number(Math.max((values * USUAL_BITS) / 8, 1.1 * min).toPrecision(2));
    return within(Math.max(Math.min(Math.round(usual), max), min));
  }
  const { value, failure: refusal } = await answer(named);
  const plan = value ?? (await (refusal?.code === 'BUDGET_TOO_SMALL' ? within(min) : sized()));
  const asked = value ? plan.maxBytes : (budget ?? plan.maxBytes);
  return { family, member, from, plan, sizes, pinned, refusal, budget: asked, chosen: value && chosen };
}

export type Planned = Awaited<ReturnType<typeof planFor>>;

function exported({ family: { name }, from, plan }: Planned): models.PlanExport {
  return models.exportPlan(plan, {
    source: name,
    output: nameFor(name, 'plan.gguf'),
    tensorTypes: nameFor(name, 'tensor-types.txt'),
    imatrix: from.guide.importance?.file?.name,
  });
}

export async function plan(choice: Choice): Promise<PlanSummary> {
  const planned = await planFor(choice);
  const { family, member, from, plan, sizes, pinned, refusal, budget, chosen } = planned;
  // That the source is quantized holds for any format, and the view says it in its own words.
  const warnings = models.checkWritable(member.model, 'safetensors');
  // llama-quantize would not round as a calibration does.
  const isExportable = plan.format === 'gguf' && member === family.original && !plan.calibrated;
  return {
    ...{ ...sizes, model: member.id, budget, chosen, mix: plan.mix, refusal, pinned },
    ...{ bytes: plan.bytes, error: plan.error, predicted: lossOf(plan) },
    ...{ estimate: from.findings.estimate, weighted: plan.importance },
    ...summarisePlan(plan, member.about.tensors),
    notices: [
      ...new Set([
        ...plan.notices.filter((notice) => !warnings.includes(notice)),
        ...(from.guide.calibration?.notices ?? []),
        ...(isExportable && plan.notExportable
          ? [`There is no command for llama-quantize: ${plan.notExportable}.`]
          : []),
      ]),
    ],
    command: isExportable && !plan.notExportable ? exported(planned).command : undefined,
  };
}

export async function exportAs(kind: ExportName, choice: Choice): Promise<Blob> {
  const planned = await planFor(choice);
  const pieces: Record<ExportName, () => string[]> = {
    'analysis.json': () => [...models.serializeAnalysis(planned.from.analysis, 'json')],
    'analysis.csv': () => ['\uFEFF', ...models.serializeAnalysis(planned.from.analysis, 'csv')],
    'plan.json': () => [JSON.stringify(planned.plan)],
    'tensor-types.txt': () => [exported(planned).tensorTypes],
  };
  return new Blob(pieces[kind](), { type: 'application/octet-stream' });
}
