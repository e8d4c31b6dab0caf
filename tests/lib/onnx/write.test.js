import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { analyze, assign, checkWritable, diff, open, plan, planSchemes, writtenBytes } from 'quantscope/models';
import { calibrate, evaluate } from 'quantscope/run';
import { expect, test } from 'vitest';
import { bytesOf, file } from '../../support/bytes.js';
import { withScratch, writeFiles } from '../../support/folders.js';
import { HF_MODELS } from '../../support/hf-models.js';
import { byName, readAll, written } from '../../support/model-io.js';
import { external, field, floats, integer, node, onnx, tensor } from '../../support/onnx.js';
import { exportedFolder, GRAPHS } from '../../support/onnx-graphs.js';
import { noise } from '../../support/random.js';
import { expectFailure } from '../../support/vitest/matchers.js';

const format = 'onnx';
const toOnnx = (model, scheme, options) => written(model, scheme, { format, workers: 0, ...options });
const square = (name) => floats(name, [64, 64], noise(64 * 64));
const schemesOf = async (model, scheme, pin) =>
  byName((await assign(model, scheme, { format, pin })).tensors, 'scheme');

test('all but the weights and their nodes is copied, unknown fields included', async () => {
  const unknown = (text) => Buffer.concat([field(900, text), integer(901, 5)]);
  const other = node('Relu', 't', 'y', { more: unknown('other node') });
  const nodes = [node('MatMul', 'x w', 't', { name: 'kept name', more: unknown('own node') }), other];
  const source = onnx(
    { nodes, initializers: [square('w')], more: unknown('graph') },
    { opset: 11, ir: 6, more: unknown('model') },
  );
  const model = await open(source);
  expect((await toOnnx(model, 'keep')).equals(source)).toBe(true);
  const bytes = await toOnnx(model, 'int4');
  for (const part of [other, 'kept name', ...['own node', 'graph', 'model'].map(unknown)])
    expect(bytes.includes(part)).toBe(true);
  expect((await open(bytes)).metadata).toEqual({ ...model.metadata, 'onnx.opset.com.microsoft': 1 });
});

test('external data is taken in, also for constants and kept weights', async () => {
  const values = noise(64 * 64);
  const pointer = (name) => tensor(name, 'F32', [64, 64], external({ location: 'data', offset: 0 }));
  const constant = (name) => node('Constant', '', name, { value: { tensor: pointer('') } });
  const nodes = [constant('c'), constant('d'), node('MatMul', 'x w', 't'), node('MatMul', 't c', 'y')];
  const model = await open([
    onnx({ nodes, initializers: [pointer('w'), pointer('unused')] }),
    file('data', bytesOf(values)),
  ]);
  const result = await open(await toOnnx(model, 'int8'));
  expect(byName(result.tensors, 'dtype')).toMatchObject({ c: 'ONNX_UINT8', d: 'F32', w: 'ONNX_UINT8', unused: 'F32' });
  expect((await result.read('d')).data).toEqual(values);
  expect((await diff(model, result, { workers: 0 })).match).toBe('rounded');
});

test('a weight with another use is kept, with the reason', async () => {
  const products = ['shaped', 'both', 'shown', 'cast'].map((name) => node('MatMul', `x ${name}`, `y_${name}`));
  const nodes = [
    ...[node('Shape', 'shaped', 'a'), node('Gemm', 'x both', 'b', { transB: 1 }), node('MatMul', 'first x', 'c')],
    ...[node('Cast', 'stored', 'cast', { to: 1 }), ...products],
  ];
  const initializers = ['shaped', 'both', 'shown', 'stored', 'first'].map(square);
  const source = onnx({ nodes, initializers, outputs: { shown: ['F32', 64, 64] } });
  const model = await open(source);
  expect(checkWritable(model, format).map((warning) => warning.replace(/^.*16,384 bytes.* since /, ''))).toEqual([
    ...['Shape reads them: "shaped".', 'they are used both ways round: "both".'],
    ...['they are outputs of the graph: "shown".', 'Cast reads them: "stored".', 'MatMul reads them: "first".'],
  ]);
  expect((await toOnnx(model, 'int4')).equals(source)).toBe(true);
  const edited = { version: 1, tensors: model.tensors.map(({ name }) => ({ name, scheme: 'int8' })) };
  expect((await toOnnx(model, edited)).equals(source)).toBe(true);
});

test('each weight gets the nearest scheme that its operator takes, and a notice says so', async () => {
  const convolutional = await open(GRAPHS.convolutional.make({}));
  expect(await schemesOf(convolutional, 'int4', { 'fc.*': 'uint8:axis=0' })).toMatchObject({
    ...{ 'up.weight': 'int8:axis=0', 'fc.weight': 'uint8:block=128', 'b.weight': 'int4:block=32', 'a.bias': 'keep' },
  });
  const notices = [];
  await toOnnx(convolutional, 'int4:block=32', { onNotice: (notice) => notices.push(notice) });
  expect(notices).toEqual([expect.stringMatching(/int8:axis=0 in place of int4:block=32 for "layer1.0.conv1.weight"/)]);
  const odd = await open(GRAPHS.encoder.make({ width: 75, dtype: 'F16' }));
  expect((await schemesOf(odd, 'uint4:block=16'))['embeddings.word_embeddings.weight']).toBe(
    'uint8:block=16,scale=f16',
  );
  for (const [width, held] of [
    [96, 'uint4:block=16'],
    [80, 'int4:block=32'],
  ]) {
    const schemes = await schemesOf(await open(GRAPHS.encoder.make({ width })), 'uint4:block=32');
    expect(schemes['embeddings.word_embeddings.weight']).toBe(held);
  }
  for (const scheme of ['q4_k', 'fp16', 'int3:block=32', 'int4:block=48', 'uint4:mode=minmax,block=32'])
    await expectFailure(toOnnx(odd, scheme), 'INVALID_SCHEME', /ONNX cannot store.*uint4:block=32/);
  await expectFailure(toOnnx(await open({ text: '1 2' }), 'int8'), 'UNSUPPORTED', /needs one ONNX file/);
});

test.each(Object.keys(GRAPHS))('plans for the %s graph have their exact size, within the budget', async (name) => {
  const model = await open(GRAPHS[name].make({ width: 74 }));
  const analysis = await analyze(model, planSchemes(format), { workers: 0 });
  const { range } = await plan(model, analysis, { format, maxBytes: Infinity });
  for (const maxBytes of [range.min, 1.2 * range.min, 1.6 * range.min, range.max]) {
    const planned = await plan(model, analysis, { format, maxBytes });
    expect(planned.bytes).toBeLessThanOrEqual(maxBytes);
    expect((await toOnnx(model, planned)).length).toBe(planned.bytes);
  }
});

test.each(Object.keys(GRAPHS))('an analysis for ONNX measures what the %s graph’s file holds', async (name) => {
  const model = await open(GRAPHS[name].make({ width: 74 }));
  const analysis = await analyze(model, 'uint4', { format, workers: 0 });
  const used = analysis.tensors.map(({ name, kept, reports }) => [name, kept ? 'keep' : reports[0].fallback]);
  expect(Object.fromEntries(used)).toEqual(await schemesOf(model, 'uint4'));
  const { totals } = await diff(model, await open(await toOnnx(model, 'uint4')), { workers: 0 });
  expect(analysis.totals[0].maxError).toBeCloseTo(totals.maxError, 6);
  const { range } = await plan(model, analysis, { format, maxBytes: Infinity });
  expect(range.min).toBe(await writtenBytes(model, 'uint4', { format }));
});

test('a file that would be over 2 GiB is refused, and a plan stays under that', () =>
  withScratch(async (folder) => {
    const table = tensor('w', 'F32', [2 ** 21, 2 ** 10], external({ location: 'data' }));
    writeFiles(folder, {
      'model.onnx': onnx({ initializers: [table], nodes: [node('Gather', 'w x', 'y')] }),
      data: '',
    });
    truncateSync(join(folder, 'data'), 2 ** 33);
    const model = await open(folder);
    await expectFailure(
      writtenBytes(model, 'int8', { format }),
      'LIMIT_EXCEEDED',
      /would take \d+ bytes.*2 GB or less/,
    );
    const analysis = await analyze(model, planSchemes(format), { sample: 8, workers: 0 });
    const { bytes, notices } = await plan(model, analysis, { format, maxBytes: 4e9 });
    expect(bytes).toBeLessThan(2 ** 31);
    expect(notices.join()).toMatch(/holds at most 2147483647 bytes/);
  }));

// Llama's and NeoX's rows are in another order in GGUF, and GPT-2's matrices are transposed.
test.each(['llama', 'gpt-neox-serial', 'gpt2', 'bert-mean'])(
  '%s is run and calibrated, with its settings one folder up',
  (name) =>
    withScratch(async (folder) => {
      const { files, safetensors } = exportedFolder(HF_MODELS[name]);
      writeFiles(folder, { ...files, 'model.safetensors': safetensors });
      const [model, original] = [await open(join(folder, 'onnx/model.onnx')), await open(folder)];
      const options = { context: 64, windows: 8, workers: 0 };
      const calibration = await calibrate(model, options);
      const scheme = 'uint4:block=32';
      const rounded = await open(await toOnnx(model, scheme, { calibration }));
      expect(Object.keys(await readAll(await toOnnx(model, scheme))).sort()).toEqual(
        rounded.tensors.map((each) => each.name).sort(),
      );

      const { results } = await evaluate(model, [original, scheme, rounded], options);
      const [same, plain, calibrated] = results.map(({ kl, cosine }) => kl ?? 1 - cosine);
      expect(same).toBeLessThan(1e-6);
      expect(calibrated).toBeLessThan(plain);
      const analysis = await analyze(model, planSchemes(format), { calibration, workers: 0 });
      const { predictedKl, predictedDrift } = await plan(model, analysis, {
        format,
        maxBytes: await writtenBytes(model, 'int8', { format }),
      });
      expect(predictedKl ?? predictedDrift).toBeGreaterThan(0);
      await expectFailure(analyze(rounded, [scheme], { calibration }), 'INVALID_ARGUMENT', /another model/);
    }),
);
