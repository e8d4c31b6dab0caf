// Tiny Hugging Face folders, and the ways that a person brings one to the page.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { analyze, convert, open, plan, planSchemes } from 'quantscope/models';
import { calibrate } from 'quantscope/run';
import { bytesOf } from '../bytes.js';
import { HF_MODELS, hfFiles, hfTensors } from '../hf-models.js';
import { written } from '../model-io.js';
import { safetensorsFile } from '../models.js';
import { GGUF_SAMPLE } from './model-view.js';
import { view } from './page.js';

const WIDTH = 64;
const TOKENS = ['<s>', '</s>', ...'abcdefghijklmnopqrstuvwxyz', 'Ġ', 'ab', 'cd', 'abcd'];

/** `extra` adds tensors, or replaces them. */
export function llamaWeights(extra = {}) {
  const layer = {
    input_layernorm: [WIDTH],
    post_attention_layernorm: [WIDTH],
    ...Object.fromEntries([...'qkvo'].map((letter) => [`self_attn.${letter}_proj`, [WIDTH, WIDTH]])),
    ...Object.fromEntries(['gate', 'up', 'down'].map((name) => [`mlp.${name}_proj`, [WIDTH, WIDTH]])),
  };
  return safetensorsFile({
    'model.embed_tokens.weight': [TOKENS.length, WIDTH],
    ...Object.fromEntries(Object.entries(layer).map(([name, shape]) => [`model.layers.0.${name}.weight`, shape])),
    'model.norm.weight': [WIDTH],
    ...extra,
  });
}

/** A Llama of one layer, as its files' contents by path. `config` overrides its settings. */
export const tinyLlama = (config = {}) => ({
  'model.safetensors': llamaWeights(),
  'config.json': JSON.stringify({
    model_type: 'llama',
    architectures: ['LlamaForCausalLM'],
    hidden_size: WIDTH,
    intermediate_size: WIDTH,
    num_hidden_layers: 1,
    num_attention_heads: 2,
    vocab_size: TOKENS.length,
    tie_word_embeddings: true,
    ...config,
  }),
  'tokenizer.json': JSON.stringify({
    pre_tokenizer: { type: 'ByteLevel', add_prefix_space: false, use_regex: true },
    model: {
      type: 'BPE',
      vocab: Object.fromEntries(TOKENS.map((token, id) => [token, id])),
      merges: ['a b', 'c d', 'ab cd'],
    },
  }),
  'tokenizer_config.json': JSON.stringify({ bos_token: '<s>', eos_token: '</s>' }),
});

/** What Sentence Transformers adds, with a second config.json in a subfolder. */
export const POOLING = {
  'modules.json': JSON.stringify([{ path: '1_Pooling', type: 'sentence_transformers.models.Pooling' }]),
  '1_Pooling/config.json': JSON.stringify({ pooling_mode_mean_tokens: true }),
};

export function writeFolder(folder, files) {
  mkdirSync(folder, { recursive: true });
  for (const [path, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), contents);
  }
  return folder;
}

export const chooseFolder = (page, folder) => view(page).locator('input[webkitdirectory]').setInputFiles(folder);

/** A script cannot put a folder into a DataTransfer, so the browser itself makes this drop. */
async function dropAt(page, point, files) {
  const session = await page.context().newCDPSession(page);
  const data = { items: [], files, dragOperationsMask: 1 };
  for (const type of ['dragEnter', 'dragOver', 'drop']) {
    await session.send('Input.dispatchDragEvent', { type, ...point, data });
  }
}

export const dropPaths = (page, ...files) => dropAt(page, { x: 200, y: 300 }, files);

export async function dropOn(box, ...files) {
  await box.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await box.boundingBox();
  await dropAt(box.page(), { x: x + width / 2, y: y + height / 2 }, files);
}

/** The library's view of the same files. From a path, it would also record the folder's name. */
export function openAsDropped(files) {
  const toFile = ([path, contents]) =>
    Object.assign(new File([contents], path.split('/').at(-1)), { webkitRelativePath: `folder/${path}` });
  return open(Object.entries(files).map(toFile));
}

/** The input channel of `spikyLlama`'s second feed-forward part that is 40 times the others. */
export const SPIKY_CHANNEL = 5;

/** A Llama that can be run, with a short context, so that calibrating it is quick. */
export function spikyLlama(config = {}) {
  const model = { config: { ...HF_MODELS.mistral.config, max_position_embeddings: 128, ...config }, dtype: 'F32' };
  const gains = Float32Array.from({ length: 64 }, (_, channel) => (channel === SPIKY_CHANNEL ? 40 : 1));
  const spike = (row) =>
    row[0] === 'model.layers.1.post_attention_layernorm.weight' ? row.with(3, bytesOf(gains)) : row;
  return hfFiles(model, hfTensors(model).map(spike));
}

/** What the library makes of these files with a calibration, at the size of Q4_K_M. */
export async function calibratedFile(files) {
  const model = await convert(await openAsDropped(files), 'gguf');
  const calibration = await calibrate(model);
  const analysis = await analyze(model, planSchemes('gguf'), { calibration, sample: GGUF_SAMPLE });
  const chosen = await plan(model, analysis, { format: 'gguf', maxBytes: 'Q4_K_M' });
  return { model, plan: chosen, bytes: await written(model, chosen, { calibration }) };
}
