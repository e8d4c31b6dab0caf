import { expect, test } from '@playwright/test';
import { serveLibrary } from '../bench/kernels/server.js';
import { kernelResults } from '../support/kernel-results.js';

let server;
let reference;
test.beforeAll(async () => {
  server = await serveLibrary();
  reference = await kernelResults('scalar');
});
test.afterAll(() => server.close());

for (const [kernels, path] of [
  ['auto', 'relaxed'],
  ['simd', 'simd'],
  ['scalar', 'scalar'],
]) {
  test(`the ${path} kernels give the bits that the reference gives in Node`, async ({ page }) => {
    await page.goto(server.url);
    const actual = await page.evaluate(
      async (wanted) => (await import('/tests/support/kernel-results.js')).kernelResults(wanted),
      kernels,
    );
    expect(actual).toEqual({ ...reference, path });
    expect(actual.extremes).toEqual([-8, 8, 7, -7].flatMap((code) => Array(5).fill(code * 127 * 64)));
  });
}

test('`using` disposes of weights', async ({ page }) => {
  await page.goto(server.url);
  // As text, since Node 20 cannot parse it.
  const code = await page.evaluate(`(async () => {
    const qs = await (await import('quantscope')).load();
    let escaped;
    {
      using weights = qs.prepare(qs.quantize([[1, 2]], 'int8'));
      escaped = weights;
    }
    try { qs.matmul([1, 2], escaped); } catch (error) { return error.code; }
  })()`);
  expect(code).toBe('DISPOSED');
});
