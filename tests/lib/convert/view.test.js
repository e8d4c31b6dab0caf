// A converted model is a Model like any other, and lives as long as its source.
import { spawnSync } from 'node:child_process';
import { analyze, convert, open, plan } from 'quantscope/models';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { sizeOf } from '../../support/arrays.js';
import { bytesOf } from '../../support/bytes.js';
import { fromRoot } from '../../support/folders.js';
import { HF_MODELS, hfFiles, shapesOf } from '../../support/hf-models.js';
import { rewritten, valuesOf, written } from '../../support/model-io.js';
import { serveFiles } from '../../support/server.js';
import { folderWith } from '../../support/vitest/files.js';
import { expectFailure, expectSame } from '../../support/vitest/matchers.js';
import { contentsOf, converted, convertedFrom, filesOf } from './support.js';

const opened = (name) => open(folderWith(filesOf(name)));

test.each(['llama-3', 'gemma3', 'gpt2', 'gpt-neox-serial'])(
  '%s is analysed, planned and written as its own file is',
  async (name) => {
    const view = await converted(name);
    const saved = await rewritten(view, 'fp32', { workers: 0 });
    expect(await contentsOf(saved)).toMatchObject(await contentsOf(view));
    const options = { sample: { rows: 16 }, workers: 0 };
    const errors = async (model) =>
      (await analyze(model, 'q4_0', options)).tensors.map(({ kept, reports }) => [kept, reports[0].sqnrDb]);
    expect(await errors(view)).toEqual(await errors(saved));

    const analysis = await analyze(view, 'q4_0 q8_0', options);
    const { range } = await plan(view, analysis, { format: 'gguf', maxBytes: Number.POSITIVE_INFINITY });
    const chosen = await plan(view, analysis, { format: 'gguf', maxBytes: Math.round(1.1 * range.min) });
    const file = await written(view, chosen, { format: 'gguf', workers: 2 });
    expect(file.length).toBe(chosen.bytes);
    expectSame(file, await written(view, chosen, { format: 'gguf', workers: 0 }));
  },
);

// Values are read in pieces of 2^18 and fetched in bands of 2^21, and a head of 2^15 values is fetched by itself.
const WIDE = { num_hidden_layers: 1, intermediate_size: 32 };
test.each([
  [
    'llama',
    { ...WIDE, hidden_size: 1200, num_attention_heads: 20, num_key_value_heads: 1, head_dim: 96 },
    ['blk.0.attn_q.weight', 'model.layers.0.self_attn.q_proj.weight'],
    (row) => row - (row % 96) + (row % 2) * 48 + Math.floor((row % 96) / 2),
  ],
  [
    'gpt-neox',
    { ...WIDE, hidden_size: 400 },
    ['blk.0.attn_qkv.weight', 'gpt_neox.layers.0.attention.query_key_value.weight'],
    (row) => 300 * Math.floor((row % 400) / 100) + 100 * Math.floor(row / 400) + (row % 100),
  ],
])(
  "a large matrix of %s has its rows in llama.cpp's order, whole or in part",
  async (name, sizes, [ours, theirs], from) => {
    const source = await open(folderWith(hfFiles({ config: { ...HF_MODELS[name].config, ...sizes } })));
    const view = await convert(source, 'gguf');
    const {
      data,
      shape: [rows, columns],
    } = await source.read(theirs);
    const expected = new Float32Array(data.length);
    for (let row = 0; row < rows; row++)
      expected.set(data.subarray(from(row) * columns, (from(row) + 1) * columns), row * columns);
    expectSame((await view.read(ours)).data, expected);
    for (const [start, end] of [
      [1, 2],
      [95, 403],
      [rows - 7, rows],
    ]) {
      expectSame(
        (await view.read(ours, { rows: [start, end] })).data,
        expected.subarray(start * columns, end * columns),
      );
    }
  },
);

// Above 64 MiB, a transposed matrix is read in bands of 32 MiB.
describe("a large matrix of GPT-2's is transposed", () => {
  const [inputs, outputs] = [64, 270_001];
  const config = { ...HF_MODELS.gpt2.config, n_layer: 1, n_inner: outputs };
  let files;
  beforeAll(() => {
    const tensors = Object.entries(shapesOf(config)).map(([name, shape]) => {
      const values = new Float32Array(sizeOf(shape));
      if (name.endsWith('c_fc.weight')) for (let i = 0; i < values.length; i++) values[i] = i % 999_983;
      return [name, 'F32', shape, bytesOf(values)];
    });
    files = hfFiles({ config }, tensors);
  });

  test.each([
    ['a disk', folderWith],
    ['Files', (all) => Object.entries(all).map(([name, content]) => new File([content], name))],
  ])('from %s', async (_, place) => {
    const view = await convertedFrom(place(files));
    const spans = [
      [5, 6],
      [131_000, 131_100],
      [3, 9],
      [0, outputs],
      [outputs - 2, outputs],
      [100_000, 240_000],
    ];
    for (const rows of spans) {
      const { data } = await view.read('blk.0.ffn_up.weight', { rows });
      let wrong = 0;
      for (let row = rows[0], i = 0; row < rows[1]; row++) {
        for (let column = 0; column < inputs; column++) if (data[i++] !== (column * outputs + row) % 999_983) wrong++;
      }
      expect([data.length, wrong], `rows ${rows}`).toEqual([(rows[1] - rows[0]) * inputs, 0]);
    }
  });
});

test('converting reads no weights', async () => {
  const files = hfFiles({ config: { ...HF_MODELS.llama.config, intermediate_size: 4096 } });
  const server = await serveFiles((path) => files[path.slice(1)]);
  onTestFinished(server.close);
  const source = await open(`${server.origin}/model.safetensors`);
  const before = server.log.bytes;
  await convert(source, 'gguf');
  expect(server.log.bytes - before).toBeLessThan(files['model.safetensors'].length / 100);
});

test('a GGUF model converts to itself', async () => {
  const file = await written(await converted('llama'), 'q8_0', { format: 'gguf', workers: 0 });
  expect(await contentsOf(await convertedFrom(file))).toEqual(await contentsOf(await open(file)));
});

test('closing the source closes the view, but not the other way round', async () => {
  const source = await opened('llama');
  const [first, second] = [await convert(source, 'gguf'), await convert(source, 'gguf')];
  first.close();
  await expectFailure(first.read('output_norm.weight'), 'DISPOSED', /closed/);
  expect(await valuesOf(second, 'output_norm.weight')).toEqual(await valuesOf(source, 'model.norm.weight'));
  source.close();
  await expectFailure(second.read('output_norm.weight'), 'DISPOSED', /closed/);
  await expectFailure(convert(source, 'gguf'), 'DISPOSED', /closed/);
});

test.each([
  ['ABORTED', 'config.json'],
  ['ABORTED', 'README.md'],
  ['DISPOSED', 'tokenizer.json'],
])('it ends with %s while a server holds back %s', async (code, held) => {
  const [files, stopper] = [filesOf('llama'), new AbortController()];
  function intercept(_, { path }) {
    if (path !== `/${held}`) return false;
    if (code === 'ABORTED') stopper.abort();
    else source.close();
    return true;
  }
  const server = await serveFiles((path) => files[path.slice(1)], { intercept });
  onTestFinished(server.close);
  const source = await open(`${server.origin}/model.safetensors`);
  await expectFailure(convert(source, 'gguf', { signal: stopper.signal }), code, /./);
});

test('its arguments are checked', async () => {
  const source = await opened('llama');
  await expectFailure(convert(source, 'gguf', { signal: AbortSignal.abort() }), 'ABORTED', /./);
  await expectFailure(convert({}, 'gguf'), 'INVALID_ARGUMENT', /model/);
  await expectFailure(convert(source), 'INVALID_ARGUMENT', /format/);
  await expectFailure(convert(source, 'onnx'), 'INVALID_ARGUMENT', /format/);
  await expectFailure(convert(source, 'gguf', { sample: 1 }), 'INVALID_ARGUMENT', /sample/);
});

test('the built declarations give its types', () => {
  const args = [fromRoot('node_modules/typescript/bin/tsc'), '-p', fromRoot('tests/lib/convert/types')];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  expect(status, stdout + stderr).toBe(0);
});
