// Compiles only while `convert` has the types that the manual gives.
import { convert, type Model } from 'quantscope/models';

declare const model: Model;

export const view: Promise<Model> = convert(model, 'gguf', { signal: new AbortController().signal });
// @ts-expect-error: GGUF is the only format.
convert(model, 'safetensors');
// @ts-expect-error: It takes an open model.
convert('folder', 'gguf');
