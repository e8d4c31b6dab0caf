// The list of schemes, and the form that spells a new one.
import { html, nothing } from 'lit';
import { live } from 'lit/directives/live.js';
import type { FormatInfo } from '../../core/types.js';
import type { Compute } from '../compute/client.js';
import type { Failure } from '../compute/protocol.js';
import { failureBox, selectField, valueOfEvent } from '../controls.js';
import type { Language } from '../messages/language.js';
import { tensorMessages } from '../messages/tensor.js';
import { slotsOf, swatch } from '../theme.js';

export interface SchemePickerProps {
  language: Language;
  schemes: readonly string[];
  /** `added` is the scheme to show in detail. */
  change(schemes: readonly string[], added?: string): void;
}

/** The usual values of each key. Any other can be typed into the scheme string. */
const VALUES = {
  tol: ['0.1', '0.03', '0.01', '0.003', '0.001', '0.0001'],
  frac: ['0', '2', '4', '6', '8', '12'],
  mode: ['sym', 'affine', 'minmax'],
  codes: ['narrow', 'wide', 'full'],
  fit: ['peak', 'mse', 'p99', 'p99.9', 'p99.99', 'kl'],
  scale: ['f32', 'f16', 'bf16', 'none'],
  round: ['even', 'away', 'up', 'zero'],
  tile: ['8x128', '32x32', '128x128'],
};
type Key = keyof typeof VALUES;

const SETS = {
  integers: 'int8 int6 int5 int4 int3 int2',
  grouping: 'int4 int4:axis=0 int4:axis=-1 int4:block=128 int4:block=32',
  fourBit: 'int4:block=32,scale=f16 nf4 mxfp4 nvfp4 q4_0 iq4_nl',
  eightBit: 'int8 int8:axis=0 fp8_e4m3 fp8_e5m2 mxfp8 q8_0',
  gguf: 'q8_0 q6_k q5_k q4_k iq4_xs q3_k q2_k',
};

export class SchemePicker {
  #formats: readonly FormatInfo[] = [];
  #asked = false;
  /** A narrow view folds the form away, so that the results start sooner. */
  #unfolded = false;
  #format = 'int4';
  /** Each part is `key=value`, or empty. */
  #parts: Partial<Record<Key | 'grouping', string>> = { grouping: 'block=64' };
  #text = 'int4:block=64';
  #failure?: Failure;
  readonly #compute: Compute;
  readonly #redraw: () => void;

  constructor(compute: Compute, redraw: () => void) {
    this.#compute = compute;
    this.#redraw = redraw;
  }

  async #loadFormats(): Promise<void> {
    this.#asked = true;
    this.#formats = (await this.#compute((service) => service.formats())).value ?? [];
    this.#redraw();
  }

  #spell(): void {
    const parts = Object.values(this.#parts).filter(Boolean).join(',');
    this.#text = parts ? `${this.#format}:${parts}` : this.#format;
    this.#failure = undefined;
    this.#redraw();
  }

  #setFormat(name: string): void {
    this.#format = name;
    this.#parts = this.#formats.find((format) => format.name === name)?.keys.includes('tol') ? { tol: 'tol=0.01' } : {};
    this.#spell();
  }

  #partField(label: string, name: Key | 'grouping', choices: (readonly [string, string])[]) {
    return selectField(label, choices, this.#parts[name] ?? '', (part) => {
      this.#parts[name] = part;
      this.#spell();
    });
  }

  #keyField(language: Language, format: FormatInfo, key: Key) {
    const t = tensorMessages[language].picker;
    const values = VALUES[key].filter((value) => value !== 'none' || format.family === 'minifloat');
    const choices = values.map((value) => [`${key}=${value}`, value] as const);
    return this.#partField(t.keys[key], key, key === 'tol' ? choices : [['', t.groupings.usual], ...choices]);
  }

  #groupingField(language: Language, { keys, family }: FormatInfo) {
    const t = tensorMessages[language].picker;
    const sizes = ['16', '32', '64', '128', ...(keys.includes('axis') ? ['128x128'] : [])];
    const all: (readonly [string, string])[] = [
      ['axis=0', t.groupings.row],
      ['axis=-1', t.groupings.column],
      ...sizes.map((size) => [`block=${size}`, t.groupings.block(size)] as const),
      ...['32', '64', '256'].map((size) => [`flat=${size}`, t.groupings.flat(size)] as const),
    ];
    const choices = all.filter(([part]) => keys.some((key) => part.startsWith(`${key}=`)));
    const usual = family === 'integer' || family === 'minifloat' ? t.groupings.tensor : t.groupings.usual;
    return choices.length > 0 ? this.#partField(t.grouping, 'grouping', [['', usual], ...choices]) : nothing;
  }

  #builder(language: Language) {
    const t = tensorMessages[language].picker;
    const format = this.#formats.find(({ name }) => name === this.#format);
    if (!format) return nothing;
    const families = [...new Set(this.#formats.map(({ family }) => family))];
    const more = (Object.keys(VALUES) as Key[]).filter((key) => key !== 'tol' && format.keys.includes(key));
    const option = ({ name }: FormatInfo) => html`<option .selected=${live(name === format.name)}>${name}</option>`;
    return html`<div class="fields">
        <label class="field"><span>${t.format}</span>
          <select @change=${(event: Event) => this.#setFormat(valueOfEvent(event))}>
            ${families.map(
              (family) =>
                html`<optgroup label=${t.families[family]}>${this.#formats.filter((f) => f.family === family).map(option)}</optgroup>`,
            )}
          </select>
        </label>
        ${this.#groupingField(language, format)}
        ${format.keys.includes('tol') ? this.#keyField(language, format, 'tol') : nothing}
      </div>
      <p class="note">${t.about(format)}</p>
      ${
        more.length > 0
          ? html`<details><summary>${t.more}</summary>
            <div class="fields">${more.map((key) => this.#keyField(language, format, key))}</div></details>`
          : nothing
      }`;
  }

  /** `props` is asked for again after the check, by which time the list may have changed. */
  async #add(props: () => SchemePickerProps): Promise<void> {
    const { value, failure } = await this.#compute((service) => service.canonical(this.#text));
    this.#failure = failure;
    if (value) props().change([...new Set([...props().schemes, ...value])], value[0]);
    this.#redraw();
  }

  render(props: () => SchemePickerProps) {
    if (!this.#asked) void this.#loadFormats();
    const { language, schemes, change } = props();
    const t = tensorMessages[language].picker;
    const slots = slotsOf(schemes);
    const add = (event: Event) => {
      event.preventDefault();
      void this.#add(props);
    };
    const unfold = () => {
      this.#unfolded = !this.#unfolded;
      this.#redraw();
    };
    const remove = (scheme: string) => (event: Event) => {
      // The last button is about to go, and the focus must not go with it.
      if (scheme === schemes.at(-1)) (event.target as Element).closest('ul')?.focus();
      change(schemes.filter((other) => other !== scheme));
    };
    return html`<div class="card stack tight">
      <h2 class="title">${t.title}</h2>
      <ul class="chips" tabindex="-1">
        ${schemes.map(
          (scheme) => html`<li>${swatch(slots.get(scheme) ?? 0)}<code>${scheme}</code>
            <button type="button" class="quiet" aria-label=${t.remove(scheme)} @click=${remove(scheme)}>×</button></li>`,
        )}
      </ul>
      <button type="button" class="unfold-builder" aria-expanded=${this.#unfolded} @click=${unfold}>${t.build}</button>
      <div class="stack tight builder">
        ${this.#builder(language)}
        <form class="inline" @submit=${add}>
          <label class="field"><span>${t.scheme}</span>
            <input type="text" class="mono" required spellcheck="false" autocapitalize="off" .value=${live(this.#text)}
              @input=${(event: Event) => {
                this.#text = valueOfEvent(event);
              }} />
          </label>
          <button class="primary">${t.add}</button>
        </form>
        ${failureBox(language, this.#failure)}
      </div>
      <div class="field" role="group" aria-label=${t.presets}><span aria-hidden="true">${t.presets}</span>
        <div class="buttons">
          ${(Object.keys(SETS) as (keyof typeof SETS)[]).map(
            (set) =>
              html`<button type="button" class="small" title=${SETS[set]} @click=${() => change(SETS[set].split(' '))}>${t.sets[set]}</button>`,
          )}
        </div>
      </div>
    </div>`;
  }
}
