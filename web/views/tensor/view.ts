import { html, nothing } from 'lit';
import type { DataSource, Failure } from '../compute/protocol.js';
import { failureBox, quantizedNotice } from '../controls.js';
import { type StudyProps, StudyView } from '../study-view.js';
import { UNDO, type ViewProps } from '../view.js';
import { panels } from './panels.js';
import { SchemePicker } from './scheme-picker.js';
import { outlierSlider, type SourceChooser, type SourceProps } from './source-controls.js';
import { CONTROLS, type Control, PANELS, type Panel, type TensorState } from './state.js';
import { TensorList } from './tensor-list.js';

export interface TensorProps extends ViewProps<TensorState>, StudyProps {
  /** All of them, unless given. */
  panels?: readonly Panel[];
  controls?: readonly Control[];
}

/** Any number of schemes, compared on one tensor. */
export class TensorView extends StudyView<TensorProps> {
  protected readonly form?: SourceChooser;
  readonly #picker = new SchemePicker(this.compute, this.redraw);
  readonly #list = new TensorList(this.redraw);
  /** It outlasts the return to the last source that worked, until other data is asked for. */
  #failure?: { failure: Failure; shownWith: DataSource };

  readonly #change = (patch: Partial<TensorState>, gesture?: string) =>
    this.props.onChange({ ...this.props.state, ...patch }, gesture);

  protected override update(): void {
    const { source, schemes, chosen, focus, matrix } = this.props.state;
    if (this.#failure && this.#failure.shownWith !== source) this.#failure = undefined;
    const inspected = schemes.includes(chosen) ? chosen : schemes[0];
    const trials = schemes.map((scheme) => (scheme === inspected ? { scheme, focus } : { scheme }));
    this.studies.ask({ source, trials, matrix });
  }

  protected override settled(): void {
    const { failure, result } = this.studies;
    if (!failure) return;
    const { source } = this.props.state;
    const before = this.form || this.#has('tensor') ? result?.request.source : undefined;
    this.#failure = { failure, shownWith: before ?? source };
    if (!before || before === source) return;
    this.form?.stayOn(before);
    this.#change({ source: before }, UNDO);
  }

  #has(control: Control): boolean {
    return (this.props.controls ?? CONTROLS).includes(control);
  }

  #pickerProps = () => ({
    language: this.props.language,
    schemes: this.props.state.schemes,
    change: (schemes: readonly string[], added?: string) => {
      const { chosen } = this.props.state;
      this.#change({ schemes, chosen: added ?? (schemes.includes(chosen) ? chosen : (schemes[0] ?? '')) });
    },
  });

  protected template() {
    const { language, state, controls = CONTROLS } = this.props;
    const { result, busy } = this.studies;
    const source: SourceProps = {
      language,
      source: state.source,
      result,
      failure: this.#failure?.failure,
      change: (to, gesture) => this.#change({ source: to, focus: gesture ? state.focus : undefined }, gesture),
    };
    const dismiss = () => {
      this.#failure = undefined;
      this.redraw();
    };
    const open = this.form && ((url: string) => source.change({ kind: 'url', url }));
    const failure = failureBox(language, this.#failure?.failure, result && dismiss, open);
    const alone = (control: Control) => this.#has(control) && !this.form;
    const sided = this.form || this.#has('schemes');
    return html`<div class="tensor ${sided ? 'sided' : ''}" aria-busy=${busy}>
      ${
        sided
          ? html`<div class="side">
            ${this.form?.render(source, [failure, this.#list.render(source)]) ?? nothing}
            ${this.#has('schemes') ? this.#picker.render(this.#pickerProps) : nothing}
          </div>`
          : nothing
      }
      <div class="stack results">
        ${this.progress()}
        ${alone('outlier') ? outlierSlider(source) : nothing}${alone('tensor') ? this.#list.render(source) : nothing}
        ${this.form ? nothing : failure}${quantizedNotice(language, result?.info?.dtype)}
        ${
          result
            ? panels({
                language,
                study: result,
                state,
                panels: this.props.panels ?? PANELS,
                controls,
                compute: this.compute,
                change: this.#change,
              })
            : busy
              ? html`<div class="card blank"></div>`
              : nothing
        }
      </div>
    </div>`;
  }
}
