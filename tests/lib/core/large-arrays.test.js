// Arrays of 4 GiB and more. Their pages are only read, so they take little real memory.
import { load } from 'quantscope';
import { expect, test } from 'vitest';

const qs = await load();
const TIMEOUT = 300_000;

test('statistics cover an array of more than 4 GiB', { timeout: TIMEOUT }, () => {
  const data = new Float32Array(2 ** 30 + 1);
  [data[0], data[2 ** 30]] = [-1, 3];
  expect(qs.stats(data)).toMatchObject({ count: 2 ** 30 + 1, min: -1, max: 3, zeros: 2 ** 30 - 1 });
  data[2 ** 30] = Number.NaN;
  expect(() => qs.quantize(data, 'int2')).toThrow(/index 1073741824 is NaN/);
});

test('the length of 4 GiB of codes is counted in full', () => {
  const data = new Uint8Array(2 ** 32);
  const scales = Float32Array.of(1);
  expect(() => qs.codes({ scheme: 'int8', shape: [0], data, scales })).toThrow(/data holds 4294967296 items/);
  // The right length passes, and the fault that comes next is found.
  const damaged = { scheme: 'int8', shape: [2 ** 32], data, scales: Float32Array.of(Number.NaN) };
  expect(() => qs.serialize(damaged)).toThrow(/scale.*NaN/);
});
