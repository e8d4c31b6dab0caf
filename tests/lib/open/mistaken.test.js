// Files that are easily taken for something else.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { zipSync } from 'fflate';
import { analyze, checkWritable, convert, open, outline, readImportance } from 'quantscope/models';
import { expect, test } from 'vitest';
import { f32, file } from '../../support/bytes.js';
import { fromRoot } from '../../support/folders.js';
import { byName, readAll, valuesOf, writtenSafetensors } from '../../support/model-io.js';
import { ggufFile, weight } from '../../support/models.js';
import { npy } from '../../support/npy.js';
import { safetensors } from '../../support/safetensors.js';
import { folderWith } from '../../support/vitest/files.js';
import { expectFailure, saying } from '../../support/vitest/matchers.js';

test('codes that lie deeper than their scales, as in optimum-quanto, are an unknown packing', async () => {
  const codes = ['fc.weight._data._data', 'U8', [4, 32], Buffer.alloc(128)];
  const parts = [weight('fc.weight._scale', [8, 1]), weight('fc.weight._shift', [8, 1])];
  const model = await open(safetensors([codes, ...parts, weight('head.weight', [2, 32])]));
  expect(model.notices).toEqual([saying('"fc.weight._data._data" cannot be decoded')]);
  expect(outline(model).tensors.map(({ kept }) => kept)).toEqual(['unreadable', 'scale', 'scale', undefined]);
});

test.each(['mlx', 'compressed-tensors', 'model-optimizer', 'gptq'])(
  'weights from %s that stay packed decode without the config',
  async (library) => {
    const source = await open(fromRoot(`tests/data/packed/${library}`));
    const copy = await open(await writtenSafetensors(source, 'keep'));
    const again = await writtenSafetensors(copy, 'keep');
    expect(copy.notices.join()).not.toMatch(/cannot be decoded|assumed/);
    expect(await readAll(again)).toEqual(await readAll(fromRoot(`tests/data/packed/${library}`)));
    expect((await open(await writtenSafetensors(copy, 'fp32'))).metadata).not.toHaveProperty('quantscope_packing');
  },
);

test("a packed weight's scales have no outliers", async () => {
  const spike = (values) => values.fill(1000, 0, 8);
  const codes = ['fc.qdata', 'I8', [16, 8], Buffer.alloc(128)];
  const model = await open(safetensors([codes, weight('fc.scales', [16, 8], spike), weight('w', [16, 8], spike)]));
  const flags = byName((await analyze(model, 'int8')).tensors, 'flags');
  expect([flags['fc.scales'], flags.w]).toMatchObject([[], [{ kind: 'outliers' }]]);
});

test('a whole file comes before older shards, unless their index is named or lists it', async () => {
  const holding = (value) => safetensors([['w', 'F32', [1], f32([value])]]);
  const [INDEX, SHARD] = ['model.safetensors.index.json', 'model-00001-of-00002.safetensors'];
  const other = { 'model-00002-of-00002.safetensors': safetensors([['v', 'F32', [1], f32([0])]]) };
  const shards = { 'model.safetensors': holding(2), [SHARD]: holding(1), ...other };
  const files = { ...shards, [INDEX]: JSON.stringify({ weight_map: { w: SHARD, v: Object.keys(other)[0] } }) };
  const folder = folderWith(files);
  for (const source of [folder, Object.entries(files).map(([name, bytes]) => file(name, bytes)), folderWith(shards)]) {
    const model = await open(source);
    expect([await valuesOf(model, 'w'), model.notices.join()]).toEqual([[2], saying(SHARD)]);
  }
  expect(await readAll(join(folder, INDEX))).toEqual({ w: [1], v: [0] });
  const listing = JSON.stringify({ weight_map: { w: 'model.safetensors' } });
  expect((await open(folderWith({ 'model.safetensors': holding(2), [INDEX]: listing }))).notices).toEqual([]);
});

test('a GGUF model that is listed with its projector is refused for that reason', async () => {
  const model = await open([file('m.gguf', ggufFile({ a: [2, 32] })), file('mmproj.gguf', ggufFile({ b: [2, 32] }))]);
  const reason = /these files hold 2: m.gguf, mmproj.gguf. Name one at a time/;
  expect(() => checkWritable(model, 'gguf')).toThrow(reason);
  await expectFailure(convert(model, 'gguf'), 'UNSUPPORTED', reason);
});

test('an importance matrix says what it is, and which file it was found in', async () => {
  const path = (form) => fromRoot(`tests/data/imatrix/moe.${form}`);
  const model = await open(path('gguf'));
  expect([model.notices, checkWritable(model, 'safetensors')]).toEqual(Array(2).fill([saying('not a model')]));
  await expectFailure(open(path('dat')), 'UNSUPPORTED', /an importance matrix, not a model/);
  const folder = folderWith({ 'm.imatrix.gguf': readFileSync(path('gguf')) });
  expect((await readImportance(folder)).file).toEqual({ name: 'm.imatrix.gguf', path: join(folder, 'm.imatrix.gguf') });
});

test('an array of raw bytes has its size, and is not written', async () => {
  const model = await open(zipSync({ 'w.npy': npy('<V2', [2, 3], Buffer.alloc(12)) }));
  expect((await analyze(model, 'int8')).source.bytes).toBe(12);
  await expectFailure(writtenSafetensors(model, 'int8'), 'UNSUPPORTED', /"w" cannot be written.*astype/);
});

test.each([
  ['owner/Name2.5-0.5B', /write hf:owner\/Name2.5-0.5B$/],
  ['huggingface.co/owner/name/tree/main', /write hf:owner\/name$/],
  ['gone/model.gguf', /no such file$/],
  ['./gone/name', /no such file$/],
])('the missing path %s suggests a repository only if it looks like one', (path, message) =>
  expectFailure(open(path), 'NOT_FOUND', message),
);
