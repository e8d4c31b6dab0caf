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
  #failed?: { key: string; text?: string; failure: Failure };

  constructor(pipeline: Pipeline) {
    this.#pipeline = pipeline;
  }

  get #key(): string | undefined {
    return this.#pipeline.choice && keyOf(this.#pipeline.choice);
  }

  /** Undefined for the bundled one. */
  get #text(): string | undefined {
    return this.text.trim() ? this.text : undefined;
  }

  /** This model's checks on the present text, since no other figures can be set beside each other. */
  get #checked(): Checked[] {
    return this.#checks.filter((checked) => this.#pipeline.ofThisSource(checked) && checked.text === this.#text);
  }

  /** The last check of the chosen file. */
  get current(): Checked | undefined {
    const key = this.#key;
    return this.#checked.findLast((checked) => checked.key === key);
  }

  /** Several choices can give one file, which is listed once. */
  get comparable(): Checked[] {
    const byFile = [...this.#checked, this.current].flatMap((checked) => {
      const [{ kl, cosine } = {}] = checked?.evaluation.results ?? [];
      return checked ? [[`${checked.bytes} ${kl ?? cosine}`, checked] as const] : [];
    });
    return [...new Map(byFile).values()];
  }

  get failure(): Failure | undefined {
    const { key, text, failure } = this.#failed ?? {};
    return key === this.#key && text === this.#text ? failure : undefined;
  }

  async check(choice: Choice): Promise<void> {
    if (this.busy) return;
    const [key, text] = [keyOf(choice), this.#text];
    this.busy = true;
    this.#failed = undefined;
    this.#pipeline.changed();
    const { value, failure } = await this.#pipeline.track('check', this.#pipeline.service('check', choice, text));
    const others = this.#checks.filter((checked) => checked.key !== key || checked.text !== text);
    if (value) this.#checks = [...others, value].slice(-MOST_REMEMBERED);
    else this.#failed = { key, text, failure };
    this.busy = false;
    this.#pipeline.changed();
  }
}
