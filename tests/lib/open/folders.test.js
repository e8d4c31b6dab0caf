import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { load } from 'quantscope';
import { open, outline, readImportance } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { gatherFiles } from '../../../dist/lib/models/readers/folder/files.js';
import { openParts } from '../../../dist/lib/models/readers/folder/parts.js';
import { f32, file } from '../../support/bytes.js';
import { gguf, ggufPart } from '../../support/gguf.js';
import { readAll } from '../../support/model-io.js';
import { npy } from '../../support/npy.js';
import { safetensors } from '../../support/safetensors.js';
import { folderWith } from '../../support/vitest/files.js';
import { serveHub } from '../../support/vitest/hub.js';
import { expectFailure } from '../../support/vitest/matchers.js';

const weights = (name) => safetensors([[name, 'F32', [1], f32([1])]]);
const indexOf = (...shards) => JSON.stringify({ weight_map: Object.fromEntries(shards.map((name) => [name, name])) });
const shardsOf = (stem, count) =>
  Array.from({ length: count }, (_, i) => `${stem}-0000${i + 1}-of-0000${count}.safetensors`);
const POINTER = 'version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 99\n';
const IMATRIX = gguf([
  ['w.in_sum2', 0, [1, 2], f32([2, 6])],
  ['w.counts', 0, [1, 1], f32([2])],
]);

/** Each file of weights holds one tensor, which has the file's name. */
function contentOf(path) {
  const name = basename(path);
  const [, number, count] = /-(\d+)-of-(\d+)\.gguf$/.exec(name) ?? [];
  if (count) return ggufPart(number - 1, Number(count));
  if (name.endsWith('.safetensors')) return weights(name);
  if (name.endsWith('.gguf')) return gguf([[name, 0, [1], f32([1])]]);
  if (name.endsWith('.npy')) return npy('<f4', [1], f32([1]));
  if (name.endsWith('.csv')) return '1,2';
  return name.endsWith('.json') ? '{"hidden_size": 4}' : Buffer.of(0x80, 2, 0, 0);
}

/** Each is a path, or [path, content]. */
const filesOf = (entries) =>
  Object.fromEntries(entries.map((each) => (Array.isArray(each) ? each : [each, contentOf(each)])));
const flat = (entries) => Object.entries(filesOf(entries)).map(([name, content]) => file(name, content));
const namesIn = (model) => model.tensors.map(({ name }) => name);

/** Each gives the source for a folder of these files, and what comes before a path in a list of choices. */
const PLACES = {
  'on disk': (files) => {
    const folder = folderWith(files);
    return [folder, `${folder}/`];
  },
  dropped: (files) => [
    Object.entries({ ...files, 'README.md': '# A model' }).map(([path, content]) =>
      Object.assign(file(basename(path), content), { webkitRelativePath: `top/${path}` }),
    ),
    'top/',
  ],
  'on the hub': async (files) => {
    await serveHub({ main: files });
    return ['hf:owner/name', 'hf:owner/name/'];
  },
};

const TWO = shardsOf('model', 2);
const INDEX = 'model.safetensors.index.json';
const STALE = [INDEX, indexOf(...shardsOf('model', 3))];
const MODEL = 'model.safetensors';
const SPLIT = ['Q8_0/m-Q8_0-00001-of-00002.gguf', 'Q8_0/m-Q8_0-00002-of-00002.gguf'];

describe.each(Object.entries(PLACES))('a folder %s', (place, put) => {
  test.each([
    [[MODEL, 'config.json', 'training_args.bin', 'optimizer.pt', 'eval.csv', '._model.safetensors'], [MODEL], /^$/],
    [[MODEL, 'consolidated.safetensors'], [MODEL], /left out consolidated.safetensors\.$/],
    [[...TWO, [INDEX, indexOf(...TWO)], 'consolidated.safetensors'], TWO, /left out consolidated.safetensors\.$/],
    [[...TWO, 'consolidated.safetensors'], TWO, /left out consolidated/],
    [[TWO[0], 'consolidated.safetensors'], ['consolidated.safetensors'], /left out model-00001/],
    [['model.fp16.safetensors', MODEL], [MODEL], /left out model.fp16/],
    [['model.fp16.safetensors', 'value_head.safetensors'], ['model.fp16.safetensors'], /left out value_head/],
    [[MODEL, ['model.safetensors.index.fp16.json', indexOf('x.safetensors')], 'x.safetensors'], [MODEL], /index.fp16/],
    [['adapter_model.safetensors', 'base.safetensors'], ['base.safetensors'], /left out adapter_model/],
    [['adapter_model.safetensors', 'step-5/adapter_model.safetensors'], ['adapter_model.safetensors'], /step-5/],
    [[MODEL, 'pytorch_model.bin', ['pytorch_model.bin.index.json', indexOf('a.bin')]], [MODEL], /pytorch_model.bin/],
    [[MODEL, 'original/consolidated.00.pth', 'onnx/model.onnx'], [MODEL], /onnx\/model.onnx, original\/cons/],
    [[MODEL, '1_Pooling/config.json', '2_Dense/model.safetensors'], [MODEL], /left out 2_Dense\/model.safetensors\.$/],
    [[MODEL, 'm-f16.gguf'], [MODEL], /left out m-f16.gguf/],
    [
      ['m-f16.gguf', 'mmproj-m-f16.gguf', 'imatrix.gguf', 'm.imatrix'],
      ['m-f16.gguf'],
      /imatrix.gguf, m.imatrix, mmproj/,
    ],
    [['m-IQ4_XS-imatrix.gguf', 'm-imatrix.gguf'], ['m-IQ4_XS-imatrix.gguf'], /left out m-imatrix.gguf/],
    [[...SPLIT.map((path) => basename(path)), 'mmproj.gguf'], ['t0', 't1'], /left out mmproj.gguf\.$/],
    [
      [[INDEX, indexOf('a.safetensors', 'b.safetensors')], 'a.safetensors', 'b.safetensors'],
      ['a.safetensors', 'b.safetensors'],
      /^$/,
    ],
    [[STALE, MODEL], [MODEL], /Ignored the index model.safetensors.index.json.*opened model.safetensors/],
    [[[INDEX, JSON.stringify({ weight_map: { old: MODEL } })], MODEL], [MODEL], /Ignored the index/],
    [[STALE, ...TWO], TWO, /Ignored the index/],
    [[STALE, 'consolidated.safetensors'], ['consolidated.safetensors'], /Ignored the index/],
    [['a.npy', 'b.npy', 'labels.csv', 'index.bin'], ['a', 'b'], /left out index.bin, labels.csv/],
  ])('%#: opens the one model, and says what it left out', async (entries, names, notice) => {
    const [source] = await put(filesOf(entries));
    const model = await open(source);
    expect(namesIn(model)).toEqual(names);
    expect(model.notices.join(' ')).toMatch(notice);
  });

  test.each([
    [
      ['m-Q2_K.gguf', 'm-Q4_K_M.gguf', ...SPLIT, 'mmproj.gguf', 'imatrix.dat'],
      ['m-Q2_K.gguf', 'm-Q4_K_M.gguf', SPLIT[0]],
    ],
    [
      ['m-TQ1_0.gguf', ...SPLIT],
      ['m-TQ1_0.gguf', SPLIT[0]],
    ],
    [
      ['model.gguf', 'model.f16.gguf'],
      ['model.f16.gguf', 'model.gguf'],
    ],
    [
      ['ae.safetensors', 'flux.safetensors'],
      ['ae.safetensors', 'flux.safetensors'],
    ],
    [
      ['results.csv', `step-5/${MODEL}`],
      ['results.csv', `step-5/${MODEL}`],
    ],
    [
      [
        'model_index.json',
        `text/${MODEL}`,
        'unet/diffusion_pytorch_model.fp16.safetensors',
        'unet/diffusion_pytorch_model.safetensors',
      ],
      [`text/${MODEL}`, 'unet/diffusion_pytorch_model.safetensors'],
    ],
  ])('%#: names the choices, and each can be pasted back', async (entries, choices) => {
    const [source, prefix] = await put(filesOf(entries));
    const { code, message } = await open(source).catch((error) => error);
    const lines = message.split('\n  ').slice(1);
    expect([code, lines.toSorted()]).toEqual(['INVALID_ARGUMENT', choices.map((path) => prefix + path).sort()]);
    if (place !== 'dropped') for (const line of lines) expect((await open(line)).tensors).not.toEqual([]);
  });

  test.each([
    [[STALE, shardsOf('model', 3)[0], 'adapter_model.safetensors'], 'NOT_FOUND', /2 shards are missing/],
    [[STALE, 'value_head.safetensors'], 'NOT_FOUND', /3 shards are missing/],
    [['config.json', [MODEL, POINTER]], 'INVALID_FILE', /model.safetensors: .*LFS pointer/],
    [['imatrix.gguf', 'keras/model.h5'], 'NOT_FOUND', /holds no safetensors.*imatrix.gguf, keras\/model.h5/],
  ])('%#: has nothing whole to open', async (entries, code, message) => {
    await expectFailure(open((await put(filesOf(entries)))[0]), code, message);
  });

  test("sidecars come from the model's own folder", async () => {
    const [source] = await put({
      'a/config.json': '{"from": "a"}',
      'config.json': '{"from": "top"}',
      'quantize_config.json': '{"bits": 4}',
      'quant_config.json': '{"bits": ',
      [MODEL]: weights('w'),
    });
    const files = await gatherFiles([source].flat());
    await openParts(files);
    expect(await files.readConfig()).toEqual({ from: 'top' });
    expect(await files.readConfig('quantize_config.json')).toEqual({ bits: 4 });
    for (const name of ['hf_quant_config.json', 'quant_config.json', 'quant_config.json']) {
      expect(await files.readConfig(name)).toBeUndefined();
    }
    expect(files.notices()).toEqual([expect.stringMatching(/^Opened without quant_config.json.*not valid JSON/)]);
  });

  test.skipIf(place === 'dropped')('gives its one importance matrix', async () => {
    const [one] = await put(filesOf(['m-IQ4_XS-imatrix.gguf', ['m.imatrix.gguf', IMATRIX]]));
    expect(await readImportance(one)).toEqual(new Map([['w', Float32Array.of(1, 3)]]));
    const [two] = await put(filesOf(['imatrix.gguf', 'imatrix.dat']));
    await expectFailure(readImportance(two), 'INVALID_ARGUMENT', /imatrix.dat\n.*imatrix.gguf$/);
    await expectFailure(readImportance((await put(filesOf([MODEL])))[0]), 'NOT_FOUND', /no file with "imatrix"/);
  });
});

test("a snapshot in Hugging Face's cache is followed through its links", async () => {
  const blobs = [indexOf(...TWO), ...TWO.map(weights)];
  const cache = folderWith(Object.fromEntries(blobs.map((content, i) => [`blobs/${i}`, content])));
  const snapshot = join(cache, 'snapshots/abc');
  mkdirSync(snapshot, { recursive: true });
  for (const [i, name] of [INDEX, ...TWO].entries()) symlinkSync(`../../blobs/${i}`, join(snapshot, name));
  symlinkSync('..', join(snapshot, 'loop'));
  expect(namesIn(await open(snapshot))).toEqual(TWO);
  await expectFailure(
    open(cache),
    'INVALID_ARGUMENT',
    /only in subfolders.*\n.*snapshots\/abc\/model.safetensors.index/,
  );
});

test('a choice with a space is quoted for the shell', async () => {
  await expectFailure(open(folderWith(filesOf(['a b.gguf', 'c.gguf']))), 'INVALID_ARGUMENT', /\n {2}'.*a b.gguf'\n/);
});

describe("a caller's list", () => {
  test('of distinct files is one model', async () => {
    expect(namesIn(await open(flat(['b.safetensors', 'a.gguf', 'c.npy'])))).toEqual(['b.safetensors', 'a.gguf', 'c']);
    const both = await open(flat(['m.gguf', 'mmproj.gguf']));
    expect([namesIn(both), both.notices]).toEqual([['m.gguf', 'mmproj.gguf'], [expect.stringMatching(/^mmproj.gguf/)]]);
    const paths = [`a/${MODEL}`, 'b/consolidated.safetensors'];
    const folder = folderWith(filesOf(paths));
    expect((await open(paths.map((path) => join(folder, path)))).tensors).toHaveLength(2);
  });

  test('loses its copies and what is not weights', async () => {
    const others = ['consolidated.safetensors', 'model.fp16.safetensors', 'imatrix.gguf', 'training_args.bin'];
    const model = await open(flat([...others, MODEL, 'config.json', 'hf_quant_config.json']));
    expect(namesIn(model)).toEqual([MODEL]);
    expect(model.notices).toEqual([`Skipped files that are not part of the model: ${others.join(', ')}.`]);
    const other = await open(flat([['pytorch_model.bin.index.json', indexOf('a.bin')], 'a.bin', 'm.safetensors']));
    expect(namesIn(other)).toEqual(['m.safetensors']);
  });

  test('may have a stale index, or be only that', async () => {
    for (const source of [flat([STALE, MODEL]), join(folderWith(filesOf([STALE, MODEL])), INDEX)]) {
      const model = await open(source);
      expect([namesIn(model), model.notices]).toEqual([[MODEL], [expect.stringMatching(/Ignored the index/)]]);
    }
  });

  test('blames the weights before the files around them', async () => {
    const around = ['config.json', 'tokenizer.json', ['README.md', '# A model']];
    await expectFailure(open(flat([...around, [MODEL, POINTER]])), 'INVALID_FILE', /^model.safetensors: .*LFS/);
    await expectFailure(open(flat([...around, ['m.gguf', '']])), 'INVALID_FILE', /^m.gguf: it is empty/);
    await expectFailure(open(flat([...around, ['m.onnx', Buffer.of(8, 7, 1)]])), 'INVALID_FILE', /^m.onnx/);
  });

  test('never has a sidecar read as a table', async () => {
    const sidecar = ['quantize_config.json', '{"bits": [4, 8]}'];
    const model = await open(flat(['a.npy', sidecar]));
    expect([namesIn(model), model.notices, outline(model).files.length]).toEqual([['a'], [], 2]);
    await expectFailure(open(flat([sidecar])), 'INVALID_FILE', /settings.*with the weights/);
  });
});

test('trailing bytes open with a notice, also in a shard, and deserialize refuses them', async () => {
  const padded = (bytes) => Buffer.concat([bytes, Buffer.alloc(3)]);
  const folder = folderWith({ [INDEX]: indexOf(...TWO), [TWO[0]]: weights(TWO[0]) });
  writeFileSync(join(folder, TWO[1]), padded(weights(TWO[1])));
  for (const source of [padded(weights('w')), folder]) {
    expect((await open(source)).notices).toEqual([expect.stringMatching(/^Ignored 3 trailing bytes/)]);
  }
  expect(await readAll(padded(weights('w')))).toEqual({ w: [1] });
  const qs = await load();
  const saved = padded(qs.serialize(qs.quantize([1, 2], 'int8')));
  expect(() => qs.deserialize(saved)).toThrow(/3 bytes after the last tensor/);
});
