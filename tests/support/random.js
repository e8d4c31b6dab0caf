// Seeded values. A page can import this too.
import { sizeOf } from './arrays.js';

/**
 * Gives a function that draws from [0, 1), by integer arithmetic alone, so that every engine gives the same numbers.
 * Keep this stream: tests/data/gguf-llama.json records what llama.cpp makes of it.
 */
export function seeded(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

/** Values from -1 to 1. */
export function uniform(length, seed = 1) {
  const next = seeded(seed);
  return Float32Array.from({ length }, () => 2 * next() - 1);
}

/** Bell-shaped values from -1.5 to 1.5. */
export function noise(length, seed = 1) {
  const next = seeded(seed);
  return Float32Array.from({ length }, () => next() + next() + next() - 1.5);
}

/** A tensor of standard normal values, each passed through `each` with its index. */
export function normal(shape, seed = 1, each = (x) => x) {
  // The product sets neighbouring seeds far apart, and the half step keeps 0 from the logarithm.
  const stream = seeded(seed * 2654435761 + 1);
  const next = () => stream() + 2 ** -33;
  const draw = (_, i) => each(Math.sqrt(-2 * Math.log(next())) * Math.cos(2 * Math.PI * next()), i);
  return { data: Float32Array.from({ length: sizeOf(shape) }, draw), shape };
}

/** Long tails, as activations have. */
export const heavy = (shape, seed = 1) => normal(shape, seed, (x) => Math.sinh(1.3 * x));
