// Brings the service to the view's state: opens the model, analyses it, and plans. Each step waits for the one before.
import { Latest } from '../../views/compute/latest.js';
import type { Answer } from '../../views/compute/protocol.js';
import { keyed } from '../../views/compute/sources.js';
import type { LazyService } from '../lazy-service.js';
import {
  type AnalysisRequest,
  type AnalysisSummary,
  type Choice,
  type Comparison,
  keyOf,
  type ModelSummary,
  type Observation,
  type OpenRequest,
  type PlanSummary,
  type Progress,
  type Prospects,
  type Task,
} from './protocol.js';
import type { ModelService } from './service/index.js';
import type { ModelSource, ModelState } from './state.js';

const WATCH_MS = 200;

export type ModelCalls = LazyService<ModelService>;

/** What stands between the state and a file. */
export type Obstacle = 'measuring' | 'importance' | 'analysis' | 'pins' | 'size';

function toOpen(source: ModelSource, format?: string): [key: string, request: OpenRequest] {
  const request = { source: keyed(source), format };
  return [`${format} ${request.source.key}`, request];
}

export class Pipeline {
  readonly #next = (): void => {
    if (!this.#state) return;
    this.#ask(this.#state);
    this.changed();
  };

  readonly opening = new Latest<ModelSummary>(
    () => {
      // A request that was waiting may have reached another model than it was meant for.
      this.planning.forget();
      this.observing.failure = undefined;
      this.#next();
    },
    () => this.stop('open'),
  );
  readonly probing = new Latest<Prospects>(this.#next);
  readonly weighing = new Latest<void>(this.#next);
  readonly analysing = new Latest<AnalysisSummary>(this.#next, () => this.stop('analyze'));
  readonly planning = new Latest<PlanSummary>(this.#next);
  readonly comparing = new Latest<Comparison>(this.#next, () => this.stop('compare'));
  readonly observing = new Latest<Observation>(this.#next, () => this.stop('observe'));
  /** Of the tasks that are under way. */
  readonly progress = new Map<Task, Progress | undefined>();

  readonly service: ModelCalls;
  readonly changed: () => void;
  #state?: ModelState;
  #partial?: AnalysisSummary;
  /** Set once the analysis that the state asks for is there. */
  #choice?: Choice;
  #comparisonKey?: string;

  constructor(service: ModelCalls, changed: () => void) {
    this.service = service;
    this.changed = changed;
  }

  /** It may be the model before, while the state's is being opened or has failed. */
  get opened(): ModelSummary | undefined {
    return this.#state?.source && this.opening.value;
  }

  /** Whether the open model is the one that this state asks for. */
  holds({ source, format }: ModelState): boolean {
    return source !== undefined && this.opening.value?.key === toOpen(source, format)[0];
  }

  get prospects(): Prospects | undefined {
    return this.ofThisSource(this.probing.value);
  }

  get canRun(): boolean {
    return this.prospects?.kind !== undefined;
  }

  /** A calibration goes by the names and the order of rows that a runtime has, which safetensors does not keep. */
  get canCalibrate(): boolean {
    return this.canRun && this.opened?.format !== 'safetensors';
  }

  get isCalibrated(): boolean {
    return this.#state?.calibrated === true && this.canCalibrate;
  }

  /** The analysis that is under way, or was stopped. */
  get partial(): AnalysisSummary | undefined {
    return this.#ofThisModel(this.#partial);
  }

  /** The last whole analysis, which stays while another is made. */
  get findings(): AnalysisSummary | undefined {
    return this.#ofThisModel(this.analysing.value);
  }

  get planned(): PlanSummary | undefined {
    return this.#ofThisModel(this.planning.value);
  }

  get comparison(): Comparison | undefined {
    return this.comparing.value?.key === this.#comparisonKey ? this.ofThisSource(this.comparing.value) : undefined;
  }

  get busy(): boolean {
    const { opening, probing, weighing, analysing, planning, comparing, observing } = this;
    return [opening, probing, weighing, analysing, planning, comparing, observing].some(({ busy }) => busy);
  }

  /** The importance matrix, unless a calibration takes its place. */
  get importance(): File | undefined {
    return this.isCalibrated ? undefined : this.#state?.importance;
  }

  get obstacle(): Obstacle | undefined {
    if (this.importance && this.weighing.failure) return 'importance';
    if (!this.#choice) return this.analysing.failure ? 'analysis' : 'measuring';
    // The service plans again before it writes, so a click that comes with a new size need not wait.
    if (this.planning.busy) return undefined;
    if (this.planning.failure) return this.#choice.pins.length > 0 ? 'pins' : 'size';
    return this.planned?.refusal && 'size';
  }

  /** The file that the state asks for, if it can be made. */
  get choice(): Choice | undefined {
    return this.obstacle ? undefined : this.#choice;
  }

  #ofThisModel<T extends { model: number }>(value: T | undefined): T | undefined {
    return value?.model === this.opened?.id ? value : undefined;
  }

  ofThisSource<T extends { origin: number }>(value: T | undefined): T | undefined {
    return value?.origin === this.opened?.origin ? value : undefined;
  }

  follow(state: ModelState): void {
    if (this.#state?.source && !state.source) {
      // The service keeps the model, so that Forward finds its analysis.
      this.opening.value = undefined;
      this.opening.forget();
      void this.service('stop', 'open', 'analyze', 'check', 'observe').then(() => this.analysing.forget());
    }
    this.#state = state;
    this.#next();
  }

  retry(step: 'analysing' | 'comparing'): void {
    this[step].forget();
    this.#next();
  }

  observe(): void {
    this.observing.forget();
    this.observing.ask('', () => this.track('observe', this.service('observe')));
    this.changed();
  }

  stop(task: Task): void {
    void this.service('stop', task);
  }

  close(): void {
    this.#state = undefined;
    void this.service('close');
  }

  /** Keeps the task's progress until its work ends. Asking, unlike being told, cannot flood a busy page. */
  async track<T>(task: Task, work: Promise<T>, look?: () => Promise<void>): Promise<T> {
    const ended = work.then(() => true);
    while (!(await Promise.race([ended, new Promise((resolve) => setTimeout(resolve, WATCH_MS))]))) {
      this.progress.set(task, (await this.service('progress', task)).value);
      await look?.();
      this.changed();
    }
    this.progress.delete(task);
    return work;
  }

  #ask(state: ModelState): void {
    const { source, pins, chosen, mix, budget } = state;
    this.#choice = undefined;
    if (!source) return;
    const [wanted, opening] = toOpen(source, state.format);
    this.opening.ask(wanted, () => this.service('open', wanted, opening));
    const { opened } = this;
    if (this.opening.busy || opened?.key !== wanted) return;

    this.probing.ask(`${opened.origin}`, () => this.service('prospects'));
    this.#askComparison(state, opened);
    const key = this.#askAnalysis(state, opened);
    if (!this.findings) return;

    const choice = { analysis: this.findings.key, format: opened.format, pins, chosen, mix, budget };
    this.planning.ask(keyOf(choice), () => this.service('plan', choice));
    if (choice.analysis === key && !this.analysing.busy) this.#choice = choice;
  }

  #askComparison({ other, exact }: ModelState, { origin }: ModelSummary): void {
    const { source, key: name } = other ? keyed(other) : { source: undefined, key: undefined };
    const key = JSON.stringify([origin, name, exact]);
    this.#comparisonKey = key;
    if (source) {
      this.comparing.ask(key, () => this.track('compare', this.service('compare', key, source as ModelSource, exact)));
    } else {
      if (this.comparing.busy) this.stop('compare');
      this.comparing.forget();
    }
  }

  /** Gives the key of the analysis, unless something must be known before it can be asked for. */
  #askAnalysis(
    { calibrated, exact, schemes, chosen }: ModelState,
    { id, format, ladder }: ModelSummary,
  ): string | undefined {
    if (calibrated && this.probing.busy) return undefined;
    const { importance } = this;
    const weights = importance && keyed({ kind: 'files', files: [importance] }).key;
    if (importance) {
      this.weighing.ask(`${id} ${weights}`, () => this.service('weigh', importance, format));
      if (this.weighing.busy || this.weighing.failure) return undefined;
    }
    const guide = this.isCalibrated ? 'calibration' : importance && 'importance';
    const listed = schemes ?? ladder;
    const extra = chosen && !listed.includes(chosen) ? chosen : undefined;
    const request: AnalysisRequest = { schemes: listed, extra, exact, format, guide };
    const key = JSON.stringify([id, request, weights]);
    this.analysing.ask(key, () => this.#analyse(key, request));
    return key;
  }

  #analyse(key: string, request: AnalysisRequest): Promise<Answer<AnalysisSummary>> {
    this.#partial = undefined;
    return this.track('analyze', this.service('analyze', key, request), async () => {
      this.#partial = (await this.service('analysisSoFar')).value;
    });
  }
}
