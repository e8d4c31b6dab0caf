// What a model is called.
import { folderOf } from '../../../views/compute/sources.js';
import type { ModelSource } from '../state.js';

const REPOSITORY = /^(?:hf:\/*|https:\/\/(?:huggingface|hf)\.co\/)[^/]+\/([^/@?#]+)/i;
/** The names that Transformers gives the weights of every model. */
const USUAL_FILE = /^(pytorch_)?model[-.].*(safetensors|bin|json|onnx)$/;

/** Its first file's name, or that of its folder or repository where the file's says nothing. */
export function modelName(source: ModelSource, file = 'model'): string {
  const folder = source.kind === 'files' ? folderOf(source) : REPOSITORY.exec(source.url)?.[1];
  return folder && USUAL_FILE.test(file) ? folder : file;
}
