import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { convert, diff, open } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { fromRoot, writeFiles } from '../../support/folders.js';
import { entry } from '../../support/gguf.js';
import { written } from '../../support/model-io.js';
import { twins } from '../../support/model-twins.js';
import { ggufFile, safetensorsFile } from '../../support/models.js';
import { folderWith } from '../../support/vitest/files.js';

const diffOf = async (a, b) => diff(await open(a), await open(b));
const WORDS = ['[PAD]', '[UNK]', '[CLS]', '[SEP]', '[MASK]', ...'abcdefghijklmno'];

function folderOf(files) {
  const folder = folderWith({});
  const isJson = (name) => name.endsWith('.json') && typeof files[name] === 'object';
  const texts = Object.keys(files).map((name) => [name, isJson(name) ? JSON.stringify(files[name]) : files[name]]);
  writeFiles(folder, { 'model.safetensors': safetensorsFile({ w: [2, 32] }), ...Object.fromEntries(texts) });
  return folder;
}

function bertFolder(config = {}, words = WORDS) {
  const matrices = ['attention.self.query', 'attention.self.key', 'attention.self.value', 'attention.output.dense'];
  const module = (name, shape) => [
    [`${name}.weight`, shape],
    [`${name}.bias`, [32]],
  ];
  const tensors = [
    ...['word', 'token_type', 'position'].map((kind) => [`embeddings.${kind}_embeddings.weight`, [20, 32]]),
    ...module('embeddings.LayerNorm', [32]),
    ...[...matrices, 'intermediate.dense', 'output.dense'].flatMap((name) =>
      module(`encoder.layer.0.${name}`, [32, 32]),
    ),
    ...['attention.output', 'output'].flatMap((name) => module(`encoder.layer.0.${name}.LayerNorm`, [32])),
  ];
  const sizes = { hidden_size: 32, intermediate_size: 32, num_hidden_layers: 1, max_position_embeddings: 20 };
  return folderOf({
    'model.safetensors': safetensorsFile(Object.fromEntries(tensors)),
    'config.json': { model_type: 'bert', num_attention_heads: 2, ...sizes, ...config },
    'vocab.txt': words.join('\n'),
  });
}

function ggufWith({ base = 10_000, name = 'a', words = WORDS, template = '{{ x }}' }) {
  return ggufFile({ w: [2, 32] }, [
    entry.string('general.architecture', 'llama'),
    entry.string('general.name', name),
    entry.f32('llama.rope.freq_base', base),
    entry.strings('tokenizer.ggml.tokens', words),
    entry.string('tokenizer.chat_template', template),
  ]);
}

test('GGUF against GGUF lists what changes behaviour first, and sums up long lists', async () => {
  const changed = ggufWith({ base: Infinity, name: 'b', words: [...WORDS.with(7, 'Z'), 'new'], template: '{{ y }}' });
  const { match, metadata } = await diffOf(ggufWith({}), changed);
  expect(match).toBe('identical');
  const list = { length: 20, otherLength: 21, changed: 1, first: 7 };
  expect(metadata).toEqual([
    { key: 'llama.rope.freq_base', kind: 'settings', original: 10_000, other: 'Infinity' },
    { key: 'tokenizer.ggml.tokens', kind: 'vocabulary', original: 'c', other: 'Z', list },
    { key: 'tokenizer.chat_template', kind: 'template', original: '{{ x }}', other: '{{ y }}' },
    { key: 'general.name', kind: 'description', original: 'a', other: 'b' },
  ]);
});

test('a folder against GGUF goes by what it would convert to', async () => {
  const gguf = await written(await convert(await open(bertFolder()), 'gguf'), 'q8_0', { format: 'gguf' });
  const keysFor = async (folder) =>
    (await diffOf(folder, gguf)).metadata.flatMap(({ key, kind }) => (kind === 'description' ? [] : key));
  expect(await keysFor(bertFolder())).toEqual([]);
  expect(await keysFor(bertFolder({ layer_norm_eps: 1e-5 }, WORDS.with(7, 'z')))).toEqual([
    'bert.attention.layer_norm_epsilon',
    'tokenizer.ggml.tokens',
  ]);
  const unknown = await diffOf(bertFolder({ model_type: 'mamba' }), gguf);
  expect(unknown).toMatchObject({ match: 'rounded', metadata: [], metadataCompared: [] });
  expect(unknown.notices.join()).toMatch(/not compared, since the original cannot be converted.*"mamba"/);
});

describe('a folder against a folder', () => {
  const vocab = { a: 0, b: 1, ab: 2 };
  const older = {
    'config.json': { model_type: 'new', rope_theta: 5, rope_scaling: null, torch_dtype: 'float32' },
    'tokenizer.json': { model: { vocab, merges: ['a b'] } },
    'tokenizer_config.json': { chat_template: 'T', eos_token: { content: 'b' } },
  };
  const newer = {
    'config.json': {
      model_type: 'new',
      rope_parameters: { rope_type: 'default', rope_theta: 5 },
      quantization: { bits: 4 },
    },
    'tokenizer.json': { model: { vocab, merges: [['a', 'b']] } },
    'tokenizer_config.json': { eos_token: 'b' },
    'chat_template.jinja': 'T',
  };
  const against = (files) => diffOf(folderOf(older), folderOf(files));

  test('is not misled by the version of Transformers, or by quantization', async () => {
    const { metadata, metadataCompared } = await against(newer);
    expect(metadata.map(({ kind }) => kind)).toEqual(['description', 'description']);
    expect(metadataCompared).toEqual(['settings', 'vocabulary', 'template', 'description']);
  });

  test('finds settings, tokens and templates', async () => {
    const { metadata } = await against({
      'config.json': { ...older['config.json'], rope_theta: 6 },
      'tokenizer.json': { ...older['tokenizer.json'], added_tokens: [{ id: 3, content: '<end>' }] },
      'tokenizer_config.json': { eos_token: '<end>' },
    });
    expect(metadata).toEqual([
      { key: 'config.rope_theta', kind: 'settings', original: 5, other: 6 },
      { key: 'tokenizer.tokens', kind: 'vocabulary', original: ['a', 'b', 'ab'], other: ['a', 'b', 'ab', '<end>'] },
      { key: 'tokenizer.eos_token', kind: 'vocabulary', original: 'b', other: '<end>' },
      { key: 'tokenizer.chat_template', kind: 'template', original: 'T' },
    ]);
  });

  test('says what it could not compare, and still compares the weights', async () => {
    const result = await against({ 'config.json': '{ "cut' });
    expect(result).toMatchObject({ match: 'identical', metadataCompared: ['description'] });
    expect(result.notices).toEqual([
      expect.stringMatching(/^The settings were not compared: config\.json/),
      'The vocabularies and chat templates were not compared: no files for them were found with the other model.',
    ]);
  });
});

describe('the command line', () => {
  async function run(line) {
    const { safetensors, gguf } = twins('llama');
    const cwd = folderOf({
      'model.safetensors': safetensors,
      'q4.gguf': await written(await open(gguf), 'q4_0', { format: 'gguf' }),
      'a.gguf': ggufWith({}),
      'b.gguf': ggufWith({ base: 5, name: 'b', template: '\x9b31m' }),
    });
    const args = [fromRoot('dist/lib/cli/main.js'), ...line.split(' ')];
    return new Promise((resolve) => {
      execFile(process.execPath, args, { cwd }, (error, stdout, stderr) =>
        resolve({ cwd, status: error?.code ?? 0, stdout, stderr }),
      );
    });
  }

  test.each([
    [
      'diff model.safetensors q4.gguf',
      0,
      'stdout',
      /^The weights agree.*smaller than the types' own error.*cannot be seen.*F32 -> Q4_0 +4 +25,088 +32.00 -> 4.50 +21\.\d/s,
    ],
    ['diff model.safetensors q4.gguf --sample-rows 8', 0, 'stdout', /by a sample of rows.*~21\.\d/s],
    ['diff a.gguf b.gguf', 0, 'stdout', /freq_base: 10000 -> 5\n.*-> "\\u009b31m"\nDifferences in 1 key of descr/s],
    ['diff a.gguf', 2, 'stderr', /Name two models/],
    ['compare a.gguf b.gguf', 1, 'stderr', /quantscope diff ORIGINAL OTHER/],
    ['compare model.safetensors q4.gguf -s q8_0', 0, 'stderr', /quantscope diff ORIGINAL OTHER/],
  ])('%s', async (line, status, stream, text) => {
    expect(await run(line)).toMatchObject({ status, [stream]: expect.stringMatching(text) });
  });

  test('--json prints what the library gives', async () => {
    const { cwd, stdout } = await run('diff model.safetensors q4.gguf --json');
    expect(JSON.parse(stdout)).toEqual(await diffOf(join(cwd, 'model.safetensors'), join(cwd, 'q4.gguf')));
  });
});
