// The `tokenizer.ggml.*` settings of a GGUF model, checked, with llama.cpp's defaults for those that it leaves out.
import { QuantscopeError } from '../../core/errors.js';
import { TOKEN_TYPE } from '../../models/convert/tokenizer/vocabulary.js';
import { quoted } from '../../models/limits.js';
import type { MetadataValue } from '../../models/types/model.js';

const ADVICE = 'Tokenize the text with another tool, and pass the ids as `tokens`';

export const cannotTokenize = (problem: string): QuantscopeError =>
  new QuantscopeError('UNSUPPORTED', `Cannot tokenize the text: ${problem}. ${ADVICE}`);

const invalid = (key: string, wanted: string) =>
  new QuantscopeError('INVALID_FILE', `The model's tokenizer.ggml.${key} must be ${wanted}. ${ADVICE}`);

type Types = { string: string; number: number; boolean: boolean };

export class GgufVocabulary {
  /** Byte-level BPE, SentencePiece or WordPiece. */
  readonly model: 'gpt2' | 'llama' | 'bert';
  readonly tokens: readonly string[];
  readonly types: readonly number[];
  /** The model's own name, by which llama.cpp knows a few special cases. */
  readonly name: string;
  readonly #metadata: Map<string, MetadataValue>;

  constructor(metadata: Map<string, MetadataValue>) {
    this.#metadata = metadata;
    const model = this.value('model', 'string');
    if (model === undefined || model === 'none' || model === 'no_vocab') {
      throw cannotTokenize('the model has no vocabulary');
    }
    if (model !== 'gpt2' && model !== 'llama' && model !== 'bert') {
      throw cannotTokenize(`the tokenizer model ${quoted(model)} is not a known one`);
    }
    this.model = model;
    this.name = String(metadata.get('general.name') ?? '');
    this.tokens = this.list('tokens', 'string');
    this.types = this.forTokens('token_type', TOKEN_TYPE.normal);
  }

  #get(key: string): MetadataValue | undefined {
    return this.#metadata.get(`tokenizer.ggml.${key}`);
  }

  value<T extends keyof Types>(key: string, type: T): Types[T] | undefined {
    const value = this.#get(key);
    if (value !== undefined && typeof value !== type) throw invalid(key, `a ${type}`);
    return value as Types[T] | undefined;
  }

  list<T extends keyof Types>(key: string, type: T): readonly Types[T][] {
    const list = this.#get(key);
    if (Array.isArray(list) && list.length > 0 && list.every((item) => typeof item === type)) return list;
    throw invalid(key, `a list of ${type}s`);
  }

  /** A number for each token. */
  forTokens(key: string, usual: number): readonly number[] {
    if (this.#get(key) === undefined) return this.tokens.map(() => usual);
    const list = this.list(key, 'number');
    if (list.length < this.tokens.length || list.some(Number.isNaN)) throw invalid(key, 'a number for each token');
    return list;
  }

  id(role: 'bos' | 'eos' | 'seperator' | 'unknown', usual?: number): number {
    const id = this.value(`${role}_token_id`, 'number') ?? usual;
    if (id === undefined || this.tokens[id] === undefined) throw invalid(`${role}_token_id`, "a token's id");
    return id;
  }
}
