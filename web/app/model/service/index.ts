// The Model view's side of the service. It holds the open model, its analyses and its plan.

import { QuantscopeError } from '../../../core/index.js';
import * as models from '../../../models/index.js';
import { toModelSource } from '../../../views/compute/loader.js';
import type { Answer } from '../../../views/compute/protocol.js';
import { answer, service as shared } from '../../../views/compute/service.js';
import {
  type AnalysisRequest,
  type AnalysisSummary,
  type ExportName,
  type ModelSummary,
  nameFor,
  type OpenRequest,
  type PlanRequest,
  type PlanSummary,
  type Saved,
  type SaveRequest,
} from '../protocol.js';
import type { ModelSource } from '../state.js';
import { addTensor, emptyAnalysis, summariseModel, summarisePlan } from './summaries.js';

/** Without a budget, the plan gets about what llama.cpp's usual 4-bit files take. */
const USUAL_BITS = 5;
/** So that Back, or turning an option off again, needs no second look at the weights. */
const MOST_ANALYSES = 3;

interface Analysed {
  analysis: models.Analysis;
  findings: AnalysisSummary;
  importance?: models.Importance;
  importanceName?: string;
  /** The budgets worth asking for, with the last format and pins. */
  bounds?: { key: string; range: models.Plan['range'] };
}

interface Held {
  model: models.Model;
  opened: Omit<ModelSummary, 'key'>;
  analyses: Map<string, Analysed>;
  analysed?: Analysed;
  planned?: { plan: models.Plan; from: Analysed };
}

/** What has been made of one source. The conversion is kept, so that changing the output back and forth is quick. */
interface Family {
  key: string;
  original: Held;
  converted?: Held;
}

type Task = 'open' | 'analyze' | 'save';

const running = new Map<Task, AbortController>();
let family: Family | undefined;
/** The member of the family that is analysed, planned and saved. */
let held: Held | undefined;
let lastId = 0;
let underWay: AnalysisSummary | undefined;
let saving: Promise<unknown> = Promise.resolve();
let savedFraction = 0;

function start(task: Task): AbortSignal {
  const controller = new AbortController();
  running.set(task, controller);
  return controller.signal;
}

/** The view asks in order, so this fails only for a request that a newer model has overtaken. */
function needed<T>(value: T | undefined): T {
  if (value === undefined) throw new QuantscopeError('ABORTED', 'Another model has been opened');
  return value;
}

/** A file that is being saved from the old model is finished first. */
function hold(next?: Family, member?: Held): void {
  const old = family;
  if (member !== held) running.get('analyze')?.abort();
  [family, held] = [next, member];
  if (old !== next) void saving.then(() => old?.original.model.close());
}

async function toHeld(source: ModelSource, original: models.Model, model = original): Promise<Held> {
  const formatTable = await unwrap(shared.formats());
  return {
    model,
    opened: { id: ++lastId, formatTable, ...summariseModel(source, original, model) },
    analyses: new Map(),
  };
}

/** The value of a call to the shared service. Its failure is thrown. */
async function unwrap<T>(call: Promise<Answer<T>>): Promise<T> {
  const { value, failure } = await call;
  if (failure) throw new QuantscopeError(failure.code, failure.message);
  return value;
}

async function measure({ model, opened }: Held, request: AnalysisRequest, signal: AbortSignal): Promise<Analysed> {
  const schemes = [...new Set(await unwrap(shared.canonical(request.schemes.join(' '))))];
  const importance = request.importance && (await models.readImportance(request.importance, { signal }));
  const positions = new Map(model.tensors.map(({ name }, index) => [name, index]));
  const findings = emptyAnalysis(++lastId, opened, schemes);
  underWay = findings;
  const onProgress = ({ fraction, tensorsDone, tensor }: models.AnalysisProgress) => {
    Object.assign(findings, { fraction, tensorsDone });
    if (tensor) addTensor(findings, positions.get(tensor.name) as number, tensor);
  };
  const analysis = await models.analyze(model, schemes, { signal, onProgress, importance, sample: !request.exact });
  findings.totals = analysis.totals;
  return { analysis, findings, importance, importanceName: request.importance?.name };
}

function exported({ opened, planned }: Held): models.PlanExport {
  const { plan, from } = needed(planned);
  return models.exportPlan(plan, {
    source: opened.name,
    output: nameFor(opened.name, 'plan.gguf'),
    tensorTypes: nameFor(opened.name, 'tensor-types.txt'),
    imatrix: from.importanceName,
  });
}

/** Each piece becomes a blob at once, which lets the browser move it out of memory. */
async function gather(stream: ReadableStream<Uint8Array>): Promise<Blob> {
  const parts: Blob[] = [];
  await stream.pipeTo(new WritableStream({ write: (piece) => void parts.push(new Blob([piece as BlobPart])) }));
  return new Blob(parts, { type: 'application/octet-stream' });
}

/** A stream that fails or is stopped leaves nothing in the file. */
async function store(stream: ReadableStream<Uint8Array>, target: FileSystemFileHandle): Promise<undefined> {
  try {
    await stream.pipeTo(await target.createWritable());
  } catch (error) {
    if (error instanceof QuantscopeError) throw error;
    throw new QuantscopeError('IO', `Cannot write ${target.name}: ${(error as Error).message}`, { cause: error });
  }
}

export const modelService = {
  /** A source that fails leaves the model before it open. One that does not convert is opened as it is. */
  async open(key: string, { source: keyed, gguf }: OpenRequest): Promise<ModelSummary> {
    const signal = start('open');
    const source = keyed.source as ModelSource;
    const next: Family =
      family?.key === keyed.key
        ? family
        : { key: keyed.key, original: await toHeld(source, await models.open(toModelSource(source), { signal })) };
    const { model, opened } = next.original;
    const { value: member = next.original, failure: refusal } = await answer(async () => {
      if (!gguf || opened.outputs.includes('gguf')) return next.original;
      next.converted ??= await toHeld(source, model, await models.convert(model, 'gguf', { signal }));
      return next.converted;
    });
    if (refusal?.code === 'ABORTED') {
      if (next !== family) model.close();
      throw new QuantscopeError(refusal.code, refusal.message);
    }
    hold(next, member);
    return { ...member.opened, key, refusal };
  },

  /** `key` names the request. */
  async analyze(key: string, request: AnalysisRequest): Promise<AnalysisSummary> {
    const on = needed(held);
    underWay = undefined;
    const analysed = on.analyses.get(key) ?? (await measure(on, request, start('analyze')));
    on.analyses.delete(key);
    on.analyses = new Map([...on.analyses, [key, analysed] as const].slice(-MOST_ANALYSES));
    on.analysed = analysed;
    return analysed.findings;
  },

  /** A budget outside the range gets the plan at that end of it. */
  async plan({ format, budget, pins: pin }: PlanRequest): Promise<PlanSummary> {
    const on = needed(held);
    const from = needed(on.analysed);
    const within = (maxBytes: number) => models.plan(on.model, from.analysis, { maxBytes, format, pin });
    const key = JSON.stringify([format, pin]);
    if (from.bounds?.key !== key) from.bounds = { key, range: (await within(Number.POSITIVE_INFINITY)).range };
    const { range } = from.bounds;
    const usual = Number(Math.max((on.opened.values * USUAL_BITS) / 8, 1.1 * range.min).toPrecision(2));
    const asked = budget ?? Math.min(Math.round(usual), range.max);
    const plan = await within(Math.max(asked, range.min));
    on.planned = { plan, from };
    // That the source is quantized holds for any format, and the view says it in its own words.
    const warnings = models.checkWritable(on.model, 'safetensors');
    return {
      ...{ id: ++lastId, model: on.opened.id, format, budget: asked, bytes: plan.bytes, range, error: plan.error },
      ...{ estimate: from.findings.estimate, weighted: plan.importance },
      ...summarisePlan(plan, on.opened.tensors),
      notices: [
        ...plan.notices.filter((notice) => !warnings.includes(notice)),
        ...(plan.notExportable && !on.opened.converted
          ? [`There is no command for llama-quantize: ${plan.notExportable}.`]
          : []),
      ],
      command: format === 'gguf' && !plan.notExportable ? exported(on).command : undefined,
    };
  },

  async save({ name, format, scheme, target }: SaveRequest): Promise<Saved> {
    const notices: string[] = [];
    const { model, analysed, planned } = needed(held);
    savedFraction = 0;
    const stream = models.write(model, scheme ?? needed(planned).plan, {
      format,
      signal: start('save'),
      // The view already says which programs can load the file.
      onNotice: (notice, routine) => routine || notices.push(notice),
      importance: (scheme === undefined ? planned?.from : analysed)?.importance,
      onProgress: ({ fraction }) => {
        savedFraction = fraction;
      },
    });
    const result = target ? store(stream, target) : gather(stream);
    saving = result.catch(() => {});
    return { file: await result, notices, command: format === 'gguf' ? models.runCommand(model, name) : undefined };
  },

  export(kind: ExportName): Blob {
    const on = needed(held);
    const pieces: Record<ExportName, () => string[]> = {
      'analysis.json': () => [...models.serializeAnalysis(needed(on.analysed).analysis, 'json')],
      'analysis.csv': () => ['\uFEFF', ...models.serializeAnalysis(needed(on.analysed).analysis, 'csv')],
      'plan.json': () => [JSON.stringify(needed(on.planned).plan)],
      'tensor-types.txt': () => [exported(on).tensorTypes],
    };
    return new Blob(pieces[kind](), { type: 'application/octet-stream' });
  },

  /** A copy, since on the main thread nothing else would make one. */
  analysisSoFar: (): AnalysisSummary | undefined => structuredClone(underWay),
  savedSoFar: (): number => savedFraction,
  stop: (task: Task): void => running.get(task)?.abort(),

  close(): void {
    running.get('open')?.abort();
    hold();
  },
};

export type ModelService = typeof modelService;
