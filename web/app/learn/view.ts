import { html } from 'lit';
import { guard } from 'lit/directives/guard.js';
import type { Compute } from '../../views/compute/client.js';
import { LESSON_NAMES, LESSONS, type LessonName } from '../../views/lessons/definitions.js';
import { LessonView } from '../../views/lessons/lesson-view.js';
import { INITIAL_OUTLIER, type OutlierState, OutlierView } from '../../views/lessons/outlier-view.js';
import { learnMessages } from '../../views/messages/learn.js';
import { mount, View, type ViewProps } from '../../views/view.js';

export type LearnState = { first: OutlierState } & Record<LessonName, number>;

export const INITIAL_LEARN = {
  first: INITIAL_OUTLIER,
  ...Object.fromEntries(LESSON_NAMES.map((name) => [name, LESSONS[name].initial])),
} as LearnState;

type LearnProps<State> = ViewProps<State> & { compute: Compute };

/** Every lesson, one under another. */
export class LearnView extends View<LearnProps<LearnState>> {
  #partProps<Name extends keyof LearnState>(name: Name): LearnProps<LearnState[Name]> {
    return {
      language: this.props.language,
      compute: this.props.compute,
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
