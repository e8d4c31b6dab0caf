// Each architecture's tensors and settings, against what llama.cpp's converter writes.
import { createHash } from 'node:crypto';
import { open } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { sizeOf } from '../../support/arrays.js';
import { ggufString } from '../../support/gguf.js';
import { tensorBytes } from '../../support/gguf-tensors.js';
import { HF_MODELS, hfTensors } from '../../support/hf-models.js';
import { valuesOf, written } from '../../support/model-io.js';
import { saying } from '../../support/vitest/matchers.js';
import { contentsOf, converted, namesIn, recorded } from './support.js';

const CONVERTER = recorded('converter');
const CONFIGS = { 4: recorded('configs-4'), 5: recorded('configs-5') };

/** The settings and tensors of an f16 file, in the form of tests/data/convert/make.py. */
async function describeFile(model) {
  const file = await written(model, 'fp16', { format: 'gguf', workers: 0 });
  const saved = await open(file);
  const typeOf = (key) => file.readUInt32LE(file.indexOf(ggufString(key)) + ggufString(key).length);
  const settings = Object.entries(saved.metadata)
    .filter(([key]) => !/^(tokenizer|general\.(?!architecture|size_label))/.test(key))
    .map(([key, value]) => [key, [typeOf(key), value]]);
  const bytes = tensorBytes(file, namesIn(saved));
  const kinds = new Map();
  for (const { name, dtype, shape, byteLength } of saved.tensors.filter(({ name }) => name !== 'rope_freqs.weight')) {
    const kind = name.replace(/^blk\.\d+/, 'blk');
    if (!kinds.has(kind)) kinds.set(kind, { form: `${dtype} ${shape.join('x')}`, hash: createHash('sha256') });
    kinds.get(kind).hash.update(bytes[name].subarray(0, byteLength));
  }
  const tensors = [...kinds].map(([kind, { form, hash }]) => [kind, `${form} ${hash.digest('hex').slice(0, 8)}`]);
  return { settings: Object.fromEntries(settings), tensors: Object.fromEntries(tensors) };
}

/** The converter leaves out GPT-NeoX's RoPE base, and a tied head, without which llama.cpp does not load that model. */
const OURS = {
  'gpt-neox': { settings: { 'gptneox.rope.freq_base': [6, 10_000] } },
  'gpt-neox-serial': {
    settings: { 'gptneox.rope.freq_base': [6, 500], 'general.size_label': [8, '92K'] },
    tensors: { 'output.weight': CONVERTER['gpt-neox-serial'].tensors['token_embd.weight'] },
  },
};

describe.each(Object.keys(HF_MODELS))('%s', (name) => {
  test("has the converter's tensors and settings", async () => {
    const { settings, tensors } = CONVERTER[name];
    expect(await describeFile(await converted(name))).toEqual({
      settings: { ...settings, ...OURS[name]?.settings },
      tensors: { ...tensors, ...OURS[name]?.tensors },
    });
  });

  test.each([4, 5])('is the same with the config that Transformers %i saves', async (version) => {
    const saved = await converted(name, { files: { 'config.json': JSON.stringify(CONFIGS[version][name]) } });
    const plain = await converted(name);
    const settingsOf = ({ metadata }) => Object.entries(metadata).filter(([key]) => !/^tokenizer|\.name$/.test(key));
    expect(settingsOf(saved)).toEqual(settingsOf(plain));
    expect([saved.tensors, saved.notices]).toEqual([plain.tensors, plain.notices]);
  });
});

test.each([4, 5])(
  "Llama 3's RoPE scaling, as Transformers %i saves it, gives the converter's divisors",
  async (version) => {
    const model = await converted('llama-3', { files: { 'config.json': JSON.stringify(CONFIGS[version]['llama-3']) } });
    const { divisors } = CONVERTER['llama-3'];
    expect(new Set(divisors).size).toBeGreaterThan(3);
    expect(await valuesOf(model, 'rope_freqs.weight')).toEqual(divisors.map((value) => expect.closeTo(value, 5)));
  },
);

const zeros = (name, ...shape) => [name, 'F32', shape, Buffer.alloc(4 * sizeOf(shape))];
const tensorsOf = (name) => hfTensors(HF_MODELS[name]);

test.each([
  [
    'gpt2',
    (name) => name.replace('transformer.', ''),
    [zeros('h.0.attn.bias', 1, 1, 8, 8), zeros('h.0.attn.masked_bias')],
  ],
  ['gpt-neox', (name) => name, [zeros('gpt_neox.layers.0.attention.rotary_emb.inv_freq', 4)]],
  ['llama', (name) => name, [zeros('model.layers.1.self_attn.rotary_emb.inv_freq', 16)]],
  ['gemma3-multimodal', (name) => `model.${name.replace('.model.', '.')}`, []],
  [
    'bert-mean',
    (name) => `bert.${name.replace('Norm.weight', 'Norm.gamma').replace('Norm.bias', 'Norm.beta')}`,
    [zeros('bert.embeddings.position_ids', 1, 256), zeros('cls.predictions.bias', 258)],
  ],
])('%s is the same with the names and buffers of other versions', async (name, rename, buffers) => {
  const tensors = [...tensorsOf(name).map(([old, ...rest]) => [rename(old), ...rest]), ...buffers].reverse();
  expect(await contentsOf(await converted(name, { tensors }))).toEqual(await contentsOf(await converted(name)));
});

test('a head that is stored although the config ties it is kept, with a notice', async () => {
  const model = await converted('llama', { config: { tie_word_embeddings: true } });
  expect(await contentsOf(model)).toEqual(await contentsOf(await converted('llama')));
  expect(model.notices).toEqual([saying('uses the stored head')]);
});

test('the rows of the embedding count for more than a stale vocab_size', async () => {
  const { metadata } = await converted('llama', { config: { vocab_size: 100 } });
  expect([metadata['llama.vocab_size'], metadata['tokenizer.ggml.tokens'].length]).toEqual([288, 288]);
});

test.each([
  ['llama', {}, []],
  ['mistral', {}, []],
  ['mistral', { config: { sliding_window: 64 } }, ['beyond 64 tokens']],
  ['mistral', { config: { sliding_window: undefined, max_position_embeddings: 8192 } }, ['beyond 4096 tokens']],
  ['qwen2', { config: { sliding_window: 64 } }, []],
  ['qwen2', { config: { sliding_window: 64, use_sliding_window: true } }, ['beyond 64 tokens']],
  ['gemma3-multimodal', {}, ['Left out the vision tower']],
  ['bert-mean', { files: { 'modules.json': undefined } }, ['--pooling', 'Left out the pooler']],
])('%s with %j has the notices %j', async (name, changes, words) => {
  expect((await converted(name, changes)).notices).toEqual(words.map(saying));
});

test.each([
  ['mean', 1],
  [['cls'], 2],
  ['lasttoken', 3],
])("the newer Sentence Transformers' pooling_mode %j is llama.cpp's %i", async (mode, type) => {
  const model = await converted('bert-cls', {
    files: { '1_Pooling/config.json': JSON.stringify({ pooling_mode: mode }) },
  });
  expect(model.metadata['bert.pooling_type']).toBe(type);
});
