// The key `fit`, and calibrators.
import { readFileSync } from 'node:fs';
import { load } from 'quantscope';
import { describe, expect, test } from 'vitest';
import { percentile } from '../../support/arrays.js';
import { heavy, normal } from '../../support/random.js';
import { expectError, expectSame } from '../../support/vitest/matchers.js';

const qs = await load();
const report = (x, scheme, options) => qs.compare(x, [scheme], options)[0];
const column = ({ data, shape }, index) => data.filter((_, i) => i % shape[1] === index);
const expectNear = (actual, wanted, share) =>
  expect(Math.abs(actual / wanted - 1), `${actual} against ${wanted}`).toBeLessThan(share);

describe('fit', () => {
  test.each([7, 1000, 300001])('percentiles of %i values are exact', (length) => {
    const x = heavy([length]);
    expectNear(qs.quantize(x, 'int8:fit=p90').scales[0] * 127, percentile(x.data.map(Math.abs), 90), 2e-7);
    const q = qs.quantize(x, 'uint8:mode=minmax,fit=p90');
    expect(q.offsets[0]).toBe(Math.fround(percentile(x.data, 5)));
    expectNear(q.offsets[0] + 255 * q.scales[0], percentile(x.data, 95), 1e-6);
    expect(Math.abs(report(x, 'int4:fit=p90').clipped - length / 10)).toBeLessThan(1);
    expect(qs.quantize(x, 'int8:fit=p100').data).toEqual(qs.quantize(x, 'int8').data);
  });

  test('each column gets its own percentile, across slabs', () => {
    const x = heavy([40000, 9]);
    const { scales } = qs.quantize(x, 'int8:axis=1,fit=p99.9');
    for (const index of [0, 8]) expectNear(scales[index] * 127, percentile(column(x, index).map(Math.abs), 99.9), 2e-7);
  });

  test('a percentile of mostly zeros falls back to the peak', () => {
    expect(qs.quantize([...new Array(999).fill(0), 0.001], 'int8:fit=p90').scales).toEqual(
      qs.quantize([0.001], 'int8').scales,
    );
  });

  test.each(['int2', 'int4', 'int8', 'uint3', 'uint4:mode=minmax', 'fp4_e2m1'])(
    'mse for %s is close to a scan of ranges',
    (name) => {
      const x = heavy([4000], 2);
      const { min, max } = qs.stats(x);
      const scanned = Array.from(
        { length: 100 },
        (_, i) => report(x, name, { range: [min * (1 - i / 100), max * (1 - i / 100)] }).rmse,
      );
      expect(report(x, `${name}${name.includes(':') ? ',' : ':'}fit=mse`).rmse).toBeLessThan(
        Math.min(...scanned) * 1.005,
      );
    },
  );

  test.each(['int4:block=32', 'uint3:axis=1', 'nf4:flat=64', 'int3:block=16x16,scale=f16'])(
    'mse beats the peak for %s, and follows importance',
    (name) => {
      const x = heavy([64, 128], 3);
      const importance = Array.from({ length: 128 }, (_, i) => (i % 8 === 0 ? 100 : 1));
      const fitted = qs.quantize(x, `${name},fit=mse`);
      expect(report(x, fitted.scheme).rmse).toBeLessThan(report(x, name).rmse * 0.99);
      if (name.includes('axis')) return;
      const back = qs.dequantize(fitted).data;
      const blind = Math.sqrt(
        x.data.reduce((sum, value, i) => sum + importance[i % 128] * (value - back[i]) ** 2, 0) /
          (64 * (16 * 100 + 112)),
      );
      expect(report(x, fitted.scheme, { importance }).weightedRmse).toBeLessThan(blind * 0.95);
    },
  );

  test('kl clips a far outlier, and leaves bounded data nearly whole', () => {
    const x = normal([100000], 4, (value, i) => (i === 0 ? 60 : value));
    const threshold = qs.quantize(x, 'int8:fit=kl').scales[0] * 127;
    expect(threshold).toBeGreaterThan(3);
    expect(threshold).toBeLessThan(12);
    expect(report(normal([100000], 5, Math.tanh), 'int8:fit=kl').clipped).toBeLessThan(500);
    expect(
      report(
        normal([100000], 5, (value) => 100 + value),
        'int8:fit=kl',
      ).clipped,
    ).toBeLessThan(500);
  });
});

describe('calibrator', () => {
  const calibrate = (method, batches, options) => {
    const calibrator = qs.calibrator(method, options);
    for (const batch of batches) calibrator.observe(batch);
    return calibrator;
  };
  const pieces = ({ data, shape }, rows) =>
    Array.from({ length: shape[0] / rows }, (_, i) => ({
      data: data.subarray(i * rows * shape[1], (i + 1) * rows * shape[1]),
      shape: [rows, shape[1]],
    }));

  test('minmax, average and ema follow their definitions', () => {
    const batches = [[-1, 2], [], [-4, 1], [2, 6]];
    expect(calibrate('minmax', batches).range('uint8')).toEqual({ min: -4, max: 6 });
    expect(calibrate('average', batches).range('uint8')).toEqual({ min: -1, max: 3 });
    expect(calibrate('ema', batches, { decay: 0.5 }).range('uint8')).toEqual({ min: -0.25, max: 3.75 });
  });

  test('histogram methods come close to fitting all the data at once', () => {
    const x = heavy([400, 250], 6);
    x.data[77] = 1e7;
    expectNear(calibrate('p99.9', pieces(x, 10)).range('int8').max, percentile(x.data.map(Math.abs), 99.9), 0.01);
    expectNear(calibrate('p99', pieces(x, 10)).range('uint8').min, percentile(x.data, 0.5), 0.01);
    x.data[77] = 0;
    for (const name of ['int4', 'uint4', 'int8']) {
      expectNear(
        report(x, name, { range: calibrate('mse', pieces(x, 10)).range(name) }).rmse,
        report(x, `${name}:fit=mse`).rmse,
        0.02,
      );
    }
    const bell = normal([400, 250], 4, (value, i) => (i === 0 ? 60 : value));
    expectNear(
      calibrate('kl', pieces(bell, 10)).range('int8').max,
      qs.quantize(bell, 'int8:fit=kl').scales[0] * 127,
      0.25,
    );
  });

  test('a single vector gets the parameters of the sample', () => {
    const sample = normal([50, 6], 7, (value, i) => value + 10 * (i % 6));
    const scheme = 'uint8:axis=1,mode=minmax';
    const range = calibrate(
      'minmax',
      pieces(sample, 1).map(({ data }) => data),
      { axis: 1 },
    ).range(scheme);
    const whole = qs.quantize(sample, scheme);
    for (const row of [sample.data.subarray(0, 6), [sample.data.subarray(0, 6)]]) {
      const one = qs.quantize(row, scheme, { range });
      expect([one.scales, one.offsets]).toEqual([whole.scales, whole.offsets]);
      expectSame(qs.dequantize(one).data, qs.dequantize(whole).data.subarray(0, 6));
    }
  });

  test.each(['minmax', 'average', 'ema', 'p99', 'mse', 'kl'])(
    '%s carries on from its state, which stays bounded',
    (method) => {
      const batches = pieces(heavy([6000, 3], 8), 100);
      const whole = calibrate(method, batches, { axis: -1 });
      const state = JSON.parse(JSON.stringify(calibrate(method, batches.slice(0, 20), { axis: -1 }).state()));
      expect(calibrate(method, batches.slice(20), { state }).state()).toEqual(whole.state());
      const before = whole.state().bins.length;
      for (const batch of batches) whole.observe(batch);
      expect(whole.state().bins.length).toBe(before);
    },
  );

  test('version 1 states still open', () => {
    for (const { state, scheme, range } of JSON.parse(
      readFileSync(new URL('../../data/v1/calibrators.json', import.meta.url), 'utf8'),
    )) {
      const calibrator = qs.calibrator(state.method, { state: JSON.stringify(state) });
      expect(calibrator.range(scheme)).toEqual(range);
      expect(calibrator.state()).toEqual(state);
    }
  });

  test('a refused batch changes nothing', () => {
    const calibrator = calibrate('p99', [[[1, 2]]], { axis: 1 });
    const before = calibrator.state();
    expectError(() => calibrator.observe([[5, Number.NaN]]), 'NON_FINITE', /index 1/);
    expectError(() => calibrator.observe([[1, 2, 3]]), 'INVALID_SHAPE', /3 channels.*had 2/);
    expect(calibrator.state()).toEqual(before);
  });

  test('misuse and damaged states are refused', () => {
    const calibrator = calibrate('mse', [[[1, 2]]], { axis: 1 });
    const state = calibrator.state();
    expectError(() => qs.calibrator('median'), 'INVALID_ARGUMENT', /median/);
    expectError(() => qs.calibrator('mse').range('int8'), 'INVALID_ARGUMENT', /no values/);
    expectError(() => calibrator.range('int8'), 'INVALID_ARGUMENT', /axis/);
    expectError(() => calibrator.range('int8:axis=0'), 'INVALID_ARGUMENT', /another axis/);
    expectError(() => calibrator.range('q4_0'), 'INVALID_ARGUMENT', /no fixed range/);
    expectError(() => qs.calibrator('kl', { state }), 'INVALID_ARGUMENT', /method mse/);
    expectError(() => qs.calibrator('mse', { state: { ...state, version: 2 } }), 'UNSUPPORTED', /version 2/);
    for (const damage of [
      { bins: [] },
      { bins: [1e12, 1] },
      { bins: [0xffff, 1] },
      { extents: [1, 0, 0, 0] },
      { extents: [null, 0, 0, 0] },
      { batches: 0 },
      { axis: null },
    ]) {
      expectError(() => qs.calibrator('mse', { state: { ...state, ...damage } }), 'INVALID_DATA', /damaged/);
    }
  });
});
