// Has the chosen file run beside the original, and remembers how each file did.
import type { Failure } from '../../views/compute/protocol.js';
import type { Pipeline } from './pipeline.js';
import { type Checked, type Choice, keyOf } from './protocol.js';

const MOST_REMEMBERED = 8;

export class Checker {
  busy = false;
  /** The person's own, as typed. It goes into no link. */
  text = '';

  readonly #pipeline: Pipeline;
  #checks: Checked[] = [];
  #failed?: { key: string; failure: Failure };

  constructor(pipeline: Pipeline) {
    this.#pipeline = pipeline;
  }

  get #key(): string | undefined {
    return this.#pipeline.choice && keyOf(this.#pipeline.choice);
  }

  /** The last check of the chosen file. */
  get current(): Checked | undefined {
    const key = this.#key;
    return this.#checks.findLast((checked) => checked.key === key);
  }

  /** This model's checks on the text that was run last, since no other figures can be set beside each other. */
  get comparable(): Checked[] {
    const ours = this.#checks.filter((checked) => this.#pipeline.ofThisSource(checked));
    const { text } = this.current ?? ours.at(-1) ?? {};
    return ours.filter((checked) => checked.text === text);
  }

  get failure(): Failure | undefined {
    return this.#failed?.key === this.#key ? this.#failed?.failure : undefined;
  }

  async check(choice: Choice): Promise<void> {
    if (this.busy) return;
    const [key, text] = [keyOf(choice), this.text.trim() ? this.text : undefined];
    this.busy = true;
    this.#failed = undefined;
    this.#pipeline.changed();
    const { value, failure } = await this.#pipeline.track('check', this.#pipeline.service('check', choice, text));
    const others = this.#checks.filter((checked) => checked.key !== key || checked.text !== text);
    if (value) this.#checks = [...others, value].slice(-MOST_REMEMBERED);
    else this.#failed = { key, failure };
    this.busy = false;
    this.#pipeline.changed();
  }
}
