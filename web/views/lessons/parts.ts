// What the lessons with one control share: their props, their words and that control.
import { html, nothing } from 'lit';
import type { Compute } from '../compute/client.js';
import type { Failure, Study } from '../compute/protocol.js';
import type { Limits } from '../compute/sources.js';
import { segmented, slider } from '../controls.js';
import type { ViewProps } from '../view.js';

export interface Control {
  /** A lesson whose messages have `choices` shows them as buttons, and its value is their index. */
  limits: Limits;
  initial: number;
  shown?(value: number): string;
}

/** The state is the value of the lesson's control. A view keeps to the lesson that it was first given. */
export interface LessonProps<Name extends string> extends ViewProps<number> {
  lesson: Name;
  compute: Compute;
  /** Leave these out where the page around the lesson supplies or does not want them. */
  without?: readonly ('text' | 'control' | 'save')[];
  /** Whether a lesson that needs a download waits until it is near the viewport. */
  lazy?: boolean;
  /** Wraps the title, as in a link. */
  heading?(title: string): unknown;
  /** Called with each new result, or else with why there is none. */
  onSettled?(answer: { result?: Study; failure?: Failure }): void;
}

interface Words {
  title: string;
  idea: string;
  control: string;
  choices?: readonly string[];
}

export const lessonText = ({ without, heading = String }: LessonProps<string>, t: Words) =>
  without?.includes('text') ? nothing : html`<h3>${heading(t.title)}</h3><p>${t.idea}</p>`;

export function lessonControl(props: LessonProps<string>, t: Words, { limits, shown = String }: Control) {
  const { lesson, state, onChange, without } = props;
  if (without?.includes('control')) return nothing;
  if (!t.choices) return slider(t.control, limits, state, shown(state), (value) => onChange(value, lesson));
  const choices = t.choices.map((text, index) => [index, text] as const);
  return html`<div class="field">
    <span aria-hidden="true">${t.control}</span>${segmented(t.control, choices, state, (value) => onChange(value))}
  </div>`;
}
