// One kind of request to the service, of which only the newest matters.
import type { Answer, Failure } from './protocol.js';

/**
 * Keeps one request in flight and only the newest waiting, so that answers arrive in order and an older one can never
 * replace a newer one. A failure leaves the last value in place.
 */
export class Latest<T> {
  value?: T;
  /** Of the newest request. */
  failure?: Failure;
  busy = false;

  readonly #settled: () => void;
  readonly #interrupt?: () => void;
  #key?: string;
  #waiting?: () => Promise<Answer<T>>;
  #closed = false;

  /** `interrupt` asks the request in flight to end early. */
  constructor(settled: () => void, interrupt?: () => void) {
    this.#settled = settled;
    this.#interrupt = interrupt;
  }

  /** Does nothing if `key` is that of the last request. */
  ask(key: string, request: () => Promise<Answer<T>>): void {
    if (key === this.#key) return;
    this.#key = key;
    this.failure = undefined;
    if (this.busy && !this.#waiting) this.#interrupt?.();
    this.#waiting = request;
    if (!this.busy) void this.#run();
  }

  /** Lets the last request be made again. */
  forget(): void {
    this.#key = undefined;
  }

  /** No request leaves, and no answer is reported, after this. */
  close(): void {
    this.#closed = true;
  }

  async #run(): Promise<void> {
    this.busy = true;
    while (this.#waiting && !this.#closed) {
      const request = this.#waiting;
      this.#waiting = undefined;
      const answer = await request();
      if (this.#closed) return;
      if (!answer.failure) this.value = answer.value;
      if (!this.#waiting) {
        this.failure = answer.failure;
        this.busy = false;
        this.#settled();
        return;
      }
      // Drawn after the next request has left, so that the two threads work at once.
      if (!answer.failure) setTimeout(() => this.#closed || this.#settled());
    }
  }
}
