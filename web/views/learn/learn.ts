import { html } from 'lit';
import { guard } from 'lit/directives/guard.js';
import { learnMessages } from '../messages/learn.js';
import { mount, View, type ViewProps } from '../view.js';
import { LessonView } from './lesson.js';
import { LESSON_NAMES, LESSONS, type LessonName } from './lessons.js';
import { INITIAL_OUTLIER, type OutlierState, OutlierView } from './outlier.js';

export type LearnState = { first: OutlierState } & Record<LessonName, number>;

export const INITIAL_LEARN = {
  first: INITIAL_OUTLIER,
  ...Object.fromEntries(LESSON_NAMES.map((name) => [name, LESSONS[name].initial])),
} as LearnState;

/** Every lesson, one under another. */
export class LearnView extends View<ViewProps<LearnState>> {
  #partProps<Name extends keyof LearnState>(name: Name): ViewProps<LearnState[Name]> {
    return {
      language: this.props.language,
      state: this.props.state[name],
      onChange: (part, gesture) => this.props.onChange({ ...this.props.state, [name]: part }, gesture),
    };
  }

  protected template() {
    const { language, state } = this.props;
    return html`<div class="learn">
      <div ${guard([language, state.first], () => mount(OutlierView, this.#partProps('first')))}></div>
      <h2 class="more">${learnMessages[language].more}</h2>
      ${LESSON_NAMES.map(
        (lesson) =>
          html`<div ${guard([language, state[lesson]], () => mount(LessonView, { ...this.#partProps(lesson), lesson }))}></div>`,
      )}
    </div>`;
  }
}
