// Plain arithmetic on arrays, to check the library against. A page can import this too.
export const counting = (length, from = 0) => Array.from({ length }, (_, i) => from + i);

export const sizeOf = (shape) => shape.reduce((size, dim) => size * dim, 1);

export const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);

export const maxError = (a, b) => a.reduce((largest, x, i) => Math.max(largest, Math.abs(x - b[i])), 0);

export const rmse = (a, b) => Math.sqrt(a.reduce((sum, x, i) => sum + (x - b[i]) ** 2, 0) / a.length);

/** As numpy.percentile gives it. */
export function percentile(values, p) {
  const sorted = Float64Array.from(values).sort();
  const position = (p / 100) * (sorted.length - 1);
  const below = sorted[Math.floor(position)];
  return below + (sorted[Math.ceil(position)] - below) * (position % 1);
}

/** The sum of squared differences, each times its column's importance. */
export function squaredError(a, b, importance = [1]) {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += (a[i] - b[i]) ** 2 * importance[i % importance.length];
  return sum;
}
