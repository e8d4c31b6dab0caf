import { truncateSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { load } from 'quantscope';
import { analyze, open, write } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { chooseSchemes } from '../../../dist/lib/models/writers/choices.js';
import { safetensorsSize } from '../../../dist/lib/models/writers/safetensors.js';
import { counting } from '../../support/arrays.js';
import { f32 } from '../../support/bytes.js';
import { gguf } from '../../support/gguf.js';
import { readAll, valuesOf, writtenSafetensors } from '../../support/model-io.js';
import { mixedModel, weight } from '../../support/models.js';
import { uniform } from '../../support/random.js';
import { safetensors } from '../../support/safetensors.js';
import { openOnDisk, pathOf } from '../../support/vitest/files.js';
import { expectFailure } from '../../support/vitest/matchers.js';

const qs = await load();
const dataBytes = (file) => file.length - 8 - file.readUInt32LE(0);
const sameBytes = (a, b) => expect(Buffer.compare(a, b)).toBe(0);

const SCHEMES = [
  ...qs.formats().map(({ example }) => example),
  ...['uint3:block=5,scale=bf16', 'int5:mode=affine,axis=-1', 'int6:mode=minmax,block=2x3,scale=f16'],
  ...['int4:tile=8x128', 'fp16:tile=2x4', 'int8:fit=mse,flat=50', 'fp8_e4m3:scale=none', 'fixed8:frac=3'],
];

test.each(SCHEMES)('%s reads back to the same values, at the size that was foretold', async (scheme) => {
  const model = await open(mixedModel());
  const { tensors, totals } = await analyze(model, scheme);
  const file = await writtenSafetensors(model, scheme);
  expect(dataBytes(file)).toBe(totals[0].bytes);
  expect(await safetensorsSize(model, (await chooseSchemes(model, scheme, 'safetensors')).tensors)).toBe(file.length);

  const back = await open(file);
  expect(back.metadata.format).toBe('pt');
  expect(back.tensors.map(({ name }) => name)).toEqual(tensors.map(({ name }) => name));
  for (const { name, kept, reports } of tensors) {
    const x = await model.read(name);
    const expected = kept ? x : qs.dequantize(qs.quantize(x, reports[0].fallback ?? scheme));
    const actual = await back.read(name);
    expect(actual.shape).toEqual(expected.shape);
    sameBytes(f32(actual.data), f32(expected.data));
  }
});

test('a file of one tensor is one that deserialize reads', async () => {
  const model = await open(safetensors([weight('w', [6, 40])]));
  const expected = qs.quantize(await model.read('w'), 'uint4:block=16');
  expect(qs.deserialize(await writtenSafetensors(model, 'uint4:block=16'))).toEqual(expected);
});

test('a large tensor is the same in segments on workers as it is whole', async () => {
  const model = await openOnDisk([weight('big', [8500, 256]), weight('bias', [7]), weight('small', [2, 256])]);
  const x = await model.read('big');
  for (const scheme of ['q4_0', 'uint4:block=32']) {
    const file = await writtenSafetensors(model, scheme, { workers: 2 });
    sameBytes(file, await writtenSafetensors(model, scheme, { workers: 0 }));
    sameBytes((await (await open(file)).readQuantized('big')).data, qs.quantize(x, scheme).data);
  }
});

test('each expert is encoded with its own importance', async () => {
  const model = await open(safetensors([weight('experts', [2, 8, 32])]));
  const runs = [Array(32).fill(1).fill(500, 28), Array(32).fill(1).fill(500, 0, 4)];
  const back = await open(await writtenSafetensors(model, 'q4_0', { importance: { experts: runs.flat() } }));
  const encoded = async (expert, importance) =>
    qs.quantize(await model.read('experts', { rows: [8 * expert, 8 * expert + 8] }), 'q4_0', { importance }).data;
  const expected = Buffer.concat([await encoded(0, runs[0]), await encoded(1, runs[1])]);
  sameBytes((await back.readQuantized('experts')).data, expected);
  expect(await encoded(1, runs[0])).not.toEqual(await encoded(1, runs[1]));
});

describe('sources that are already quantized', () => {
  test('an FP8 scale is dropped with a quantized weight, and copied with a kept one', async () => {
    const source = safetensors([
      ['w.weight', 'F8_E4M3', [2, 32], counting(64, 40)],
      ['w.weight_scale', 'F32', [], f32([0.25])],
    ]);
    const model = await open(source);
    const { totals } = await analyze(model, 'fp32 keep');
    const [widened, kept] = [await writtenSafetensors(model, 'fp32'), await writtenSafetensors(model, 'keep')];
    expect(await readAll(widened)).toEqual({ 'w.weight': await valuesOf(model, 'w.weight') });
    expect(await readAll(kept)).toEqual(await readAll(source));
    expect(totals.map(({ bytes }) => bytes)).toEqual([dataBytes(widened), dataBytes(kept)]);
  });

  test('our own file can be copied and quantized again', async () => {
    const first = await writtenSafetensors(await open(mixedModel()), 'uint4:block=16');
    const model = await open(first);
    sameBytes(await writtenSafetensors(model, 'keep'), first);
    expect((await analyze(model, 'keep')).totals[0].bytes).toBe(dataBytes(first));
    expect(await readAll(await writtenSafetensors(model, 'fp32'))).toEqual(await readAll(first));
  });

  test('GGUF blocks are copied as their scheme, and a type that has none is only requantized', async () => {
    const source = gguf([['a.weight', 8, [2, 32], qs.quantize(uniform(64), 'q8_0').data]]);
    expect(await readAll(await writtenSafetensors(await open(source), 'keep'))).toEqual(await readAll(source));
    const alien = await open(gguf([['b.weight', 16, [2, 256], Buffer.alloc(132)]]));
    expect(await readAll(await writtenSafetensors(alien, 'int8'))).toEqual({ 'b.weight': Array(512).fill(0) });
    await expectFailure(writtenSafetensors(alien, 'keep'), 'UNSUPPORTED', /"b\.weight" is IQ2_XXS/);
  });
});

describe('plans', () => {
  const source = safetensors([weight('a', [2, 32]), weight('b', [2, 32])]);
  const planOf = (schemes) => ({ version: 1, tensors: schemes.map(([name, scheme]) => ({ name, scheme })) });

  test('each tensor gets its own scheme', async () => {
    const back = await open(
      await writtenSafetensors(
        await open(source),
        planOf([
          ['b', 'Q4_K'],
          ['a', 'keep'],
        ]),
      ),
    );
    expect(back.tensors.map(({ dtype }) => dtype)).toEqual(['F32', 'q5_0']);
  });

  test.each([
    [[['a', 'int8']], /no scheme for tensor "b"/],
    [
      [
        ['a', 'int8'],
        ['b', 'int8'],
        ['c', 'int8'],
      ],
      /"c", which this model lacks/,
    ],
    [
      [
        ['a', 'int8'],
        ['a', 'int4'],
      ],
      /"a" twice/,
    ],
  ])('%j is refused', async (schemes, message) => {
    await expectFailure(writtenSafetensors(await open(source), planOf(schemes)), 'INVALID_ARGUMENT', message);
  });
});

describe.each([0, 2])('the stream, with %i workers', (workers) => {
  const layers = () => Array.from({ length: 40 }, (_, i) => weight(`layer${i}`, [16, 64]));
  const readerOf = (model, options) => write(model, 'int8', { format: 'safetensors', workers, ...options }).getReader();
  async function drain(reader) {
    while (!(await reader.read()).done);
  }

  test('reads the source only a little ahead of its reader', async () => {
    const path = pathOf(safetensors(layers()));
    const reader = readerOf(await open(path));
    for (let i = 0; i < 3; i++) await reader.read();
    await sleep(100);
    truncateSync(path);
    await expectFailure(drain(reader), 'IO', /layer\d".* has changed/);
  });

  test('reports progress up to 1', async () => {
    const fractions = [];
    const onProgress = ({ fraction }) => fractions.push(fraction);
    await writtenSafetensors(await openOnDisk(layers()), 'fixed8', { workers, onProgress });
    expect(fractions).toEqual(fractions.toSorted((a, b) => a - b));
    expect(fractions.at(-1)).toBe(1);
  });

  test('fails on a signal, and ends quietly when cancelled', async () => {
    const [model, controller] = [await openOnDisk(layers()), new AbortController()];
    const [aborted, cancelled] = [readerOf(model, { signal: controller.signal }), readerOf(model)];
    for (const reader of [aborted, aborted, cancelled, cancelled]) await reader.read();
    controller.abort();
    await expectFailure(aborted.read(), 'ABORTED', /abort/);
    await cancelled.cancel();
    expect((await cancelled.read()).done).toBe(true);
  });

  test('names the tensor and the place of a NaN', async () => {
    const model = await openOnDisk([weight('bad', [4, 32], (values) => values.fill(Number.NaN, 70, 71))]);
    await expectFailure(drain(readerOf(model)), 'NON_FINITE', /"bad".*70/);
  });
});

test('what shapes and options can tell is refused before the first byte', async () => {
  const model = await open(mixedModel());
  const firstRead = (scheme) => write(model, scheme, { format: 'safetensors' }).getReader().read();
  await expectFailure(firstRead('int8:axis=2'), 'INVALID_SHAPE', /"wide".*axis/);
  await expectFailure(firstRead('int99'), 'INVALID_SCHEME', /int99/);
  expect(() => write(model, 'int8')).toThrow(/format must be one of/);
  expect(() => write(model, { version: 1, format: 'gguf', tensors: [] }, { format: 'safetensors' })).toThrow(
    /for gguf/,
  );
});
