// Real sentence embeddings, made once and kept in the cache folder.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, run } from '../../../scripts/setup/process.mjs';
import { downloadModel, python } from '../../../scripts/setup/references.mjs';
import { cachedFile } from '../quality/llama.js';

const SCRIPT = join(root, 'tests/bench/embeddings/sentences.py');

/** A safetensors file whose tensor `sentences` has a row from all-MiniLM-L6-v2 for each sentence. */
export const sentenceEmbeddings = () =>
  cachedFile('sentences.safetensors', readFileSync(SCRIPT, 'utf8'), async (path) => {
    const model = await downloadModel('Xenova/all-MiniLM-L6-v2', ['onnx/model.onnx', 'tokenizer.json']);
    await run(await python(['numpy', 'onnxruntime', 'safetensors', 'tokenizers<1']), [SCRIPT, model, path]);
  });
