// What the Model view's panels draw from, and the small parts that they share.
import { html, nothing } from 'lit';
import type { Failure } from '../../../views/compute/protocol.js';
import { failureBox } from '../../../views/controls.js';
import type { Language } from '../../../views/messages/language.js';
import { decimals } from '../../../views/number-text.js';
import { modelMessages } from '../messages.js';
import { type Assignment, MARKS, type ModelSummary, UNFIT } from '../protocol.js';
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
  shown?: Shown;
  change(patch: Partial<ModelState>, gesture?: string): void;
  /** Opens a tensor in the Tensor view. */
  inspect(index: number): void;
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

/** A failure of one step, with advice that fits that step. */
export function stepFailure(language: Language, failure: Failure | undefined, advice: string, action?: unknown) {
  if (!failure || failure.code === 'INTERNAL') return failureBox(language, failure);
  return html`<div class="notice failure" role="alert">
    <p><strong lang="en">${failure.message}</strong><br />${advice}</p>${action ?? nothing}
  </div>`;
}

/** Work with its progress, if that is known, and a way to stop it. */
export const meter = (language: Language, label: string, fraction: number | undefined, stop: () => void) =>
  html`<div class="card meter">
    <span>${label}</span>
    <button type="button" @click=${stop}>${modelMessages[language].cancel}</button>
    <progress aria-label=${label} value=${fraction ?? nothing}></progress>
  </div>`;

export const facts = (pairs: readonly (readonly [term: string, value: unknown])[]) =>
  html`<dl>${pairs.map(([term, value]) => html`<div><dt>${term}</dt><dd>${value}</dd></div>`)}</dl>`;
