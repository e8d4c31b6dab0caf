import { html } from 'lit';
import { guard } from 'lit/directives/guard.js';
import type { Compute } from '../../views/compute/client.js';
import { INITIAL_OUTLIER, type OutlierState, OutlierView } from '../../views/lessons/outlier-view.js';
import {
  type AnyLesson,
  isCure,
  LESSON_NAMES,
  LESSONS,
  type LessonName,
  lessonView,
  titleOf,
} from '../../views/lessons/table.js';
import { learnMessages } from '../../views/messages/learn.js';
import { mount, View, type ViewProps } from '../../views/view.js';
import { encodeLink, LINK_VERSION } from '../links/parameters.js';
import './learn.css';
import { holdInSight } from './scrolling.js';

/** `lesson` is the one that the link points at. */
export type LearnState = { first: OutlierState; lesson?: AnyLesson } & Record<LessonName, number>;

export const INITIAL_LEARN = {
  first: INITIAL_OUTLIER,
  ...Object.fromEntries(LESSON_NAMES.map((name) => [name, LESSONS[name].initial])),
} as LearnState;

type LearnProps<State> = ViewProps<State> & { compute: Compute };

/** Every lesson, one under another. */
export class LearnView extends View<LearnProps<LearnState>> {
  readonly #container: HTMLElement;
  #pointedAt?: AnyLesson;
  #release?: () => void;

  constructor(container: HTMLElement) {
    super(container);
    this.#container = container;
  }

  protected override update(): void {
    const { lesson } = this.props.state;
    if (lesson !== this.#pointedAt) this.#goTo(lesson);
  }

  #goTo(lesson: AnyLesson | undefined): void {
    this.#pointedAt = lesson;
    this.#release?.();
    this.#release = lesson && holdInSight(this.#container, `[data-lesson="${lesson}"]`);
  }

  #partProps<Name extends LessonName | 'first'>(name: Name): LearnProps<LearnState[Name]> {
    const onChange = (part: LearnState[Name], gesture?: string) => {
      const { state } = this.props;
      // Once the reader works on another lesson, the link no longer points at this one.
      const lesson = state.lesson === (name === 'first' ? 'outlier' : name) ? state.lesson : undefined;
      this.props.onChange({ ...state, [name]: part, lesson }, gesture);
    };
    return { language: this.props.language, compute: this.props.compute, state: this.props.state[name], onChange };
  }

  #link(lesson: LessonName, text: string) {
    const follow = (event: MouseEvent) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      // The state changes first, so that Back returns to where the reader was.
      if (lesson === this.#pointedAt) this.#goTo(lesson);
      else this.props.onChange({ ...this.props.state, lesson });
      this.#container.querySelector<HTMLElement>(`[data-lesson="${lesson}"] h3 a`)?.focus({ preventScroll: true });
    };
    const setting = this.props.state[lesson] === INITIAL_LEARN[lesson] ? undefined : this.props.state[lesson];
    const address = `#${encodeLink({ v: LINK_VERSION, view: 'learn', lesson, [lesson]: setting })}`;
    return html`<a href=${address} @click=${follow}>${text}</a>`;
  }

  #lessons(names: readonly LessonName[]) {
    const { language, state } = this.props;
    const view = (lesson: LessonName) =>
      lessonView({ ...this.#partProps(lesson), lesson, lazy: true, heading: (title) => this.#link(lesson, title) });
    return names.map((lesson) => guard([language, state[lesson]], () => view(lesson)));
  }

  protected template() {
    const { language, state } = this.props;
    const t = learnMessages[language];
    return html`<div class="learn">
      <div ${guard([language, state.first], () => mount(OutlierView, this.#partProps('first')))}></div>
      <ul class="contents" aria-label=${t.contents}>
        ${LESSON_NAMES.map((lesson) => html`<li>${this.#link(lesson, titleOf(language, lesson))}</li>`)}
      </ul>
      <h2 class="more">${t.more}</h2>
      ${this.#lessons(LESSON_NAMES.filter((name) => !isCure(name)))}
      <div class="more cures"><h2>${t.cures}</h2><p>${t.curesIntro}</p></div>
      ${this.#lessons(LESSON_NAMES.filter(isCure))}
    </div>`;
  }
}
