// A view's line to the service.
import type { Compute } from './client.js';
import { Latest } from './latest.js';
import type { DataSource, Failure, Study, Trial } from './protocol.js';
import { keyed } from './sources.js';

export interface Request {
  source: DataSource;
  trials: readonly Trial[];
  /** Whether a convolution is taken as a matrix. */
  matrix?: boolean;
}

export type Result = Study & { request: Request };

let lastChannel = 0;

/** Asks for studies on a channel of its own, under which the service keeps this view's tensor. */
export class StudyClient {
  readonly #channel = ++lastChannel;
  readonly #compute: Compute;
  readonly #latest: Latest<Result>;
  #asked?: DataSource;

  constructor(compute: Compute, settled: () => void) {
    this.#compute = compute;
    this.#latest = new Latest(settled, () => void compute((service) => service.interrupt(this.#channel)));
  }

  get result(): Result | undefined {
    return this.#latest.value;
  }

  get failure(): Failure | undefined {
    return this.#latest.failure;
  }

  get busy(): boolean {
    return this.#latest.busy;
  }

  /** Does nothing if this is what was last asked, unless that failed and the source has been given anew. */
  ask(request: Request): void {
    if (this.failure && request.source !== this.#asked) this.#latest.forget();
    this.#asked = request.source;
    const source = keyed(request.source, request.matrix);
    this.#latest.ask(source.key + JSON.stringify(request.trials), async () => {
      const answer = await this.#compute((service) => service.study(this.#channel, source, request.trials));
      return answer.failure ? answer : { value: { ...answer.value, request } };
    });
  }

  /** Frees what the service holds for this view. */
  close(): void {
    this.#latest.close();
    if (this.#asked) void this.#compute((service) => service.release(this.#channel));
  }
}
