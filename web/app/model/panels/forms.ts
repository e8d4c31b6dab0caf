// The ways to bring a model or a file to the view, and the small parts of its forms.
import { html } from 'lit';
import { live } from 'lit/directives/live.js';
import type { FileSource } from '../../../views/compute/protocol.js';
import { valueOfEvent } from '../../../views/controls.js';
import type { Language } from '../../../views/messages/language.js';
import type { DropEvent } from '../../drops.js';
import { chosenFolder } from '../../folders.js';
import { modelMessages } from '../messages.js';
import type { ModelSource } from '../state.js';

export const onFiles = (use: (files: [File, ...File[]]) => void) => (event: Event) => {
  const input = event.target as HTMLInputElement;
  const [first, ...rest] = input.files ?? [];
  input.value = '';
  if (first) use([first, ...rest]);
};

/** For `@files-dropped`. The page reports a folder that cannot be listed. */
export const onDrop = (use: (source: FileSource) => void) => (event: DropEvent) => {
  event.preventDefault();
  event.detail.then(use, () => {});
};

export const onSubmit = (act: () => void) => (event: Event) => {
  event.preventDefault();
  act();
};

/** The focus goes to the list, because the button is about to go. */
export const chip = (label: string, removal: string, remove: () => void) =>
  html`<li><code>${label}</code><button type="button" class="quiet" aria-label=${removal} @click=${(event: Event) => {
    (event.target as Element).closest('ul')?.focus();
    remove();
  }}>×</button></li>`;

/** It remembers what was typed, so that a failure loses nothing. */
export class TextField {
  value = '';

  readonly #type = (event: Event): void => {
    this.value = valueOfEvent(event);
  };

  render(label: string, placeholder: string, mode = 'text') {
    return html`<label class="field"><span>${label}</span>
      <input type="text" inputmode=${mode} required spellcheck="false" autocapitalize="off"
        placeholder=${placeholder} .value=${live(this.value)} @input=${this.#type} />
    </label>`;
  }
}

/** `owner/name`, as Hugging Face shows it for copying. With an extension, it is the address of a file on this site. */
const toAddress = (typed: string) =>
  /^\w[\w-]*\/\w(?![\w.-]*\.[a-z]\w*$)[\w.-]*$/.test(typed) ? `hf:${typed}` : typed;

export class SourceForm {
  readonly #address = new TextField();
  readonly #words: 'source' | 'otherSource';
  #seen?: ModelSource;

  constructor(words: 'source' | 'otherSource') {
    this.#words = words;
  }

  /** Takes this source as already shown, so that going back to it after a failure leaves the address as typed. */
  stayOn(source?: ModelSource): void {
    this.#seen = source;
  }

  render(language: Language, source: ModelSource | undefined, open: (source: ModelSource) => void) {
    if (source !== this.#seen && source?.kind === 'url') this.#address.value = source.url;
    this.#seen = source;
    const t = modelMessages[language][this.#words];
    return html`<div class="sources" @files-dropped=${onDrop(open)}>
      <label class="dropzone">
        <input type="file" webkitdirectory aria-label=${t.folder} @change=${onFiles((files) => open(chosenFolder(files)))} />
        <b>${t.folder}</b><span class="note">${t.folderHint}</span>
      </label>
      <label class="dropzone">
        <input type="file" multiple aria-label=${t.files} @change=${onFiles((files) => open({ kind: 'files', files }))} />
        <b>${t.files}</b><span class="note">${t.filesHint}</span>
      </label>
      <form class="inline" @submit=${onSubmit(() => open({ kind: 'url', url: toAddress(this.#address.value.trim()) }))}>
        ${this.#address.render(t.address, t.example, 'url')}<button>${t.open}</button>
      </form>
    </div>`;
  }
}
