// Seeded data and small measures that the tests of the core share.
import { expect } from 'vitest';

export function uniforms(seed) {
  let state = seed * 2654435761 + 1;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (state + 0.5) / 2 ** 32;
  };
}

export const sizeOf = (shape) => shape.reduce((size, dim) => size * dim, 1);

export function normal(shape, seed = 1, each = (x) => x) {
  const next = uniforms(seed);
  const draw = (_, i) => each(Math.sqrt(-2 * Math.log(next())) * Math.cos(2 * Math.PI * next()), i);
  return { data: Float32Array.from({ length: sizeOf(shape) }, draw), shape };
}

/** Long tails, as activations have. */
export const heavy = (shape, seed = 1) => normal(shape, seed, (x) => Math.sinh(1.3 * x));

export const maxError = (a, b) => a.reduce((largest, x, i) => Math.max(largest, Math.abs(x - b[i])), 0);

export const rmse = (a, b) => Math.sqrt(a.reduce((sum, x, i) => sum + (x - b[i]) ** 2, 0) / a.length);

/** As numpy.percentile gives it. */
export function percentile(values, p) {
  const sorted = Float64Array.from(values).sort();
  const position = (p / 100) * (sorted.length - 1);
  const below = sorted[Math.floor(position)];
  return below + (sorted[Math.ceil(position)] - below) * (position % 1);
}

/** Much faster than toEqual on long arrays, and says where they first differ. */
export function expectSame(actual, expected, what = 'values') {
  expect(actual?.length, `${what}.length`).toBe(expected.length);
  const at = Array.prototype.findIndex.call(expected, (value, i) => value !== actual[i]);
  expect(at, `${what}[${at}] is ${actual[at]}, not ${expected[at]}`).toBe(-1);
}

export function expectError(action, code, message) {
  expect(action).toThrow(
    expect.objectContaining({ name: 'QuantscopeError', code, message: expect.stringMatching(message) }),
  );
}
