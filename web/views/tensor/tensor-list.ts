// Choosing among the tensors of the file on screen.
import { html, nothing } from 'lit';
import { guard } from 'lit/directives/guard.js';
import { live } from 'lit/directives/live.js';
import type { TensorInfo } from '../../models/types/model.js';
import type { DataSource } from '../compute/protocol.js';
import { valueOfEvent } from '../controls.js';
import type { Language } from '../messages/language.js';
import { tensorMessages } from '../messages/tensor.js';
import { count, shapeText } from '../number-text.js';
import type { SourceProps } from './source-controls.js';
import { breakable } from './summary.js';

/** A list this short needs no search. */
const FEW = 12;
const MOST_MATCHES = 100;

export class TensorList {
  #query = '';
  readonly #redraw: () => void;

  constructor(redraw: () => void) {
    this.#redraw = redraw;
  }

  /** A name matches if it holds every word that was typed. Enter opens the first match. */
  #search(language: Language, tensors: readonly TensorInfo[], shown: string | undefined, open: (name: string) => void) {
    const t = tensorMessages[language].source;
    const words = this.#query.toLowerCase().match(/\S+/g);
    const matches = words ? tensors.filter(({ name }) => words.every((word) => name.toLowerCase().includes(word))) : [];
    const type = (event: Event) => {
      this.#query = valueOfEvent(event);
      this.#redraw();
    };
    const submit = (event: Event) => {
      event.preventDefault();
      if (matches[0]) open(matches[0].name);
    };
    const match = ({ name, shape }: TensorInfo) =>
      html`<li><button type="button" aria-label=${`${name} (${shapeText(shape)})`} aria-current=${name === shown} @click=${() => open(name)}>
        ${breakable(name)} <small>${shapeText(shape)}</small></button></li>`;
    return html`<form class="field" @submit=${submit}>
      <input type="search" aria-label=${t.search} placeholder=${t.search} spellcheck="false" autocapitalize="off"
        .value=${live(this.#query)} @input=${type} />
      <span role="status">${words ? t.matches(matches.length, MOST_MATCHES) : nothing}</span>
      ${matches.length > 0 ? html`<ul class="matches">${matches.slice(0, MOST_MATCHES).map(match)}</ul>` : nothing}
    </form>`;
  }

  render({ language, source, result, change }: SourceProps) {
    const tensors = result?.catalog?.tensors ?? [];
    if (!result || tensors.length < 2) return nothing;
    const shown = result.request.source;
    const name = (source.kind === shown.kind && 'tensor' in source && source.tensor) || result.info?.name;
    const open = (tensor: string) => change({ ...shown, tensor } as DataSource);
    const options = () =>
      tensors.map(
        (t) =>
          html`<option value=${t.name} .selected=${live(t.name === name)}>${t.name} (${shapeText(t.shape)})</option>`,
      );
    return html`<label class="field"><span>${tensorMessages[language].source.tensor(count(tensors.length))}</span>
        <select @change=${(event: Event) => open(valueOfEvent(event))}>${guard([tensors, name], options)}</select>
      </label>
      ${tensors.length > FEW ? this.#search(language, tensors, name, open) : nothing}`;
  }
}
