// The figures of a report where one value dwarfs the others, against sums of the decoded values in f64.
import { load } from 'quantscope';
import { analyze, open } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { safetensorsFile } from '../../support/models.js';
import { normal } from '../../support/random.js';

const qs = await load();
const SCHEMES = [
  'int8:fit=p99.9',
  'int4:fit=kl',
  'uint8:fit=p99',
  'fixed8:frac=5',
  'int8',
  'int8:axis=0',
  'nf4',
  'bf16',
];

function figures(x, y) {
  const sum = (term) => x.reduce((total, value, i) => total + term(value, y[i]), 0);
  const [signal, noise] = [sum((a) => a * a), sum((a, b) => (a - b) ** 2)];
  return {
    cosine: sum((a, b) => a * b) / Math.sqrt(signal * sum((_, b) => b * b)),
    rmse: Math.sqrt(noise / x.length),
    meanError: sum((a, b) => Math.abs(a - b)) / x.length,
    maxError: x.reduce((most, value, i) => Math.max(most, Math.abs(value - y[i])), 0),
    sqnrDb: 10 * Math.log10(signal / noise),
  };
}

/** To five digits. Decibels are a logarithm, so they are compared to five places. */
function expectFigures(actual, expected, keys, what) {
  for (const key of keys) {
    const unit = key === 'sqnrDb' ? 1 : Math.abs(expected[key]);
    expect(Math.abs(actual[key] - expected[key]), `${what} ${key}`).toBeLessThanOrEqual(1e-5 * unit);
  }
}

// Long tensors are summed in f32, and short ones in f64.
describe.each([4, 100])('%i rows', (rows) => {
  test.each([1e3, 1e7, -1e12, 1e18, 1e30])('with one value of %d', async (outlier) => {
    const x = normal([rows, 512], 3, (value, i) => (i === 777 ? outlier : value));
    const importance = new Float32Array(512).fill(2);
    const { totals } = await analyze(await open(safetensorsFile({ w: x })), SCHEMES, { workers: 0 });
    for (const [index, scheme] of SCHEMES.entries()) {
      const expected = figures(x.data, qs.dequantize(qs.quantize(x, scheme)).data);
      const [report] = qs.compare(x, scheme, { importance });
      expectFigures(
        report,
        { ...expected, weightedRmse: expected.rmse },
        [...Object.keys(expected), 'weightedRmse'],
        scheme,
      );
      expectFigures(totals[index], expected, ['rmse', 'maxError', 'sqnrDb'], `the total of ${scheme}`);
    }
  });
});

test('the cosine holds where the decoded values are much the longer', () => {
  const x = normal([100, 512], 3, (value) => value * 1e-4);
  const options = { scale: 1e4, offset: 1e4 };
  const expected = figures(x.data, qs.dequantize(qs.quantize(x, 'uint8:mode=minmax', options)).data);
  expectFigures(qs.compare(x, 'uint8:mode=minmax', options)[0], expected, Object.keys(expected), 'minmax');
});
