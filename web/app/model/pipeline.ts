// Brings the service to the view's state: opens the model, analyses it, and plans. Each step waits for the one before.
import type { PlanFormat } from '../../models/index.js';
import { Latest } from '../../views/compute/latest.js';
import type { Answer } from '../../views/compute/protocol.js';
import { keyed } from '../../views/compute/sources.js';
import type { LazyService } from '../lazy-service.js';
import type { AnalysisRequest, AnalysisSummary, ModelSummary, OpenRequest, PlanSummary } from './protocol.js';
import type { ModelService } from './service/index.js';
import type { ModelSource, ModelState } from './state.js';

const WATCH_MS = 200;

export type ModelCalls = LazyService<ModelService>;

/** Calls `look` again and again until the work ends. Asking, unlike being told, cannot flood a busy page. */
export async function watch<T>(work: Promise<T>, look: () => Promise<void>): Promise<T> {
  const ended = work.then(() => true);
  while (!(await Promise.race([ended, new Promise((resolve) => setTimeout(resolve, WATCH_MS))]))) await look();
  return work;
}

function toOpen(source: ModelSource, format?: PlanFormat): [key: string, request: OpenRequest] {
  const request = { source: keyed(source), gguf: format === 'gguf' };
  return [`${request.gguf} ${request.source.key}`, request];
}

export class Pipeline {
  readonly opening = new Latest<ModelSummary>(
    () => {
      // A request that was waiting may have reached another model than it was meant for.
      this.planning.forget();
      this.#advance();
    },
    () => void this.#service('stop', 'open'),
  );
  readonly analysing = new Latest<AnalysisSummary>(
    () => this.#advance(),
    () => void this.#service('stop', 'analyze'),
  );
  readonly planning = new Latest<PlanSummary>(() => this.#advance());

  readonly #service: ModelCalls;
  readonly #changed: () => void;
  #state?: ModelState;
  #partial?: AnalysisSummary;

  constructor(service: ModelCalls, changed: () => void) {
    this.#service = service;
    this.#changed = changed;
  }

  /** It may be the model before, while the state's is being opened or has failed. */
  get opened(): ModelSummary | undefined {
    return this.#state?.source && this.opening.value;
  }

  /** Whether the open model is the one that this state asks for. */
  holds({ source, format }: ModelState): boolean {
    return source !== undefined && this.opening.value?.key === toOpen(source, format)[0];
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

  get busy(): boolean {
    return this.opening.busy || this.analysing.busy || this.planning.busy;
  }

  /** What can be written, whatever was asked for. */
  get format(): PlanFormat {
    const outputs = this.opened?.outputs ?? [];
    return outputs.find((format) => format === this.#state?.format) ?? outputs[0] ?? 'safetensors';
  }

  get schemes(): readonly string[] {
    return this.#state?.schemes ?? this.opened?.ladders[this.format] ?? [];
  }

  #ofThisModel<T extends { model: number }>(value: T | undefined): T | undefined {
    return value?.model === this.opened?.id ? value : undefined;
  }

  follow(state: ModelState): void {
    if (this.#state?.source && !state.source) {
      // The service keeps the model, so that Forward finds its analysis.
      this.opening.value = undefined;
      this.opening.forget();
      void this.#service('stop', 'open');
      void this.#service('stop', 'analyze').then(() => this.analysing.forget());
    }
    this.#state = state;
    this.#advance();
  }

  retry(step: 'opening' | 'analysing'): void {
    this[step].forget();
    this.#advance();
  }

  close(): void {
    this.#state = undefined;
    void this.#service('close');
  }

  #advance(): void {
    if (!this.#state) return;
    this.#ask(this.#state);
    this.#changed();
  }

  #ask({ source, format: output, exact, importance, budget, pins }: ModelState): void {
    if (!source) return;
    const [wanted, opening] = toOpen(source, output);
    this.opening.ask(wanted, () => this.#service('open', wanted, opening));
    const { opened, schemes, format } = this;
    if (this.opening.busy || opened?.key !== wanted) return;

    const weights = importance && keyed({ kind: 'files', files: [importance] }).key;
    const key = JSON.stringify([opened.id, schemes, exact, weights]);
    this.analysing.ask(key, () => this.#analyse(key, { schemes, exact, importance }));
    if (!this.findings) return;

    const request = { format, budget, pins };
    this.planning.ask(JSON.stringify([this.findings.id, request]), () => this.#service('plan', request));
  }

  #analyse(key: string, request: AnalysisRequest): Promise<Answer<AnalysisSummary>> {
    this.#partial = undefined;
    return watch(this.#service('analyze', key, request), async () => {
      this.#partial = (await this.#service('analysisSoFar')).value;
      this.#changed();
    });
  }
}
