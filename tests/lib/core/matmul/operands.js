// Matrices for the tests of products and search, and the error of a product.
import { dot } from '../../../support/arrays.js';
import { seeded } from '../../../support/random.js';

/** One stream for each test file. */
export const uniform = seeded(1);
export const random = (rows, k, value = () => uniform() + uniform() - 1) => ({
  data: Float32Array.from({ length: rows * k }, (_, i) => value(i % k, Math.floor(i / k))),
  shape: [rows, k],
});
export const rowOf = ({ data, shape: [, k] }, row) => data.subarray(row * k, (row + 1) * k);
export const rowsOf = ({ data, shape: [, k] }, start, end) => ({
  data: data.subarray(start * k, end * k),
  shape: [end - start, k],
});
export const codes = (Type, rows, zeroPoint) => ({
  data: Type.from(rows.flat()),
  shape: [rows.length, rows[0].length],
  zeroPoint,
});

/** The largest error against f64, as a share of |x| × |w|. */
export function worstError(y, x, w) {
  return y.data.reduce((worst, value, i) => {
    const [a, b] = [rowOf(x, Math.floor(i / w.shape[0])), rowOf(w, i % w.shape[0])];
    return Math.max(worst, Math.abs(value - dot(a, b)) / (Math.sqrt(dot(a, a) * dot(b, b)) || 1e-30));
  }, 0);
}
