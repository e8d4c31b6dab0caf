import { html, nothing } from 'lit';
import type { Compute } from './compute/client.js';
import { StudyClient } from './compute/study-client.js';
import { common } from './messages/common.js';
import type { Language } from './messages/language.js';
import { View } from './view.js';

export interface StudyProps {
  language: Language;
  compute: Compute;
  /** Called after each answer of the service: with `failure` set, or else with a new `result`. */
  onSettled?(studies: Pick<StudyClient, 'result' | 'failure'>): void;
}

/** A view of one tensor under some schemes. */
export abstract class StudyView<Props extends StudyProps> extends View<Props> {
  /** Usable before the props are set, as long as it is not called. */
  protected readonly compute: Compute = (call) => this.props.compute(call);
  protected readonly studies = new StudyClient(this.compute, () => {
    this.props.onSettled?.(this.studies);
    this.settled();
    this.redraw();
  });

  protected settled(): void {}

  /** A bar that shows only once the work has taken a moment. */
  protected progress() {
    const label = common[this.props.language].working;
    return this.studies.busy ? html`<div class="progress" role="progressbar" aria-label=${label}></div>` : nothing;
  }

  override dispose(): void {
    this.studies.close();
    super.dispose();
  }
}
