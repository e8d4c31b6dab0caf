// All the lessons, by the names that links and the element know them by.
import { html } from 'lit';
import { keyed } from 'lit/directives/keyed.js';
import { cureMessages } from '../messages/cures.js';
import type { Language } from '../messages/language.js';
import { learnMessages } from '../messages/learn.js';
import { mount } from '../view.js';
import { CureView } from './cure-view.js';
import { CURES, type CureName } from './cures.js';
import { IdeaView } from './idea-view.js';
import { IDEAS, type IdeaName } from './ideas.js';
import type { Control, LessonProps } from './parts.js';

/** Those whose whole state is one number. */
export type LessonName = IdeaName | CureName;
export const LESSONS: Record<LessonName, Control> = { ...IDEAS, ...CURES };
export const LESSON_NAMES = Object.keys(LESSONS) as LessonName[];

/** With the first lesson, which has a table too. */
export const ALL_LESSONS = ['outlier', ...LESSON_NAMES] as const;
export type AnyLesson = (typeof ALL_LESSONS)[number];

export const isCure = (name: AnyLesson): name is CureName => name in CURES;

export const titleOf = (language: Language, name: AnyLesson): string =>
  (isCure(name) ? cureMessages[language][name] : learnMessages[language][name]).title;

export function lessonView({ lesson, ...props }: LessonProps<LessonName>) {
  const view = isCure(lesson) ? mount(CureView, { ...props, lesson }) : mount(IdeaView, { ...props, lesson });
  return keyed(lesson, html`<div ${view}></div>`);
}
