// Saves the quantized model: straight to disk where the browser allows it, and otherwise as a download.
import type { Failure } from '../../views/compute/protocol.js';
import { saveBlob } from '../../views/save.js';
import type { Pipeline } from './pipeline.js';
import { type Choice, type ExportName, keyOf, MOST_HELD, nameFor, type Saved } from './protocol.js';

type Target = FileSystemFileHandle & { remove?(): Promise<void> };
type FilePicker = (options: { suggestedName: string }) => Promise<Target>;

const askBeforeLeaving = (event: Event) => event.preventDefault();

/** The picker has made an empty file, which a save that did not end must not leave behind. */
async function discard(target: Target): Promise<void> {
  try {
    if ((await target.getFile()).size === 0) await target.remove?.();
  } catch {
    // It is gone already, or the browser will not let it go.
  }
}

export class Saver {
  busy = false;

  readonly #pipeline: Pipeline;
  #picker = (globalThis as { showSaveFilePicker?: FilePicker }).showSaveFilePicker?.bind(globalThis);
  /** `shownWith` is the choice that was on screen when the save ended, and `key` the one that was saved. */
  #last?: { key: string; shownWith?: string; name: string; saved?: Omit<Saved, 'file'>; failure?: Failure };

  constructor(pipeline: Pipeline) {
    this.#pipeline = pipeline;
  }

  get #key(): string | undefined {
    return this.#pipeline.choice && keyOf(this.#pipeline.choice);
  }

  /** How the last save ended, until another file is chosen. */
  get outcome() {
    return this.#last?.shownWith === this.#key ? this.#last : undefined;
  }

  /** Whether the chosen file is the one that was saved last. */
  get isSaved(): boolean {
    return this.#last?.saved !== undefined && this.#last.key === this.#key;
  }

  canSave(bytes: number): boolean {
    return this.#picker !== undefined || bytes <= MOST_HELD;
  }

  /** Undefined if the user thought better of it. A frame or a policy may refuse the picker, which leaves downloads. */
  async #choose(name: string): Promise<{ target?: Target } | undefined> {
    try {
      return { target: await this.#picker?.({ suggestedName: name }) };
    } catch (error) {
      if ((error as Error).name === 'AbortError') return undefined;
      this.#picker = undefined;
      return {};
    }
  }

  /** `label` ends the file's name. */
  async save(source: string, label: string, choice: Choice): Promise<void> {
    const suggested = nameFor(source, `${label}.${choice.format}`);
    const place = this.busy ? undefined : await this.#choose(suggested);
    if (!place || this.busy) return;
    const name = place.target?.name ?? suggested;
    this.busy = true;
    this.#last = undefined;
    this.#pipeline.changed();
    addEventListener('beforeunload', askBeforeLeaving);
    const saving = this.#pipeline.service('save', { choice, name, ...place });
    const { value, failure } = await this.#pipeline.track('save', saving);
    removeEventListener('beforeunload', askBeforeLeaving);
    if (value?.file) saveBlob(value.file, name);
    if (failure && place.target) await discard(place.target);
    const saved = value && { bytes: value.bytes, notices: value.notices, command: value.command };
    this.#last = { key: keyOf(choice), shownWith: this.#key, name, saved, failure };
    this.busy = false;
    this.#pipeline.changed();
  }

  async saveExport(source: string, name: ExportName, choice: Choice): Promise<void> {
    const { value, failure } = await this.#pipeline.service('exportAs', name, choice);
    if (value) return saveBlob(value, nameFor(source, name));
    this.#last = { key: '', shownWith: this.#key, name, failure };
    this.#pipeline.changed();
  }
}
