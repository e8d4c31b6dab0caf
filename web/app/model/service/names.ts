// What a model is called, and the command that runs its file.
import type { Model } from '../../../models/index.js';
import { folderOf } from '../../../views/compute/sources.js';
import type { ModelSource } from '../state.js';

const REPOSITORY = /^(?:hf:\/*|https:\/\/(?:huggingface|hf)\.co\/)[^/]+\/([^/@?#]+)/i;
/** The names that Transformers gives the weights of every model. */
const USUAL_FILE = /^(pytorch_)?model[-.].*(safetensors|bin|json)$/;

/** Its first file's name, or that of its folder or repository where the file's says nothing. */
export function modelName(source: ModelSource, file = 'model'): string {
  const folder = source.kind === 'files' ? folderOf(source) : REPOSITORY.exec(source.url)?.[1];
  return folder && USUAL_FILE.test(file) ? folder : file;
}

const forShell = (word: string) => (/^[\p{L}\p{N}._-]+$/u.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** Undefined for a GGUF file that does not run by itself, such as a projector or an adapter. */
export function runCommand({ metadata }: Model, file: string): string | undefined {
  if (metadata['tokenizer.ggml.tokens'] === undefined) return undefined;
  const setting = (key: string) => metadata[`${metadata['general.architecture']}.${key}`];
  const model = `-m ${forShell(file)}`;
  if (setting('pooling_type') || setting('attention.causal') === false) return `llama-embedding ${model} -p "Hello"`;
  if (metadata['tokenizer.chat_template'] !== undefined) return `llama-cli ${model}`;
  return `llama-completion ${model} -p "Once upon a time" -n 64`;
}
