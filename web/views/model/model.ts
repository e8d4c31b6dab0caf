import './model.css';
import { html, nothing } from 'lit';
import { figure } from '../charts/figure.js';
import type { Failure } from '../compute/protocol.js';
import { keyed } from '../compute/sources.js';
import { dismissButton, failureBox, selectField } from '../controls.js';
import { bytes, count, percent } from '../format.js';
import { modelMessages } from '../messages/model.js';
import { tensorMessages } from '../messages/tensor.js';
import { Picker } from '../tensor/picker.js';
import { INITIAL_TENSOR, type TensorState } from '../tensor/state.js';
import { mount, UNDO, View, type ViewProps } from '../view.js';
import { planCard } from './budget.js';
import { Forms } from './forms.js';
import { TensorList } from './list.js';
import { bitsMap, errorMap } from './maps.js';
import { type Opened, UNFIT } from './protocol.js';
import { Saver } from './saver.js';
import { facts, meter, type Scene, type Shown, schemeAt, stepFailure, warning } from './scene.js';
import { type ModelSource, type ModelState, withSource } from './state.js';
import { totalsTable, worstTensors } from './tables.js';
import { desk, Work } from './work.js';

export interface ModelProps extends ViewProps<ModelState> {
  openTensor(patch: Partial<TensorState>): void;
}

const CONVERT = 'python convert_hf_to_gguf.py MODEL_FOLDER --outtype f16';

/** A whole model: what each scheme does to each tensor, and the best file for a size. */
export class ModelView extends View<ModelProps> {
  readonly #work = new Work(() => this.#advanced());
  readonly #saver = new Saver(this.redraw);
  readonly #picker = new Picker(this.redraw);
  readonly #forms = new Forms();
  /** The last state whose model opened, which is returned to when another does not. */
  #good?: ModelState;
  /** It outlasts that return, until another model is asked for. */
  #failure?: { failure: Failure; shownWith?: ModelSource };

  readonly #change = (patch: Partial<ModelState>, gesture?: string) =>
    this.props.onChange({ ...this.props.state, ...patch }, gesture);

  readonly #open = (source: ModelSource) => {
    this.#work.opening.forget();
    // After a model that never opened, the settings are still waiting for one.
    const { state } = this.props;
    this.props.onChange(withSource(this.#work.opened ? state : { ...state, source: undefined }, source));
  };

  protected override update(): void {
    const { state } = this.props;
    if (this.#failure?.shownWith !== state.source) this.#failure = undefined;
    if (!state.source) this.#good = undefined;
    this.#work.follow(state);
  }

  #advanced(): void {
    const { opening } = this.#work;
    const { state } = this.props;
    const { failure } = opening;
    this.redraw();
    if (state.source && opening.value?.key === keyed(state.source).key) this.#good = state;
    if (!failure) return;
    opening.failure = undefined;
    const stopped = failure.code === 'ABORTED';
    const back = this.#good ?? (stopped ? { ...state, source: undefined } : state);
    this.#failure = stopped ? undefined : { failure, shownWith: back.source };
    this.#forms.stayOn(back.source);
    if (back !== state) this.props.onChange(back, UNDO);
  }

  override dispose(): void {
    this.#work.close();
    super.dispose();
  }

  /** Until there is a plan, a 4-bit scheme stands in for it. */
  #shown(): Shown | undefined {
    const { planned } = this.#work;
    const findings = this.#work.findings ?? this.#work.partial;
    if (!findings) return undefined;
    const { schemes, assignments, marks, estimate } = findings;
    const chosen = schemes.indexOf(this.props.state.chosen ?? '');
    if (chosen < 0 && planned) return { ...planned, marks };
    const index =
      chosen < 0
        ? Math.max(
            0,
            schemes.findIndex((scheme) => /^(q4|int4)/.test(scheme)),
          )
        : chosen;
    const assignment = assignments[index];
    return assignment && { scheme: schemes[index], assignment, marks, estimate };
  }

  readonly #inspect = (index: number): void => {
    const shown = this.#shown();
    const [source, tensor] = [this.#good?.source, this.#work.opened?.tensors[index]?.name];
    if (!source) return;
    const scheme = shown ? schemeAt(shown.assignment, index) : '';
    const chosen = ['', 'keep', UNFIT].includes(scheme) ? INITIAL_TENSOR.chosen : scheme;
    const schemes = [...new Set([chosen, ...INITIAL_TENSOR.schemes])];
    this.props.openTensor({ source: { ...source, tensor }, schemes, chosen });
  };

  #openingStatus() {
    const { language, state } = this.props;
    const dismiss = () => {
      this.#failure = undefined;
      this.redraw();
    };
    const busy = this.#work.opening.busy && state.source;
    return html`${failureBox(language, this.#failure?.failure, dismiss)}
      ${busy ? meter(language, modelMessages[language].opening, undefined, () => desk('stop', 'open')) : nothing}`;
  }

  #analysisStatus({ tensors }: Opened) {
    const { language } = this.props;
    const t = modelMessages[language].analysis;
    const { analysing, partial, findings } = this.#work;
    const [done, all] = [count(partial?.tensorsDone ?? 0), count(tensors.length)];
    if (analysing.busy)
      return meter(language, t.running(done, all), partial?.fraction ?? 0, () => desk('stop', 'analyze'));
    const again = html`<button type="button" @click=${() => this.#work.retry('analysing')}>${t.again}</button>`;
    const earlier = findings ? t.earlier : '';
    if (analysing.failure?.code === 'ABORTED') return warning(`${t.stopped(done, all)} ${earlier}`, again);
    return stepFailure(language, analysing.failure, `${t.advice} ${earlier}`, again);
  }

  #savingStatus() {
    const { language } = this.props;
    const t = modelMessages[language].save;
    const { progress, saved, failure, dismiss } = this.#saver;
    const close = dismissButton(language, dismiss);
    const said = failure?.code === 'ABORTED' ? t.stopped : saved && t.saved(saved);
    return html`<div class="toast" aria-live="polite">
      ${
        progress
          ? html`<div aria-live="off">${meter(language, t.running(progress.name, percent(progress.fraction)), progress.fraction, () => desk('stop', 'save'))}</div>`
          : said
            ? html`<div class="notice"><p>${said}</p>${close}</div>`
            : stepFailure(language, failure, t.advice, close)
      }
    </div>`;
  }

  #summary(opened: Opened) {
    const { language, state } = this.props;
    const t = modelMessages[language].summary;
    const { notices } = opened;
    const types = [...new Set(opened.tensors.map(({ dtype }) => dtype))];
    const other = html`<button type="button" @click=${() => this.#change({ format: 'safetensors' })}>${t.useSafetensors}</button>`;
    return html`<div class="summary">
        ${this.#good?.source?.kind === 'example' ? html`<p class="note">${t.example} ${tensorMessages[language].source.credit}</p>` : nothing}
        <h2>${opened.name}</h2>
        ${facts([
          [t.tensors, count(opened.tensors.length)],
          [t.values, count(opened.values)],
          [t.size, bytes(opened.bytes)],
          [t.types, types.slice(0, 6).join(', ') + (types.length > 6 ? ', …' : '') || '–'],
        ])}
        ${
          notices.length > 0
            ? html`<details open><summary>${tensorMessages[language].summary.notices(notices.length)}</summary>
              <ul class="note" lang="en">${notices.map((notice) => html`<li>${notice}</li>`)}</ul></details>`
            : nothing
        }
      </div>
      ${state.format === 'gguf' && !opened.isGguf ? warning(html`${t.needsGguf} <code>${CONVERT}</code>`, other) : nothing}
      ${opened.quantized ? warning(t.quantized) : nothing}`;
  }

  #maps(scene: Scene, shown: Shown) {
    const { language, opened } = scene;
    const t = modelMessages[language].maps;
    const { planned, findings = this.#work.partial } = this.#work;
    const schemes = (findings?.schemes ?? []).map((scheme) => [scheme, scheme] as const);
    const choices = [...(planned ? [[undefined, t.thePlan] as const] : []), ...schemes];
    const tools = selectField<string | undefined>(t.show, choices, shown.scheme, (chosen) => this.#change({ chosen }));
    const rows = opened.grid.kinds.length;
    return html`<div class="pair maps" .style=${`--qs-chart-height: ${Math.max(150, 50 + 19 * rows)}px`}>
      ${planned && rows > 0 ? figure(bitsMap(scene, planned.assignment), { language, saving: true }) : nothing}
      ${rows > 0 ? figure(errorMap(scene, shown), { language, saving: true, tools }) : nothing}
    </div>`;
  }

  #results(opened: Opened) {
    const { language, state } = this.props;
    const { findings, planned, planning, format, busy } = this.#work;
    const shown = this.#shown();
    const scene: Scene = { language, state, opened, shown, change: this.#change, inspect: this.#inspect };
    const saver = this.#saver;
    const ready = !busy && (state.format ?? format) === format;
    const totals =
      findings &&
      totalsTable(scene, findings, {
        canSave: (total) => ready && total.unfit === 0 && saver.canSave(total.bytes),
        save: (total) => saver.save(opened.name, format, total.bytes, total.scheme),
      });
    const { advice, earlier } = modelMessages[language].plan;
    return html`${this.#summary(opened)}${this.#analysisStatus(opened)}
      ${findings ? stepFailure(language, planning.failure, `${advice} ${planned ? earlier : ''}`) : nothing}
      ${planned ? planCard(scene, planned, saver, ready && !planning.failure) : nothing}
      ${shown ? this.#maps(scene, shown) : nothing}
      ${shown && findings ? worstTensors(scene, shown) : nothing}
      <div ${mount(TensorList, scene)}></div>
      ${totals ?? nothing}`;
  }

  readonly #pickerProps = () => ({
    language: this.props.language,
    schemes: this.#work.schemes,
    change: (schemes: readonly string[]) => this.#change({ schemes: schemes.length > 0 ? schemes : undefined }),
  });

  #welcome() {
    const { language, state } = this.props;
    const t = modelMessages[language].welcome;
    return html`<div class="hero">
        <div class="words">
          <h2>${t.title}</h2>
          <p>${t.text}</p>
          <ol>${t.steps.map((step) => html`<li>${step}</li>`)}</ol>
        </div>
        <div class="card stack tight">
          ${this.#forms.source(language, state.source, this.#open)}
          <p class="note">${t.urlHint}</p>
          ${this.#forms.format({ language, state, change: this.#change })}
          <button type="button" @click=${() => this.#open({ kind: 'example' })}>${t.example}</button>
        </div>
      </div>
      ${this.#openingStatus()}`;
  }

  #workbench(opened: Opened) {
    const { language, state } = this.props;
    const t = modelMessages[language];
    const form = { language, state, opened, change: this.#change };
    const usual = html`<button type="button" @click=${() => this.#change({ schemes: undefined })}>${t.usualSchemes}</button>`;
    return html`<div class="stack results">${this.#openingStatus()}${this.#results(opened)}</div>
      <div class="side">
        <div class="card stack tight">
          <h2 class="title">${t.source.title}</h2>
          ${this.#forms.source(language, state.source, this.#open)}
        </div>
        <div class="card stack tight">
          <h2 class="title">${t.output.title}</h2>
          ${this.#forms.format(form)}${this.#forms.options(form)}
        </div>
        ${this.#forms.pins(form, this.#work.findings?.schemes ?? this.#work.schemes)}
        <div class="stack tight">${this.#picker.render(this.#pickerProps)}${state.schemes ? usual : nothing}</div>
      </div>`;
  }

  protected template() {
    const { opened, busy } = this.#work;
    return html`<div class="model ${opened ? 'tensor sided' : 'stack welcome'}" aria-busy=${busy}>
        ${opened ? this.#workbench(opened) : this.#welcome()}
      </div>
      ${this.#savingStatus()}`;
  }
}
