// The real models and the text, as files in the cache folder.
import { writeFileSync } from 'node:fs';
import { convert } from 'quantscope/models';
import { contentsOf } from '../../../dist/lib/models/tensors/contents.js';
import { prepare } from '../../../dist/lib/run/job.js';
import { bundledText } from '../../../dist/lib/run/text/bundled.js';
import { windowsFor } from '../../../dist/lib/run/windows.js';
import { downloadModel } from '../../../scripts/setup/references.mjs';
import { save, withModel } from '../quality/files.js';
import { cachedFile, quantize } from '../quality/llama.js';

export const SMOLLM2 = 'HuggingFaceTB/SmolLM2-135M-Instruct';
export const LANGUAGE_MODELS = [SMOLLM2, 'openai-community/gpt2', 'EleutherAI/pythia-160m'];
export const MINILM = 'sentence-transformers/all-MiniLM-L6-v2';

const FILES = ['model.safetensors', 'config.json', 'tokenizer.json', 'tokenizer_config.json'];
const POOLING_FILES = ['modules.json', '1_Pooling/config.json'];

export const shortName = (name) => name.split('/')[1];

export const folderOf = (name) => downloadModel(name, name === MINILM ? [...FILES, ...POOLING_FILES] : FILES);

export const f16File = (name) =>
  cachedFile(`${shortName(name)}-f16.gguf`, name, async (path) =>
    withModel(await folderOf(name), async (model) => save(await convert(model, 'gguf'), 'fp16', path)),
  );

/** What llama-quantize makes of the f16 file. */
export const quantizedFile = (name, type) =>
  cachedFile(`${shortName(name)}-${type}.gguf`, name, async (path) => quantize(await f16File(name), path, type));

export const TEXT = await bundledText('evaluation');

export const textFile = (text = TEXT) => cachedFile('text.txt', text, (path) => writeFileSync(path, text));

/** The windows that `evaluate` would run, and the model as it would run it. */
export async function prepared(model, sizes) {
  const { signal } = new AbortController();
  const { gguf, network } = await prepare(model, 'the model', signal);
  return { network, ...(await windowsFor(contentsOf(gguf), network, 'evaluation', sizes, signal)) };
}
