// Choosing the numbers.
import { html, nothing } from 'lit';
import { guard } from 'lit/directives/guard.js';
import { live } from 'lit/directives/live.js';
import type { DataSource, Generator } from '../compute/protocol.js';
import { DISTRIBUTIONS, GENERATOR_LIMITS, generated, LESSON_OUTLIER, OUTLIER_KINDS } from '../compute/sources.js';
import type { Result } from '../compute/studies.js';
import { numberField, segmented, selectField, slider, valueOfEvent } from '../controls.js';
import licenceUrl from '../example/LICENSE.txt?url&no-inline';
import { count, shapeText } from '../format.js';
import { common } from '../messages/common.js';
import type { Language } from '../messages/language.js';
import { tensorMessages } from '../messages/tensor.js';

export interface SourceProps {
  language: Language;
  source: DataSource;
  result?: Result;
  change(source: DataSource, gesture?: string): void;
}

const KINDS = ['example', 'generator', 'text', 'files', 'url'] as const;
type Kind = (typeof KINDS)[number];

export function outlierSlider({ language, source, change }: SourceProps) {
  const label = common[language].outlier;
  if (source.kind === 'lesson') {
    const move = (outlier: number) => change({ ...source, outlier }, 'outlier');
    return slider(label, LESSON_OUTLIER, source.outlier, `${source.outlier}×`, move);
  }
  if (source.kind !== 'generator') return nothing;
  const move = (outlierSize: number) => change({ ...source, outlierSize }, 'outlier');
  return slider(label, GENERATOR_LIMITS.outlierSize, source.outlierSize, `${source.outlierSize}×`, move);
}

/** The tensors of the file on screen, if it has several. */
export function tensorList({ language, source, result, change }: SourceProps) {
  const tensors = result?.catalog?.tensors ?? [];
  if (!result || tensors.length < 2) return nothing;
  const shown = result.request.source;
  const name = (source.kind === shown.kind && 'tensor' in source && source.tensor) || result.info?.name;
  const pick = (event: Event) => change({ ...shown, tensor: valueOfEvent(event) } as DataSource);
  const options = () =>
    tensors.map(
      (t) =>
        html`<option value=${t.name} .selected=${live(t.name === name)}>${t.name} (${shapeText(t.shape)})</option>`,
    );
  return html`<label class="field wide"><span>${tensorMessages[language].source.tensor(count(tensors.length))}</span>
    <select @change=${pick}>${guard([tensors, name], options)}</select>
  </label>`;
}

/** The data form. It remembers what was typed into each of its parts, so that a failure loses nothing. */
export class SourceForm {
  #kind: Kind = 'example';
  #seen?: DataSource;
  #generator = generated();
  #text = '';
  #url = '';
  readonly #redraw: () => void;

  constructor(redraw: () => void) {
    this.#redraw = redraw;
  }

  /** Takes this source as already shown, so that going back to it after a failure leaves the form as it is. */
  stayOn(source: DataSource): void {
    this.#seen = source;
  }

  #follow(source: DataSource): void {
    if (source === this.#seen) return;
    this.#seen = source;
    if (source.kind === 'generator') this.#generator = source;
    if (source.kind === 'text') this.#text = source.text;
    if (source.kind === 'url') this.#url = source.url;
    this.#kind = KINDS.find((kind) => kind === source.kind) ?? this.#kind;
  }

  #generatorFields(props: SourceProps) {
    const t = tensorMessages[props.language].source;
    const now = this.#generator;
    const set = (patch: Partial<Generator>) => props.change({ ...now, ...patch });
    const number = (key: 'rows' | 'columns' | 'seed' | 'shift' | 'outliers') =>
      numberField(t[key], GENERATOR_LIMITS[key], now[key], (value) => set({ [key]: value }));
    const distributions = DISTRIBUTIONS.map((name) => [name, t.distributions[name]] as const);
    const kinds = OUTLIER_KINDS.map((name) => [name, t.outlierKinds[name]] as const);
    return html`<div class="fields">
        ${selectField(t.distribution, distributions, now.distribution, (distribution) => set({ distribution }))}
        ${number('seed')}${number('rows')}${number('columns')}${number('outliers')}
        ${selectField(t.outlierKind, kinds, now.outlierKind, (outlierKind) => set({ outlierKind }))}
        ${number('shift')}
      </div>
      ${outlierSlider({ ...props, source: now })}`;
  }

  #part(props: SourceProps) {
    const { language, change } = props;
    const t = tensorMessages[language].source;
    const submit = (source: () => DataSource) => (event: Event) => {
      event.preventDefault();
      change(source());
    };
    const choose = (event: Event) => {
      const input = event.target as HTMLInputElement;
      const files = [...(input.files ?? [])];
      input.value = '';
      if (files.length > 0) change({ kind: 'files', files });
    };
    switch (this.#kind) {
      case 'example':
        return html`<p class="note">${t.credit} <a href=${licenceUrl} target="_blank">${t.licence}</a></p>`;
      case 'generator':
        return this.#generatorFields(props);
      case 'text':
        return html`<form class="stack tight" @submit=${submit(() => ({ kind: 'text', text: this.#text }))}>
          <label class="field"><span>${t.text}</span>
            <textarea rows="5" required spellcheck="false" placeholder="0.12, -0.40, 0.07, 3.5" .value=${live(this.#text)}
              @input=${(event: Event) => {
                this.#text = valueOfEvent(event);
              }}></textarea>
          </label>
          <button class="primary">${t.useText}</button>
        </form>`;
      case 'files':
        return html`<label class="dropzone">
          <input type="file" multiple aria-label=${t.choose} @change=${choose} />
          <b>${t.choose}</b><span class="note">${t.fileHint}</span>
        </label>`;
      case 'url':
        return html`<form class="inline" @submit=${submit(() => ({ kind: 'url', url: this.#url.trim() }))}>
            <label class="field"><span>${t.url}</span>
              <input type="text" inputmode="url" required spellcheck="false" placeholder="https://…/model.safetensors"
                .value=${live(this.#url)} @input=${(event: Event) => {
                  this.#url = valueOfEvent(event);
                }} />
            </label>
            <button class="primary">${t.open}</button>
          </form>
          <p class="note">${t.urlHint}</p>`;
    }
  }

  /** `notice` goes under the fields, where it is seen by whoever has just used them. */
  render(props: SourceProps, notice?: unknown) {
    this.#follow(props.source);
    const t = tensorMessages[props.language].source;
    const show = (kind: Kind) => {
      this.#kind = kind;
      if (kind === 'generator') props.change(this.#generator);
      if (kind === 'example' && props.source.kind !== kind) props.change({ kind });
      this.#redraw();
    };
    const kinds = KINDS.map((kind) => [kind, t.kinds[kind]] as const);
    return html`<div class="card stack tight">
      <h2 class="title">${t.title}</h2>
      ${segmented(t.title, kinds, this.#kind, show)}${this.#part(props)}${notice}${tensorList(props)}
    </div>`;
  }
}
