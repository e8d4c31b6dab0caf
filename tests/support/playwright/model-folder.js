// Tiny Hugging Face folders, and the ways that a person brings one to the page.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { safetensorsFile } from '../models.js';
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
export async function dropPaths(page, ...files) {
  const session = await page.context().newCDPSession(page);
  const data = { items: [], files, dragOperationsMask: 1 };
  for (const type of ['dragEnter', 'dragOver', 'drop']) {
    await session.send('Input.dispatchDragEvent', { type, x: 200, y: 300, data });
  }
}
