import { html, nothing } from 'lit';
import { figure } from '../charts/figure.js';
import { seriesOf } from '../charts/series.js';
import { failureBox, segmented, slider } from '../controls.js';
import { learnMessages } from '../messages/learn.js';
import { type StudyProps, StudyView } from '../study-view.js';
import type { ViewProps } from '../view.js';
import { LESSONS, type LessonInput, type LessonName } from './definitions.js';

/** The state is the value of the lesson's control. */
export interface LessonProps extends ViewProps<number>, StudyProps {
  lesson: LessonName;
  /** Leave these out where the page around the lesson supplies or does not want them. */
  without?: readonly ('text' | 'control' | 'save')[];
}

/** One short lesson: a control, a picture, and a sentence on the live figures. */
export class LessonView extends StudyView<LessonProps> {
  /** A result may still be that of the lesson before. */
  readonly #lessonOf = new WeakMap<object, LessonName>();

  protected override update(): void {
    const request = LESSONS[this.props.lesson].request(this.props.state);
    this.#lessonOf.set(request, this.props.lesson);
    this.studies.ask(request);
  }

  #control() {
    const { language, lesson, state, onChange } = this.props;
    const t = learnMessages[language][lesson];
    const { limits, shown = String } = LESSONS[lesson];
    if (!('choices' in t)) return slider(t.control, limits, state, shown(state), (value) => onChange(value, lesson));
    const choices = t.choices.map((text, index) => [index, text] as const);
    return html`<div class="field">
      <span aria-hidden="true">${t.control}</span>${segmented(t.control, choices, state, (value) => onChange(value))}
    </div>`;
  }

  #present() {
    const { language, lesson, state: value } = this.props;
    const study = this.studies.result;
    if (!study || this.#lessonOf.get(study.request) !== lesson) return undefined;
    return LESSONS[lesson].present({ language, study, value, drawn: seriesOf(study).drawn as LessonInput['drawn'] });
  }

  protected template() {
    const { language, lesson, without = [] } = this.props;
    const t = learnMessages[language][lesson];
    const shown = this.#present();
    return html`<div class="lesson" data-lesson=${lesson} aria-busy=${this.studies.busy}>
      <div class="words">
        ${without.includes('text') ? nothing : html`<h3>${t.title}</h3><p>${t.idea}</p>`}
        ${without.includes('control') ? nothing : this.#control()}
        ${failureBox(language, this.studies.failure)}
        <p class="finding" role="status">${shown?.finding}</p>
      </div>
      ${shown ? figure(shown.figure, { language, saving: !without.includes('save') }) : html`<div class="card blank"></div>`}
    </div>`;
  }
}
