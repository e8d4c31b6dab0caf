import { readFileSync } from 'node:fs';
import { load } from 'quantscope';
import { describe, expect, test } from 'vitest';
import { squaredError } from '../../support/arrays.js';
import * as cases from '../../support/gguf-cases.js';

const llama = JSON.parse(readFileSync(new URL('../../data/gguf-llama.json', import.meta.url))).formats;
const x = cases.weightLike();
const importance = cases.unevenImportance(x.shape[1]);

describe.each(['scalar', 'auto'])('GGUF formats with %s kernels', async (kernels) => {
  const qs = await load({ kernels });
  const errorOf = (scheme, options) =>
    squaredError(x.data, qs.dequantize(qs.quantize(x, scheme, options)).data, options?.importance);

  test.each(cases.FORMATS)('%s decodes random bytes to the bits that llama.cpp gives', (format) => {
    expect(cases.digest(qs.dequantize(cases.randomBlocks(format)).data)).toBe(llama[format].decoded);
  });

  test.each(cases.PLAIN)("%s encodes ties, signed zeros and subnormals to llama.cpp's bytes", (format) => {
    expect(cases.digest(qs.quantize(cases.awkward(), format).data)).toBe(llama[format].encoded);
  });

  test.each(cases.FORMATS)('%s loses no more than llama.cpp, and less with fit=mse', (format) => {
    const [quick, thorough] = [errorOf(format), errorOf(`${format}:fit=mse`)];
    expect(quick).toBeLessThanOrEqual(llama[format].error);
    expect(thorough).toBeLessThan(quick);
    const gain = { q8_0: 0.06, q5_0: 0.06, q4_0: 0.06, q4_k: 0.04 }[format] ?? 0;
    expect(thorough).toBeLessThan((1 - gain) * llama[format].error);
  });

  test.each(cases.FORMATS)('%s loses less than llama.cpp under the same importance', (format) => {
    expect(errorOf(format, { importance })).toBeLessThan(llama[format].weightedError);
    expect(errorOf(`${format}:fit=mse`, { importance })).toBeLessThan(errorOf(format, { importance }));
  });

  test.each(cases.FORMATS)('%s says where a scale is too large for f16', (format) => {
    const data = new Float32Array(1024).fill(1);
    data[770] = -3e38;
    const message = expect.stringMatching(/row 1, column 256.*f16/);
    expect(() => qs.quantize({ data, shape: [2, 512] }, format)).toThrow(
      expect.objectContaining({ code: 'OVERFLOW', message }),
    );
  });
});
