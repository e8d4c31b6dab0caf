// Reading and writing the parameters of a link.
import type { Limits } from '../../views/compute/sources.js';

export const LINK_VERSION = '1';

export type LinkValues = Record<string, string | number | boolean | undefined>;

/** Reads parameters that anyone may have written. One that is not valid gives the default, and is noted. */
export class LinkReader {
  /** The names of the parameters that could not be used. */
  readonly damaged = new Set<string>();
  /** Set where the link was made on data that links do not carry. */
  local = false;
  readonly #parameters: URLSearchParams;

  constructor(parameters: string | URLSearchParams) {
    this.#parameters = new URLSearchParams(parameters);
  }

  text(name: string): string | undefined {
    return this.#parameters.get(name) ?? undefined;
  }

  /** `parse` gives undefined for text that it refuses. */
  parsed<T, Default>(name: string, fallback: Default, parse: (text: string) => T | undefined): T | Default {
    const text = this.text(name);
    if (text === undefined) return fallback;
    const value = parse(text);
    if (value === undefined) this.damaged.add(name);
    return value ?? fallback;
  }

  number<Default extends number | undefined>(name: string, { min, max, step }: Limits, fallback: Default) {
    return this.parsed(name, fallback, (text) => {
      const value = text.trim() === '' ? Number.NaN : Number(text);
      return value >= min && value <= max && (step !== 1 || Number.isInteger(value)) ? value : undefined;
    });
  }

  choice<T extends string, Default extends T | undefined>(name: string, choices: readonly T[], fallback: Default) {
    return this.parsed(name, fallback, (text) => choices.find((choice) => choice === text));
  }

  flag(name: string, fallback = false): boolean {
    return this.choice(name, ['0', '1'], fallback ? '1' : '0') === '1';
  }
}

/** The parameters as text, with the punctuation of schemes and addresses left readable. */
export function encodeLink(values: LinkValues): string {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) {
    if (value !== undefined) parameters.set(name, String(typeof value === 'boolean' ? Number(value) : value));
  }
  return String(parameters).replace(/%(3A|2C|3D|2F)/g, decodeURIComponent);
}
