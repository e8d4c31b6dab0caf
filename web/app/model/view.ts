import './model.css';
import { html, nothing } from 'lit';
import { figure } from '../../views/charts/figure.js';
import type { Compute } from '../../views/compute/client.js';
import type { Failure } from '../../views/compute/protocol.js';
import type { ViewService } from '../../views/compute/service.js';
import { copyButton, dismissButton, failureBox, selectField } from '../../views/controls.js';
import { tensorMessages } from '../../views/messages/tensor.js';
import { bytes, count, percent } from '../../views/number-text.js';
import { SchemePicker } from '../../views/tensor/scheme-picker.js';
import { INITIAL_TENSOR, type TensorState } from '../../views/tensor/state.js';
import { mount, UNDO, View, type ViewProps } from '../../views/view.js';
import { exampleSource } from '../example/index.js';
import { sourceMessages } from '../tensor/messages.js';
import { modelMessages } from './messages.js';
import { planCard } from './panels/budget.js';
import { facts, meter, type PanelProps, type Shown, schemeAt, stepFailure, warning } from './panels/common.js';
import { Forms } from './panels/forms.js';
import { bitsMap, errorMap } from './panels/maps.js';
import { totalsTable, worstTensors } from './panels/tables.js';
import { TensorList } from './panels/tensor-list.js';
import { type ModelCalls, Pipeline } from './pipeline.js';
import { formatOf, type ModelSummary, UNFIT } from './protocol.js';
import { Saver } from './saver.js';
import { type ModelSource, type ModelState, withSource } from './state.js';

export interface ModelProps extends ViewProps<ModelState> {
  compute: Compute<ViewService & { model: ModelCalls }>;
  openTensor(patch: Partial<TensorState>): void;
}

/** The position of the 4-bit scheme whose format spends most on its scales, or else 0. */
function largestFourBit(model: ModelSummary, schemes: readonly string[]): number {
  const sizes = schemes.map((scheme) => {
    const format = formatOf(model, scheme);
    return format?.bits === 4 ? (format.bitsPerValue ?? 0) : 0;
  });
  return sizes.indexOf(Math.max(...sizes));
}

/** A whole model: what each scheme does to each tensor, and the best file for a size. */
export class ModelView extends View<ModelProps> {
  readonly #service: ModelCalls = (name, ...given) => this.props.compute((service) => service.model(name, ...given));
  readonly #pipeline = new Pipeline(this.#service, () => this.#advanced());
  readonly #saver = new Saver(this.#service, this.redraw);
  readonly #picker = new SchemePicker((call) => this.props.compute(call), this.redraw);
  readonly #forms = new Forms();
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
    this.#pipeline.follow(state);
  }

  #advanced(): void {
    const { opening } = this.#pipeline;
    const { state } = this.props;
    const { failure } = opening;
    this.redraw();
    if (this.#pipeline.holds(state)) this.#good = state;
    if (!failure) return;
    opening.failure = undefined;
    const stopped = failure.code === 'ABORTED';
    const back = this.#good ?? (stopped ? { ...state, source: undefined } : state);
    this.#failure = stopped ? undefined : { failure, shownWith: back.source };
    this.#forms.stayOn(back.source);
    if (back !== state) this.props.onChange(back, UNDO);
  }

  override dispose(): void {
    this.#pipeline.close();
    super.dispose();
  }

  /** Until there is a plan, a 4-bit scheme stands in for it. */
  #shown(): Shown | undefined {
    const { opened, planned } = this.#pipeline;
    const findings = this.#pipeline.findings ?? this.#pipeline.partial;
    if (!opened || !findings) return undefined;
    const { schemes, assignments, marks, estimate } = findings;
    const chosen = schemes.indexOf(this.props.state.chosen ?? '');
    if (chosen < 0 && planned) return { ...planned, marks };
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
    this.props.openTensor({ source: { ...source, ...view, tensor }, schemes, chosen });
  };

  #openingStatus() {
    const { language, state } = this.props;
    const dismiss = () => {
      this.#failure = undefined;
      this.redraw();
    };
    const busy = this.#pipeline.opening.busy && state.source;
    return html`${failureBox(language, this.#failure?.failure, dismiss, (url) => this.#open({ kind: 'url', url }))}
      ${busy ? meter(language, modelMessages[language].opening, undefined, () => this.#service('stop', 'open')) : nothing}`;
  }

  #analysisStatus({ tensors }: ModelSummary) {
    const { language } = this.props;
    const t = modelMessages[language].analysis;
    const { analysing, partial, findings } = this.#pipeline;
    const [done, all] = [count(partial?.tensorsDone ?? 0), count(tensors.length)];
    if (analysing.busy)
      return meter(language, t.running(done, all), partial?.fraction ?? 0, () => this.#service('stop', 'analyze'));
    const again = html`<button type="button" @click=${() => this.#pipeline.retry('analysing')}>${t.again}</button>`;
    const earlier = findings ? t.earlier : '';
    if (analysing.failure?.code === 'ABORTED') return warning(`${t.stopped(done, all)} ${earlier}`, again);
    return stepFailure(language, analysing.failure, `${t.advice} ${earlier}`, again);
  }

  #savingStatus() {
    const { language } = this.props;
    const t = modelMessages[language].save;
    const { progress, saved, notices, command, failure, dismiss } = this.#saver;
    const close = dismissButton(language, dismiss);
    const said = failure?.code === 'ABORTED' ? t.stopped : saved && t.saved(saved);
    const run = (text: string) => html`<p>${t.run}</p>
      <p><code class="command">${text}</code></p>${copyButton(language, t.copy, () => text)}`;
    return html`<div class="toast" aria-live="polite">
      ${
        progress
          ? html`<div aria-live="off">${meter(language, t.running(progress.name, percent(progress.fraction)), progress.fraction, () => this.#service('stop', 'save'))}</div>`
          : said
            ? html`<div class="notice"><div class="saved">
                <p>${said}${saved ? notices.map((notice) => html`<br /><strong lang="en">${notice}</strong>`) : nothing}</p>
                ${saved && command ? run(command) : nothing}
              </div>${close}</div>`
            : stepFailure(language, failure, t.advice, close)
      }
    </div>`;
  }

  #summary(opened: ModelSummary) {
    const { language } = this.props;
    const t = modelMessages[language].summary;
    const { notices, refusal } = opened;
    const types = [...new Set(opened.tensors.map(({ dtype }) => dtype))];
    const other = html`<button type="button" @click=${() => this.#change({ format: 'safetensors' })}>${t.useSafetensors}</button>`;
    return html`<div class="summary">
        ${this.#good?.source?.kind === 'example' ? html`<p class="note">${t.example} ${sourceMessages[language].credit}</p>` : nothing}
        <h2>${opened.name}</h2>
        ${opened.converted ? html`<p class="note">${t.converted}</p>` : nothing}
        ${facts([
          [t.tensors, count(opened.tensors.length)],
          [t.values, opened.values > 0 ? count(opened.values) : '–'],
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
      ${refusal ? warning(html`<strong lang="en">${refusal.message}</strong><br />${t.notConverted}`, other) : nothing}
      ${opened.quantized ? warning(t.quantized) : nothing}`;
  }

  #maps(props: PanelProps, shown: Shown) {
    const { language, opened } = props;
    const t = modelMessages[language].maps;
    const { planned, findings = this.#pipeline.partial } = this.#pipeline;
    const schemes = (findings?.schemes ?? []).map((scheme) => [scheme, scheme] as const);
    const choices = [...(planned ? [[undefined, t.thePlan] as const] : []), ...schemes];
    const tools = selectField<string | undefined>(t.show, choices, shown.scheme, (chosen) => this.#change({ chosen }));
    const rows = opened.grid.kinds.length;
    return html`<div class="pair maps" .style=${`--qs-chart-height: ${Math.max(150, 50 + 19 * rows)}px`}>
      ${planned && rows > 0 ? figure(bitsMap(props, planned.assignment), { language, saving: true }) : nothing}
      ${rows > 0 ? figure(errorMap(props, shown), { language, saving: true, tools }) : nothing}
    </div>`;
  }

  #results(opened: ModelSummary) {
    const { language, state } = this.props;
    const { findings, planned, planning, format, busy } = this.#pipeline;
    const shown = this.#shown();
    const props: PanelProps = { language, state, opened, shown, change: this.#change, inspect: this.#inspect };
    const saver = this.#saver;
    const ready = !busy && (state.format ?? format) === format;
    const totals =
      findings &&
      totalsTable(props, findings, {
        canSave: (total) => ready && total.unfit === 0 && saver.canSave(total.bytes),
        save: (total) => saver.save(opened.name, format, total.bytes, total.scheme),
      });
    const { advice, earlier } = modelMessages[language].plan;
    return html`${this.#summary(opened)}${this.#analysisStatus(opened)}
      ${findings ? stepFailure(language, planning.failure, `${advice} ${planned ? earlier : ''}`) : nothing}
      ${planned ? planCard(props, planned, saver, ready && !planning.failure) : nothing}
      ${shown ? this.#maps(props, shown) : nothing}
      ${shown && findings ? worstTensors(props, shown) : nothing}
      <div ${mount(TensorList, props)}></div>
      ${totals ?? nothing}`;
  }

  readonly #pickerProps = () => ({
    language: this.props.language,
    schemes: this.#pipeline.schemes,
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
          ${this.#openingStatus()}
          <p class="note">${t.urlHint}</p>
          ${this.#forms.format({ language, state, change: this.#change })}
          <button type="button" @click=${() => this.#open(exampleSource())}>${t.example}</button>
        </div>
      </div>`;
  }

  #workbench(opened: ModelSummary) {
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
        ${this.#forms.pins(form, this.#pipeline.findings?.schemes ?? this.#pipeline.schemes)}
        <div class="stack tight">${this.#picker.render(this.#pickerProps)}${state.schemes ? usual : nothing}</div>
      </div>`;
  }

  protected template() {
    const { opened, busy } = this.#pipeline;
    return html`<div class="model ${opened ? 'tensor sided' : 'stack welcome'}" aria-busy=${busy}>
        ${opened ? this.#workbench(opened) : this.#welcome()}
      </div>
      ${this.#savingStatus()}`;
  }
}
