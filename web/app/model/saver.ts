// Saves the quantized model: straight to disk where the browser allows it, and otherwise as a download.
import type { PlanFormat } from '../../models/index.js';
import type { Failure } from '../../views/compute/protocol.js';
import { saveBlob } from '../../views/save.js';
import { type ModelCalls, watch } from './pipeline.js';
import { type ExportName, nameFor } from './protocol.js';

/** The most bytes of a download. Browsers hold it whole first, and some fail beyond this. */
export const MOST_DOWNLOADED = 2e9;

type FilePicker = (options: { suggestedName: string }) => Promise<FileSystemFileHandle>;

const askBeforeLeaving = (event: Event) => event.preventDefault();

export class Saver {
  /** Set while a file is being written. */
  progress?: { name: string; fraction: number };
  saved?: string;
  /** About the file that was saved last. */
  notices: readonly string[] = [];
  command?: string;
  failure?: Failure;

  readonly #service: ModelCalls;
  readonly #changed: () => void;
  #picker = (globalThis as { showSaveFilePicker?: FilePicker }).showSaveFilePicker?.bind(globalThis);

  constructor(service: ModelCalls, changed: () => void) {
    this.#service = service;
    this.#changed = changed;
  }

  get streams(): boolean {
    return this.#picker !== undefined;
  }

  canSave(bytes: number): boolean {
    return !this.progress && (this.streams || bytes <= MOST_DOWNLOADED);
  }

  /** Undefined if the user thought better of it. A frame or a policy may refuse the picker, which leaves downloads. */
  async #choose(name: string, bytes: number): Promise<{ target?: FileSystemFileHandle } | undefined> {
    try {
      return { target: await this.#picker?.({ suggestedName: name }) };
    } catch (error) {
      if ((error as Error).name === 'AbortError') return undefined;
      this.#picker = undefined;
      this.#changed();
      return this.canSave(bytes) ? {} : undefined;
    }
  }

  /** Saves the plan, unless a scheme is given. `bytes` is about what the file will take. */
  async save(source: string, format: PlanFormat, bytes: number, scheme?: string): Promise<void> {
    const suggested = nameFor(source, `${scheme ?? 'plan'}.${format}`);
    const choice = await this.#choose(suggested, bytes);
    if (!choice || this.progress) return;
    const progress = { name: choice.target?.name ?? suggested, fraction: 0 };
    this.progress = progress;
    this.dismiss();
    addEventListener('beforeunload', askBeforeLeaving);
    const request = { name: progress.name, format, scheme, ...choice };
    const { value, failure } = await watch(this.#service('save', request), async () => {
      progress.fraction = (await this.#service('savedSoFar')).value ?? progress.fraction;
      this.#changed();
    });
    removeEventListener('beforeunload', askBeforeLeaving);
    if (value?.file) saveBlob(value.file, progress.name);
    this.notices = value?.notices ?? [];
    this.command = value?.command;
    this.progress = undefined;
    this.saved = failure ? undefined : progress.name;
    this.failure = failure;
    this.#changed();
  }

  async saveExport(source: string, name: ExportName): Promise<void> {
    const { value, failure } = await this.#service('export', name);
    if (value) saveBlob(value, nameFor(source, name));
    this.failure = failure;
    this.#changed();
  }

  readonly dismiss = (): void => {
    this.saved = this.failure = undefined;
    this.#changed();
  };
}
