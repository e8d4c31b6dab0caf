// Every export, method, option and field, at run time.
import { load, QuantscopeError } from 'quantscope';
import * as models from 'quantscope/models';
import { expect, test } from 'vitest';
import {
  bytesOf,
  CSV_HEADER,
  expectAnalysis,
  expectFields,
  fromRoot,
  MEASUREMENT,
  SOURCE,
  STATS,
  saved,
} from './support.js';

const qs = await load();
const model = await models.open(SOURCE);
const NAME = 'token_embd.weight';
const x = await model.read(NAME);
const signal = new AbortController().signal;
const codes = (...values) => ({ data: Int8Array.from(values), shape: [1, values.length], zeroPoint: 0 });

test('the entry points load, and share one error class', async () => {
  await import('quantscope/element');
  expect(models.QuantscopeError).toBe(QuantscopeError);
  const error = new QuantscopeError('IO', 'text', { cause: 1 });
  expect(error).toBeInstanceOf(Error);
  expect([error.name, error.code, error.message, error.cause]).toEqual(['QuantscopeError', 'IO', 'text', 1]);
  for (const kernels of ['scalar', 'simd']) expect((await load({ kernels })).kernels).toBe(kernels);
  expect(await load({ kernels: 'auto' })).toBe(qs);
});

test('quantizing and measuring', () => {
  for (const [scheme, fields] of [
    ['uint8', 'scheme shape data scales zeroPoints'],
    ['uint8:mode=minmax', 'offsets'],
    ['adaptive:tol=0.1', 'widths'],
    ['nvfp4', 'globalScale'],
  ]) {
    expectFields(qs.deserialize(qs.serialize(qs.quantize(x, scheme))), fields);
  }
  const codesOf = (...args) => [...qs.codes(qs.quantize(...args))];
  expect(codesOf([1, 2], 'uint8', { scale: 0.5, zeroPoint: 3 })).toEqual([5, 7]);
  expect(codesOf({ data: [1, 2], dims: [2] }, 'uint8:mode=minmax', { scale: 0.5, offset: 1 })).toEqual([0, 2]);
  for (const range of [[0, 255], { min: 0, max: 255 }]) expect(codesOf([[1, 2]], 'uint8', { range })).toEqual([1, 2]);
  const [packed, values] = [new Uint8Array(2), new Float32Array(2)];
  qs.dequantize(qs.quantize(Float64Array.of(1, 127), 'int8', { out: packed }), { out: values });
  expect([...packed, ...values]).toEqual([1, 127, 1, 127]);

  expectFields(qs.stats(x), STATS);
  expect(qs.stats(x, { bins: 5 }).histogram.counts).toHaveLength(5);
  const [fit, unfit] = qs.compare(x, 'int8 int8:axis=5', { importance: Array(256).fill(1) });
  expectFields(fit, `${MEASUREMENT} scale weightedRmse`);
  expectFields(unfit, 'scheme error code');
  expect(qs.compare(x.data.subarray(0, 32), ['q4_k'])[0].fallback).toBe('q5_0');
});

test.each(['minmax', 'average', 'ema', 'mse', 'kl', 'p99.9'])('the calibrator %s', (method) => {
  const options = { axis: 0, ...(method === 'ema' && { decay: 0.5 }) };
  const calibrator = qs.calibrator(method, options);
  calibrator.observe(x);
  const state = calibrator.state();
  expectFields(state, 'format version');
  expectFields(qs.calibrator(method, { ...options, state }).range('int8:axis=0'), 'min.3 max.3');
});

test('products and search', () => {
  const [a, b] = [codes(1, 2), codes(3, 4)];
  expect(qs.matmulInt8(a, b, { out: new Int32Array(1) })).toMatchObject({ data: Int32Array.of(11), shape: [1, 1] });
  const layer = { bias: 1, type: 'uint8', zeroPoint: 2, min: 0, max: 99, out: new Uint8Array(1) };
  for (const factor of [{ scale: 0.25 }, { multiplier: 2 ** 30, shift: 1 }]) {
    const result = qs.linearInt8(a, b, { ...layer, ...factor });
    expect(result).toMatchObject({ data: Uint8Array.of(5), shape: [1, 1], zeroPoint: 2 });
  }
  const weights = qs.prepare(qs.quantize(x, 'q8_0'));
  weights.append(x);
  expect([weights.shape, weights.scheme, weights.byteLength > 0]).toEqual([[8, 256], 'q8_0', true]);
  expect(qs.matmul(x, weights, { out: new Float32Array(32) }).shape).toEqual([4, 8]);
  for (const [metric, filter] of [
    ['dot', (row) => row > 3],
    ['cosine', Uint8Array.of(0, 0, 0, 0, 1, 1, 1, 1)],
  ]) {
    const matches = qs.search(x.data.subarray(0, 256), weights, { k: 1, metric, filter });
    expect(matches).toMatchObject({ indices: Int32Array.of(4), scores: expect.any(Float32Array) });
  }
  weights[Symbol.dispose]();
  weights.dispose();
  expect(() => qs.matmul(x, weights)).toThrow(expect.objectContaining({ code: 'DISPOSED' }));
});

test('opening, analysing, planning and writing', async () => {
  expectFields(model, 'tensors.0.name tensors.0.shape tensors.0.dtype tensors.0.byteLength notices');
  expect(model.metadata['general.architecture']).toBe('llama');
  expect((await model.read(NAME, { rows: [1, 3], signal })).shape).toEqual([2, 256]);
  expect((await models.open({ text: '1 2 3' }, { signal })).tensors[0].shape).toEqual([3]);
  const imatrix = await models.readImportance(fromRoot('tests/data/imatrix/moe.gguf'), { signal });
  expect(imatrix.values().next().value).toBeInstanceOf(Float32Array);

  const heard = [];
  const options = { signal, workers: 0, importance: { [NAME]: Array(256).fill(1) }, onProgress: (p) => heard.push(p) };
  const sample = { rows: 2, seed: 1 };
  const analysis = await models.analyze(model, models.planSchemes('gguf'), { ...options, sample });
  expectAnalysis(analysis);
  expect(analysis).toMatchObject({ estimate: true, weighted: true, sample });
  expectFields(
    heard.find(({ tensor }) => tensor),
    'fraction tensorsDone tensorCount tensor.name',
  );
  expect(models.parseAnalysis(JSON.stringify(analysis))).toEqual(analysis);
  expect(models.analysisToCsv(analysis)).toMatch(CSV_HEADER);

  const plan = await models.plan(model, analysis, { maxBytes: 6000, format: 'gguf', pin: [['token*', 'q8_0']] });
  expectFields(plan, `${Object.keys(saved('plans/gguf.json')).join(' ')} range.min range.max`);
  expectFields(plan.tensors[0], 'name shape dtype scheme bytes reason sqnrDb');
  expect(plan.tensors.slice(0, 3).map(({ reason }) => reason)).toEqual(['pinned', 'kept', 'chosen']);
  const { command } = models.exportPlan(plan, { source: 's', output: 'o', tensorTypes: 't', imatrix: 'i' });
  expect(command).toBe('llama-quantize --imatrix i --tensor-type-file t s o Q8_0');

  expect(models.checkWritable(model, 'gguf')).toEqual([]);
  const written = await models.open(await bytesOf(models.write(model, plan, { ...options, format: 'gguf' })));
  expect((await written.readQuantized(NAME, { signal })).scheme).toBe('q8_0');
  written.close();
  await expect(written.read(NAME)).rejects.toMatchObject({ code: 'DISPOSED' });
});

// The codes that need a broken network or runtime are held by types/core.d.ts.
test.each(
  Object.entries({
    INVALID_ARGUMENT: () => qs.calibrator('none'),
    INVALID_SCHEME: () => qs.quantize(x, 'int99'),
    INVALID_SHAPE: () => qs.quantize({ data: [1], shape: [2] }, 'int8'),
    INVALID_DATA: () => qs.dequantize({ ...qs.quantize(x, 'int8'), data: new Uint8Array(1) }),
    INVALID_FILE: () => models.parseAnalysis('{'),
    NON_FINITE: () => qs.quantize([Number.NaN], 'int8'),
    OVERFLOW: () => qs.quantize([1e9], 'fp16'),
    NOT_FOUND: () => model.read('none'),
    UNSUPPORTED: () => models.exportPlan(saved('plans/safetensors.json')),
    ABORTED: () => models.open(SOURCE, { signal: AbortSignal.abort() }),
    BUDGET_TOO_SMALL: async () =>
      models.plan(model, await models.analyze(model, 'q8_0', { workers: 0 }), { maxBytes: 1, format: 'gguf' }),
  }),
)('the code %s keeps its meaning', async (code, fail) => {
  await expect(async () => fail()).rejects.toMatchObject({ name: 'QuantscopeError', code });
});
