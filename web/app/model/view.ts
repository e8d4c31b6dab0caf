import './model.css';
import { html, nothing } from 'lit';
import { live } from 'lit/directives/live.js';
import type { Compute } from '../../views/compute/client.js';
import type { Failure } from '../../views/compute/protocol.js';
import type { ViewService } from '../../views/compute/service.js';
import { failureBox } from '../../views/controls.js';
import { INITIAL_TENSOR, type TensorState } from '../../views/tensor/state.js';
import { UNDO, View, type ViewProps } from '../../views/view.js';
import { exampleSource } from '../example/index.js';
import { Checker } from './checker.js';
import { activationsPanel } from './panels/activations.js';
import { meter, type PanelProps, revealed, type Shown, schemeAt } from './panels/common.js';
import { comparisonPanel } from './panels/comparison.js';
import { details } from './panels/details.js';
import { SourceForm } from './panels/forms.js';
import { Settings } from './panels/settings.js';
import { type ModelCalls, Pipeline } from './pipeline.js';
import { formatOf, type ModelSummary, UNFIT } from './protocol.js';
import { Saver } from './saver.js';
import { type ModelSource, type ModelState, withSource } from './state.js';
import { chooseStep } from './steps/choose.js';
import { finishStep } from './steps/finish.js';
import { stepMessages } from './steps/messages.js';
import { openStep } from './steps/open.js';

export interface ModelProps extends ViewProps<ModelState> {
  compute: Compute<ViewService & { model: ModelCalls }>;
  openTensor(patch: Partial<TensorState>): void;
}

type Fold = 'another' | 'experts' | 'compare' | 'activations';

/** The position of the 4-bit scheme whose format spends most on its scales, or else 0. */
function largestFourBit(model: ModelSummary, schemes: readonly string[]): number {
  const sizes = schemes.map((scheme) => {
    const format = formatOf(model, scheme);
    return format?.bits === 4 ? (format.bitsPerValue ?? 0) : 0;
  });
  return sizes.indexOf(Math.max(...sizes));
}

/** What the state holds in each fold. A fold opens when that changes, so that a link shows what it has set. */
const foldedIn = ({ schemes, exact, importance, pins, chosen, query, sort, other }: ModelState) => ({
  experts: [schemes?.join(), exact, importance, pins.join(), chosen, query, sort],
  compare: [other],
});

/** A whole model in three steps: open it, choose a size, and check and save the file. */
export class ModelView extends View<ModelProps> {
  readonly #service: ModelCalls = (name, ...given) => this.props.compute((service) => service.model(name, ...given));
  readonly #pipeline = new Pipeline(this.#service, () => this.#advanced());
  readonly #saver = new Saver(this.#pipeline);
  readonly #checker = new Checker(this.#pipeline);
  readonly #sourceForm = new SourceForm('source');
  readonly #otherForm = new SourceForm('otherSource');
  readonly #settings = new Settings();
  readonly #unfolded = new Set<Fold>();
  #folded?: ReturnType<typeof foldedIn>;
  /** The last state whose model opened, which is returned to when another does not. */
  #good?: ModelState;
  /** It outlasts that return, until another model is asked for. */
  #failure?: { failure: Failure; shownWith?: ModelSource };

  readonly #change = (patch: Partial<ModelState>, gesture?: string) =>
    this.props.onChange({ ...this.props.state, ...patch }, gesture);

  readonly #open = (source: ModelSource) => {
    this.#pipeline.opening.forget();
    // After a model that never opened, the settings are still waiting for one.
    const { state } = this.props;
    this.props.onChange(withSource(this.#pipeline.opened ? state : { ...state, source: undefined }, source));
  };

  protected override update(): void {
    const { state } = this.props;
    if (this.#failure?.shownWith !== state.source) this.#failure = undefined;
    if (!state.source) this.#good = undefined;
    const now = foldedIn(state);
    for (const fold of ['experts', 'compare'] as const) {
      if (now[fold].some((value, at) => value && value !== this.#folded?.[fold][at])) this.#unfolded.add(fold);
    }
    this.#folded = now;
    this.#pipeline.follow(state);
  }

  #advanced(): void {
    const { opening } = this.#pipeline;
    const { state } = this.props;
    const { failure } = opening;
    this.redraw();
    if (this.#pipeline.holds(state)) {
      if (this.#good?.source !== state.source) this.#unfolded.delete('another');
      this.#good = state;
    }
    if (!failure) return;
    opening.failure = undefined;
    const stopped = failure.code === 'ABORTED';
    const back = this.#good ?? (stopped ? { ...state, source: undefined } : state);
    this.#failure = stopped ? undefined : { failure, shownWith: back.source };
    this.#sourceForm.stayOn(back.source);
    if (back !== state) this.props.onChange(back, UNDO);
  }

  override dispose(): void {
    this.#pipeline.close();
    super.dispose();
  }

  /** The plan's figures. Until there is one, or if the chosen scheme cannot be had, those of one scheme. */
  #shown(): Shown | undefined {
    const { opened, planned } = this.#pipeline;
    const findings = this.#pipeline.findings ?? this.#pipeline.partial;
    if (!opened || !findings) return undefined;
    const { schemes, assignments, marks, estimate } = findings;
    const chosen = schemes.indexOf(this.props.state.chosen ?? '');
    if (planned && (chosen < 0 || planned.chosen === schemes[chosen]))
      return { ...planned, scheme: planned.chosen, marks };
    const index = chosen < 0 ? largestFourBit(opened, schemes) : chosen;
    const assignment = assignments[index];
    return assignment && { scheme: schemes[index], assignment, marks, estimate };
  }

  readonly #inspect = (index: number): void => {
    const shown = this.#shown();
    const [source, tensor] = [this.#good?.source, this.#pipeline.opened?.tensors[index]?.name];
    if (!source) return;
    const scheme = shown ? schemeAt(shown.assignment, index) : '';
    const chosen = ['', 'keep', UNFIT].includes(scheme) ? INITIAL_TENSOR.chosen : scheme;
    const schemes = [...new Set([chosen, ...INITIAL_TENSOR.schemes])];
    const view = this.#pipeline.opened?.converted ? ({ convert: true } as const) : {};
    this.props.openTensor({ source: { ...source, ...view, tensor }, schemes, chosen, matrix: false });
  };

  #openingStatus() {
    const { language, state } = this.props;
    const dismiss = () => {
      this.#failure = undefined;
      this.redraw();
    };
    const { failure } = this.#failure ?? {};
    const label = stepMessages[language].open.opening;
    return html`${revealed(
      failure,
      failureBox(language, failure, dismiss, (url) => this.#open({ kind: 'url', url })),
    )}
      ${this.#pipeline.opening.busy && state.source ? meter({ language, pipeline: this.#pipeline }, 'open', { label }) : nothing}`;
  }

  /** What is folded away is not drawn. */
  #fold(name: Fold, content: () => unknown) {
    const [title, note] = stepMessages[this.props.language].folds[name];
    const isOpen = this.#unfolded.has(name);
    const toggle = (event: Event) => {
      event.preventDefault();
      if (!this.#unfolded.delete(name)) this.#unfolded.add(name);
      this.redraw();
    };
    return html`<details class="fold" data-part=${name} .open=${live(isOpen)}>
      <summary @click=${toggle}><b>${title}</b> <span class="note">${note}</span></summary>
      ${isOpen ? html`<div class="stack">${content()}</div>` : nothing}
    </details>`;
  }

  #step(number: number, content: unknown) {
    const title = stepMessages[this.props.language].titles[number - 1];
    return html`<section class="card step" aria-label=${title}>
      <h2 class="title"><span class="number" aria-hidden="true">${number}</span>${title}</h2>
      <div class="stack">${content}</div>
    </section>`;
  }

  #welcome() {
    const { language, state } = this.props;
    const t = stepMessages[language].welcome;
    return html`<div class="hero">
      <div class="words">
        <h2>${t.title}</h2>
        <p>${t.text}</p>
        <ol>${t.steps.map((step) => html`<li>${step}</li>`)}</ol>
      </div>
      <div class="card stack tight">
        ${this.#sourceForm.render(language, state.source, this.#open)}
        ${this.#openingStatus()}
        <button type="button" @click=${() => this.#open(exampleSource())}>${t.example}</button>
      </div>
    </div>`;
  }

  #steps(opened: ModelSummary) {
    const { language, state, openTensor } = this.props;
    const [pipeline, saver, checker] = [this.#pipeline, this.#saver, this.#checker];
    const props: PanelProps = {
      ...{ language, state, opened, pipeline, openTensor },
      ...{ shown: this.#shown(), change: this.#change, inspect: this.#inspect },
    };
    const another = this.#fold('another', () => this.#sourceForm.render(language, state.source, this.#open));
    const { prospects } = pipeline;
    return html`${this.#step(1, html`${openStep(props)}${another}${this.#openingStatus()}`)}
      ${this.#step(2, chooseStep(props))}
      ${this.#step(3, finishStep({ ...props, saver, checker }))}
      ${this.#fold('compare', () => comparisonPanel(props, this.#otherForm))}
      ${prospects?.kind && opened.outputs.includes('gguf') ? this.#fold('activations', () => activationsPanel(props, prospects)) : nothing}
      ${this.#fold('experts', () => [this.#settings.render(props), details(props, saver)])}`;
  }

  protected template() {
    const { opened, busy } = this.#pipeline;
    return html`<div class="model stack ${opened ? 'steps' : 'welcome'}" aria-busy=${busy}>
      ${opened ? this.#steps(opened) : this.#welcome()}
    </div>`;
  }
}
