// The llama.cpp command that runs a GGUF file.
import { forShell } from '../shell.js';
import type { Model } from '../types/model.js';

function wordsFor({ metadata, tensors }: Model, file: string): string[] | undefined {
  const architecture = metadata['general.architecture'];
  const setting = (key: string) => metadata[`${architecture}.${key}`];
  if (metadata['general.type'] === 'adapter') return ['llama-cli', '-m', 'BASE_MODEL.gguf', '--lora', file];
  if (architecture === 'clip') return ['llama-cli', '-m', 'LANGUAGE_MODEL.gguf', '--mmproj', file];
  // Other programs keep their models in GGUF too, such as those that make images.
  if (metadata['tokenizer.ggml.model'] === undefined) return undefined;
  const embedding = ['llama-embedding', '-m', file, '-p', 'Hello, world'];
  if (Number(setting('pooling_type')) > 0) return embedding;
  if (setting('attention.causal') === false) {
    // With a head, it is a diffusion model, whose command depends on how it was trained.
    return tensors.some(({ name }) => name === 'output.weight') ? undefined : [...embedding, '--pooling', 'mean'];
  }
  // llama-cli only chats, which a model without a template has not learnt.
  if (metadata['tokenizer.chat_template'] !== undefined) return ['llama-cli', '-m', file];
  return ['llama-completion', '-m', file, '-p', 'Once upon a time', '-n', '64'];
}

/** For the GGUF file at `path` that was written from `model`, quoted for a POSIX shell. Undefined if its metadata does not tell. */
export const runCommand = (model: Model, path: string): string | undefined =>
  wordsFor(model, path.startsWith('-') ? `./${path}` : path)
    ?.map(forShell)
    .join(' ');
