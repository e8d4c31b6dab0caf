// The files that come with a model's weights: its config, its tokenizer and the rest.
import { isRecord } from '../../core/arguments.js';
import { type ErrorCode, QuantscopeError } from '../../core/errors.js';
import { checkLimit, damaged, MAX_TEXT_BYTES } from '../limits.js';
import { decodeText, readJson } from '../readers/encoding.js';
import { recognise } from '../readers/recognise.js';
import type { Input, Location } from '../sources/location.js';
import { readBytes } from '../sources/read.js';
import type { OpenContents } from '../tensors/contents.js';

/** Each method gives undefined if the model has no file of that name. */
export class Folder {
  /** The files that have been read. */
  readonly used: Location[] = [];
  readonly #contents: OpenContents;
  readonly #signal?: AbortSignal;
  readonly #found = new Map<string, Promise<Input | undefined>>();

  constructor(contents: OpenContents, signal?: AbortSignal) {
    this.#contents = contents;
    this.#signal = signal;
  }

  #find(name: string): Promise<Input | undefined> {
    const find = async () => {
      const input = await this.#contents.beside(name, this.#signal);
      if (!input) return undefined;
      this.used.push(input.location);
      // A Git LFS pointer or an error page would otherwise be reported as a fault in its syntax.
      const verdict = input.location.size > 0 && recognise(input);
      if (verdict instanceof QuantscopeError && verdict.code === 'INVALID_FILE') throw verdict;
      return input;
    };
    if (!this.#found.has(name)) this.#found.set(name, find());
    return this.#found.get(name) as Promise<Input | undefined>;
  }

  async has(name: string): Promise<boolean> {
    return (await this.#find(name)) !== undefined;
  }

  async bytes(name: string): Promise<Uint8Array | undefined> {
    const location = (await this.#find(name))?.location;
    if (location) checkLimit(name, location.size, MAX_TEXT_BYTES, 'bytes');
    return location && readBytes(location, 0, location.size, this.#signal);
  }

  /** No code page is guessed, since one damaged byte would then change every token that is not ASCII. */
  async text(name: string): Promise<string | undefined> {
    const bytes = await this.bytes(name);
    if (!bytes) return undefined;
    // Only UTF-16 and UTF-32 have zero bytes.
    if (bytes.subarray(0, 16).includes(0)) return decodeText(bytes);
    try {
      return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
    } catch {
      throw damaged(name, 'it is not valid UTF-8. It may be cut short, or saved in another encoding');
    }
  }

  async json(name: string): Promise<unknown> {
    const input = await this.#find(name);
    return input && readJson(input, this.#signal);
  }

  /** JSON that must be an object. */
  async record(name: string): Promise<Record<string, unknown> | undefined> {
    const value = await this.json(name);
    if (value === undefined || isRecord(value)) return value;
    throw damaged(name, 'it must hold a JSON object');
  }
}

/** Its message gives advice on converting. `problem` is the cause alone, for those who did not ask to convert. */
export class ConversionError extends QuantscopeError {
  readonly problem: string;

  constructor(code: ErrorCode, problem: string, message: string) {
    super(code, message);
    this.problem = problem;
  }
}

/** The error for whatever conversion would have to guess at. `problem` names it. */
export const cannotConvert = (problem: string): QuantscopeError =>
  new ConversionError(
    'UNSUPPORTED',
    problem,
    `Cannot convert to GGUF: ${problem}. llama.cpp may know it: run python convert_hf_to_gguf.py MODEL_FOLDER ` +
      '--outtype f16, and open the file that it writes',
  );

export const NO_POOLING = 'No modules.json says how to pool the tokens, so tell llama.cpp with --pooling.';

/** The error for a file that conversion needs. */
export const missingFile = (names: string): QuantscopeError =>
  new ConversionError(
    'NOT_FOUND',
    `the model's ${names} is not with its weights`,
    `GGUF output needs the model's ${names}, which is not with its weights. Open the model's whole folder, or write safetensors`,
  );
