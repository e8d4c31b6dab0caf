// The small controls that views share.
import { html, nothing } from 'lit';
import { live } from 'lit/directives/live.js';
import { isQuantizedType } from '../core/format-table.js';
import type { Failure } from './compute/protocol.js';
import type { Limits } from './compute/sources.js';
import { common } from './messages/common.js';
import type { Language } from './messages/language.js';

export const valueOfEvent = (event: Event): string => (event.target as HTMLInputElement).value;

/** `shown` is the value in words. */
export function slider(label: string, limits: Limits, value: number, shown: string, change: (value: number) => void) {
  return html`<label class="slider">
    <span>${label}</span><b aria-hidden="true">${shown}</b>
    <input type="range" min=${limits.min} max=${limits.max} step=${limits.step} .value=${live(String(value))}
      aria-valuetext=${shown} @input=${(event: Event) => change(Number(valueOfEvent(event)))} />
  </label>`;
}

/** A number outside the limits is brought within them, and anything else is put back. */
export function numberField(label: string, limits: Limits, value: number, change: (value: number) => void) {
  const commit = (event: Event) => {
    const input = event.target as HTMLInputElement;
    const typed = Number.isFinite(input.valueAsNumber) ? input.valueAsNumber : value;
    const next = Math.min(limits.max, Math.max(limits.min, limits.step === 1 ? Math.round(typed) : typed));
    input.value = String(next);
    if (next !== value) change(next);
  };
  return html`<label class="field"><span>${label}</span>
    <input type="number" min=${limits.min} max=${limits.max} step=${limits.step === 1 ? 1 : 'any'}
      .value=${String(value)} @change=${commit} />
  </label>`;
}

export type Choices<T> = readonly (readonly [value: T, label: string])[];

export function selectField<T>(label: string, choices: Choices<T>, value: T, change: (value: T) => void) {
  const commit = (event: Event) => change(choices[(event.target as HTMLSelectElement).selectedIndex]?.[0] as T);
  return html`<label class="field"><span>${label}</span>
    <select @change=${commit}>
      ${choices.map(([choice, text]) => html`<option .selected=${live(choice === value)}>${text}</option>`)}
    </select>
  </label>`;
}

/** A row of buttons, of which one is pressed. */
export function segmented<T>(label: string, choices: Choices<T>, value: T, change: (value: T) => void) {
  return html`<div class="segmented" role="group" aria-label=${label}>
    ${choices.map(
      ([choice, text]) =>
        html`<button type="button" aria-pressed=${choice === value} @click=${() => change(choice)}>${text}</button>`,
    )}
  </div>`;
}

export const toggle = (label: string, on: boolean, change: (on: boolean) => void) =>
  html`<label class="toggle"><input type="checkbox" .checked=${live(on)} @change=${() => change(!on)} />${label}</label>`;

/** Safari lets a page write only during the click, so text that is not ready is promised. */
function toClipboard(text: string | Promise<string>): Promise<void> {
  if (typeof text === 'string') return navigator.clipboard.writeText(text);
  const blob = text.then((ready) => new Blob([ready], { type: 'text/plain' }));
  return navigator.clipboard.write([new ClipboardItem({ 'text/plain': blob })]);
}

/** Says for a moment whether the text reached the clipboard, which a browser may refuse. */
export function copyButton(language: Language, label: string, text: () => string | Promise<string>) {
  const t = common[language];
  const copy = async (event: Event) => {
    const status = (event.currentTarget as HTMLElement).nextElementSibling as HTMLElement;
    try {
      const given = text();
      if (typeof given !== 'string') status.textContent = t.working;
      await toClipboard(given);
      status.textContent = t.copied;
    } catch {
      status.textContent = t.notCopied;
    }
    setTimeout(() => status.replaceChildren(), 2500);
  };
  return html`<span class="copy"><button type="button" @click=${copy}>${label}</button><span role="status"></span></span>`;
}

/** How Chromium and Firefox, and Safari, word a failed import. */
const FAILED_IMPORT = /dynamically imported module|Importing a module script failed/;

/** For code that could not be fetched, which is no fault of the reader's input. A reload offline would lose the page. */
export const notLoaded = (language: Language) =>
  html`<div class="notice failure" role="alert"><p>${common[language].notLoaded}</p>
    ${navigator.onLine ? html`<button type="button" @click=${() => location.reload()}>${common[language].reload}</button>` : nothing}
  </div>`;

/**
 * The cause, as the library words it, and what to do next. A message's later lines are models to choose from. With
 * `open`, each that is one address becomes a button.
 */
export function failureBox(
  language: Language,
  failure: Failure | undefined,
  dismiss?: () => void,
  open?: (address: string) => void,
) {
  if (!failure) return nothing;
  if (FAILED_IMPORT.test(failure.message)) return notLoaded(language);
  const t = common[language];
  const [message, ...choices] = failure.message.split('\n  ');
  const opens = (text: string) => open !== undefined && /^hf:\S+$/.test(text);
  const choice = (text: string) =>
    opens(text)
      ? html`<button type="button" class="small" @click=${() => open?.(text)}>${text}</button>`
      : html`<code>${text}</code>`;
  return html`<div class="notice failure" role="alert">
    ${
      choices.length > 0
        ? html`<div><p><strong lang="en">${message}</strong></p>
          <ul class="choices">${choices.map((text) => html`<li>${choice(text)}</li>`)}</ul>
          ${choices.every(opens) ? nothing : html`<p>${t.openOne}</p>`}</div>`
        : html`<p><strong lang="en">${message}</strong><br />${t.advice[failure.code] ?? t.otherAdvice}</p>`
    }
    ${dismiss ? dismissButton(language, dismiss) : nothing}
  </div>`;
}

export const dismissButton = (language: Language, dismiss: () => void) =>
  html`<button type="button" class="quiet" aria-label=${common[language].dismiss} @click=${dismiss}>×</button>`;

/** Content that may be wider than the view. It takes the focus, so that a keyboard can scroll it. */
export const scroller = (label: string, content: unknown) =>
  html`<div class="scroller" role="group" aria-label=${label} tabindex="0">${content}</div>`;

/** Says so if the tensor on show has been through a quantizer. `dtype` is undefined for values that came from no file. */
export const quantizedNotice = (language: Language, dtype?: string) =>
  dtype !== undefined && isQuantizedType(dtype)
    ? html`<p class="notice warning quantized">${common[language].quantized(dtype)}</p>`
    : nothing;
