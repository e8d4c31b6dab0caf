// Choosing the model, the output and the pins.
import { html, nothing } from 'lit';
import { live } from 'lit/directives/live.js';
import { segmented, selectField, toggle, valueOfEvent } from '../../../views/controls.js';
import type { Language } from '../../../views/messages/language.js';
import { chosenFolder } from '../../folders.js';
import { sourceMessages } from '../../tensor/messages.js';
import { modelMessages } from '../messages.js';
import { formatOf, type ModelSummary } from '../protocol.js';
import { FORMATS, type ModelSource, type Pin } from '../state.js';
import { FORMAT_NAMES } from './budget.js';
import type { PanelProps } from './common.js';

type FormProps = Pick<PanelProps, 'language' | 'state' | 'change'> & { opened?: ModelSummary };

const onFiles = (use: (files: [File, ...File[]]) => void) => (event: Event) => {
  const input = event.target as HTMLInputElement;
  const [first, ...rest] = input.files ?? [];
  input.value = '';
  if (first) use([first, ...rest]);
};

const onSubmit = (act: () => void) => (event: Event) => {
  event.preventDefault();
  act();
};

/** The focus goes to the list, because the button is about to go. */
const chip = (label: string, removal: string, remove: () => void) =>
  html`<li><code>${label}</code><button type="button" class="quiet" aria-label=${removal} @click=${(event: Event) => {
    (event.target as Element).closest('ul')?.focus();
    remove();
  }}>×</button></li>`;

/** It remembers what was typed, so that a failure loses nothing. */
export class Forms {
  readonly #typed = { url: '', pattern: '' };
  #pinScheme?: string;
  #seen?: ModelSource;

  #text(name: 'url' | 'pattern', label: string, placeholder: string) {
    const type = (event: Event) => {
      this.#typed[name] = valueOfEvent(event);
    };
    return html`<label class="field"><span>${label}</span>
      <input type="text" inputmode=${name === 'url' ? 'url' : 'text'} required spellcheck="false" autocapitalize="off"
        placeholder=${placeholder} .value=${live(this.#typed[name])} @input=${type} />
    </label>`;
  }

  /** Takes this source as already shown, so that going back to it after a failure leaves the address as typed. */
  stayOn(source?: ModelSource): void {
    this.#seen = source;
  }

  source(language: Language, source: ModelSource | undefined, open: (source: ModelSource) => void) {
    if (source !== this.#seen && source?.kind === 'url') this.#typed.url = source.url;
    this.#seen = source;
    const t = modelMessages[language].source;
    const shared = sourceMessages[language];
    return html`<label class="dropzone">
        <input type="file" multiple aria-label=${t.choose} @change=${onFiles((files) => open({ kind: 'files', files }))} />
        <b>${t.choose}</b><span class="note">${t.fileHint}</span>
      </label>
      <label class="dropzone slim">
        <input type="file" webkitdirectory aria-label=${t.folder} @change=${onFiles((files) => open(chosenFolder(files)))} />
        <b>${t.folder}</b>
      </label>
      <form class="inline" @submit=${onSubmit(() => open({ kind: 'url', url: this.#typed.url.trim() }))}>
        ${this.#text('url', t.url, 'hf:owner/name, https://…/model.gguf')}<button>${shared.open}</button>
      </form>`;
  }

  format({ language, state, opened, change }: FormProps) {
    const t = modelMessages[language].output;
    const format = state.format ?? opened?.outputs[0];
    const named = FORMATS.map((name) => [name, FORMAT_NAMES[name]] as const);
    const choices = opened ? named : [[undefined, t.automatic] as const, ...named];
    return html`<div class="field"><span aria-hidden="true">${t.format}</span>
        ${segmented<typeof format>(t.format, choices, format, (to) => change({ format: to }))}
      </div>
      <p class="note">${t.formats[format ?? 'usual']}</p>`;
  }

  options({ language, state: { exact, importance }, change }: FormProps) {
    const t = modelMessages[language].output;
    const weigh = (file?: File) => change({ importance: file });
    return html`<div>${toggle(t.exact, exact, (on) => change({ exact: on }))}<p class="note">${t.exactNote}</p></div>
      <div>
        <label class="dropzone slim">
          <input type="file" aria-label=${t.importance} @change=${onFiles(([file]) => weigh(file))} /><b>${t.importance}</b>
        </label>
        <ul class="chips" tabindex="-1">${importance ? chip(importance.name, t.removeImportance, weigh) : nothing}</ul>
        <p class="note">${t.importanceNote}</p>
      </div>`;
  }

  pins({ language, state: { pins }, opened, change }: FormProps, schemes: readonly string[]) {
    const t = modelMessages[language].pins;
    const names = [...new Set([...schemes, 'keep'])];
    const isEightBitGguf = (name: string) => {
      const format = opened && formatOf(opened, name);
      return format?.family === 'gguf' && format.bits === 8;
    };
    const scheme = () => names.find((name) => name === this.#pinScheme) ?? names.find(isEightBitGguf) ?? 'keep';
    const set = (to: readonly Pin[]) => change({ pins: to, chosen: undefined });
    const add = () => {
      const pattern = this.#typed.pattern.trim();
      this.#typed.pattern = '';
      set([...pins.filter(([other]) => other !== pattern), [pattern, scheme()]]);
    };
    const choose = (name: string) => {
      this.#pinScheme = name;
    };
    const example = opened?.outputs[0] === 'gguf' ? 'blk.*.attn_v.weight' : '*embed*';
    return html`<form class="card stack tight pins" @submit=${onSubmit(add)}>
      <h2 class="title">${t.title}</h2>
      <p class="note">${t.note}</p>
      <ul class="chips" tabindex="-1">
        ${pins.map((pin) => chip(pin.join(' → '), t.remove(pin[0]), () => set(pins.filter((other) => other !== pin))))}
      </ul>
      ${this.#text('pattern', t.pattern, example)}
      <div class="inline">
        ${selectField(
          t.scheme,
          names.map((name) => [name, name] as const),
          scheme(),
          choose,
        )}<button>${t.add}</button>
      </div>
    </form>`;
  }
}
