// A view's line to the service.
import { compute } from './client.js';
import type { DataSource, Failure, KeyedSource, Study, Trial } from './protocol.js';
import { keyed } from './sources.js';

export interface Request {
  source: DataSource;
  trials: readonly Trial[];
}

export type Result = Study & { request: Request };

let lastChannel = 0;

/**
 * Keeps one request in flight and only the newest waiting, so that results arrive in order and an older one can never
 * replace a newer one. A failure leaves the last result in place.
 */
export class Studies {
  result?: Result;
  failure?: Failure;
  busy = false;

  readonly #channel = ++lastChannel;
  readonly #settled: () => void;
  #key = '';
  #asked?: DataSource;
  #waiting?: { request: Request; source: KeyedSource };
  #closed = false;

  constructor(settled: () => void) {
    this.#settled = settled;
  }

  /** Does nothing if this is what was last asked, unless that failed and the source has been given anew. */
  ask(request: Request): void {
    const source = keyed(request.source);
    const key = source.key + JSON.stringify(request.trials);
    const retry = this.failure !== undefined && request.source !== this.#asked;
    this.#asked = request.source;
    if (key === this.#key && !retry) return;
    this.#key = key;
    const interrupt = this.busy && !this.#waiting;
    this.#waiting = { request, source };
    if (interrupt) void compute((service) => service.interrupt(this.#channel));
    if (!this.busy) void this.#work();
  }

  async #work(): Promise<void> {
    while (this.#waiting) {
      const { request, source } = this.#waiting;
      this.#waiting = undefined;
      this.busy = true;
      const { value, failure } = await compute((service) => service.study(this.#channel, source, request.trials));
      if (this.#closed) return;
      if (failure && this.#waiting) continue;
      this.failure = failure;
      if (value) this.result = { ...value, request };
      if (this.#waiting) {
        // Drawn after the next request has left, so that the two threads work at once.
        setTimeout(() => this.#closed || this.#settled());
      } else {
        this.busy = false;
        this.#settled();
        return;
      }
    }
  }

  /** Frees what the service holds for this view. */
  close(): void {
    this.#closed = true;
    if (this.#key) void compute((service) => service.release(this.#channel));
  }
}
