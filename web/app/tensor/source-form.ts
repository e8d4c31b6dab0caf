// Choosing the numbers.
import { html, nothing } from 'lit';
import { live } from 'lit/directives/live.js';
import type { DataSource, Generator } from '../../views/compute/protocol.js';
import { DISTRIBUTIONS, GENERATOR_LIMITS, generated, OUTLIER_KINDS } from '../../views/compute/sources.js';
import { numberField, segmented, selectField, valueOfEvent } from '../../views/controls.js';
import { outlierSlider, type SourceChooser, type SourceProps } from '../../views/tensor/source-controls.js';
import { EXAMPLE_LICENCE, exampleSource } from '../example/index.js';
import { sourceMessages } from './messages.js';

const KINDS = ['example', 'generator', 'text', 'files', 'url'] as const;
type Kind = (typeof KINDS)[number];

/** First lines that the reader of text may ask for, in a notice or an error. */
const FIRST_LINES = { keepNumbers: 'keep=numbers', decimalCommas: 'sep=;', separatingCommas: 'sep=,' };

/** The data form. Each of its parts remembers what was typed and opened there, so that nothing is lost. */
export class SourceForm implements SourceChooser {
  #kind: Kind = 'example';
  #seen?: DataSource;
  #generator = generated();
  #text = '';
  #url = '';
  /** The last source of each kind that could be shown. */
  readonly #opened = new Map<string, DataSource>();
  readonly #redraw: () => void;

  constructor(redraw: () => void) {
    this.#redraw = redraw;
  }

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
    const t = sourceMessages[props.language];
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

  /** A button for each other way of reading the pasted text that the reader has named. */
  #readings({ language, result, failure, change }: SourceProps) {
    const shown = result?.request.source;
    const notices = shown?.kind === 'text' && shown.text === this.#text ? result?.catalog?.notices : undefined;
    const said = failure?.message ?? notices?.join() ?? '';
    const names = (Object.keys(FIRST_LINES) as (keyof typeof FIRST_LINES)[]).filter(
      (name) => said.includes(`"${FIRST_LINES[name]}"`) && !this.#text.includes(FIRST_LINES[name]),
    );
    const t = sourceMessages[language];
    const reread = (line: string) => change({ kind: 'text', text: `${line}\n${this.#text}` });
    return html`${names.includes('keepNumbers') ? html`<p class="notice warning" role="status">${t.skipped}</p>` : nothing}
      ${names.map((name) => html`<button type="button" @click=${() => reread(FIRST_LINES[name])}>${t.readings[name]}</button>`)}`;
  }

  #part(props: SourceProps) {
    const { language, change } = props;
    const t = sourceMessages[language];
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
        return html`<p class="note">${t.credit} <a href=${EXAMPLE_LICENCE} target="_blank">${t.licence}</a></p>`;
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
          ${this.#readings(props)}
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

  render(props: SourceProps, below: unknown) {
    this.#follow(props.source);
    const shown = props.result?.request.source;
    if (shown) this.#opened.set(shown.kind, shown);
    const t = sourceMessages[props.language];
    const show = (kind: Kind) => {
      this.#kind = kind;
      const source =
        kind === 'generator' ? this.#generator : (this.#opened.get(kind) ?? (kind === 'example' && exampleSource()));
      if (source && props.source.kind !== kind) {
        // Text that was typed since stays in its field.
        this.stayOn(source);
        props.change(source);
      }
      this.#redraw();
    };
    const kinds = KINDS.map((kind) => [kind, t.kinds[kind]] as const);
    return html`<div class="card stack tight">
      <h2 class="title">${t.title}</h2>
      ${segmented(t.title, kinds, this.#kind, show)}${this.#part(props)}${below}
    </div>`;
  }
}
