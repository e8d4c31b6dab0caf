// What the Model view's panels draw from, and the small parts that they share.
import { html, nothing } from 'lit';
import { keyed } from 'lit/directives/keyed.js';
import { ref } from 'lit/directives/ref.js';
import type { Failure } from '../../../views/compute/protocol.js';
import { failureBox } from '../../../views/controls.js';
import type { Language } from '../../../views/messages/language.js';
import { decimals, percent } from '../../../views/number-text.js';
import type { TensorState } from '../../../views/tensor/state.js';
import { modelMessages } from '../messages.js';
import type { Pipeline } from '../pipeline.js';
import { type Assignment, MARKS, type ModelSummary, type Task, UNFIT } from '../protocol.js';
import type { ModelState } from '../state.js';

/** The figures on show: the plan's, or one scheme's. */
export interface Shown {
  /** Undefined for the plan. */
  scheme?: string;
  assignment: Assignment;
  marks: Uint8Array;
  pinned?: Uint8Array;
  estimate: boolean;
}

export interface PanelProps {
  language: Language;
  state: ModelState;
  opened: ModelSummary;
  pipeline: Pipeline;
  shown?: Shown;
  change(patch: Partial<ModelState>, gesture?: string): void;
  /** Opens a tensor in the Tensor view. */
  inspect(index: number): void;
  openTensor(patch: Partial<TensorState>): void;
}

export const schemeAt = ({ names, scheme }: Assignment, index: number): string => names[scheme[index] ?? 0] ?? '';

export function schemeLabel(language: Language, scheme: string) {
  const t = modelMessages[language].list;
  if (scheme === 'keep' || scheme === UNFIT) return html`<span class="note">${t[scheme]}</span>`;
  return html`<code>${scheme}</code>`;
}

/** An estimate is marked, and so is the lack of any loss. */
export function decibels(db: number | null | undefined, estimate?: boolean): string {
  if (db === undefined || Number.isNaN(db)) return '–';
  return (estimate ? '≈ ' : '') + (db === null || db === Number.POSITIVE_INFINITY ? '∞' : `${decimals(db, 1)} dB`);
}

export const isEstimate = ({ marks }: Shown, index: number): boolean => ((marks[index] ?? 0) & MARKS.estimate) !== 0;

export const sqnrAt = (shown: Shown, index: number): string =>
  schemeAt(shown.assignment, index) === 'keep'
    ? '–'
    : decibels(shown.assignment.sqnrDb[index], isEstimate(shown, index));

export const warning = (text: unknown, action?: unknown) =>
  html`<div class="notice warning" role="alert"><p>${text}</p>${action ?? nothing}</div>`;

/** What the library has to say, which is in English. */
export const noticeList = (notices: readonly string[]) =>
  notices.length > 0
    ? html`<ul class="notices" lang="en">${notices.map((notice) => html`<li>${notice}</li>`)}</ul>`
    : nothing;

const scrollTo = (element?: Element) => requestAnimationFrame(() => element?.scrollIntoView({ block: 'nearest' }));

/** Brings a new failure's box into sight, since a drop or a link may have caused it from anywhere on the page. */
export const revealed = (failure: Failure | undefined, box: unknown) =>
  failure ? keyed(failure.message, html`<div class="revealed" ${ref(scrollTo)}>${box}</div>`) : nothing;

/** A failure of one step, with advice that fits that step. Work that was cancelled has not failed. */
export function stepFailure(language: Language, failure: Failure | undefined, advice: string, action?: unknown) {
  if (!failure || failure.code === 'ABORTED') return nothing;
  if (failure.code === 'INTERNAL') return revealed(failure, failureBox(language, failure));
  return revealed(
    failure,
    html`<div class="notice failure" role="alert">
      <p><strong lang="en">${failure.message}</strong><br />${advice}</p>${action ?? nothing}
    </div>`,
  );
}

/** Rounded as coarsely as an estimate deserves. */
export function duration(language: Language, seconds: number): string {
  const t = modelMessages[language].time;
  if (seconds < 8) return t.moment;
  if (seconds < 55) return t.seconds(10 * Math.round(seconds / 10));
  if (seconds < 5400) return t.minutes(seconds < 900 ? Math.round(seconds / 60) : 5 * Math.round(seconds / 300));
  return t.hours(Math.round(seconds / 1800) / 2);
}

/** A task with its progress, if that is known, and a way to stop it. */
export function meter(
  { language, pipeline }: Pick<PanelProps, 'language' | 'pipeline'>,
  task: Task,
  { label, stop = () => pipeline.stop(task) }: { label?: string; stop?: () => void } = {},
) {
  const t = modelMessages[language];
  const { stage, fraction, secondsLeft } = pipeline.progress.get(task) ?? {};
  const doing = label ?? (stage ? `${t.stages[stage]} ${percent(fraction ?? 0)}` : t.starting);
  return html`<div class="meter">
    <span>${doing} <span class="note">${secondsLeft ? t.time.left(duration(language, secondsLeft)) : nothing}</span></span>
    <button type="button" @click=${stop}>${t.cancel}</button>
    <progress aria-label=${doing} value=${fraction ?? nothing}></progress>
  </div>`;
}

export const facts = (pairs: readonly (readonly [term: string, value: unknown])[]) =>
  html`<dl>${pairs.map(([term, value]) => html`<div><dt>${term}</dt><dd>${value}</dd></div>`)}</dl>`;
