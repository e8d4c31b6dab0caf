import { load } from 'quantscope';
import { drawValues } from '../../dist/lib/core/chart-data/generator.js';
import { loadToolsEngine } from '../../dist/lib/core/engine/tools-engine.js';
import { dot } from '../support/arrays.js';
import {
  asSafetensors,
  cell,
  chart,
  download,
  expect,
  expectAccessible,
  expectTablesFit,
  openFiles,
  settled,
  test,
  view,
  visit,
} from '../support/playwright/page.js';
import { noise } from '../support/random.js';

const fact = (page, name) => view(page).locator(`[data-fact="${name}"]`);
const tab = (page, name) => page.getByRole('navigation').getByRole('link', { name });
const figure = async (page, scheme, column) => Number.parseFloat(await cell(page, scheme, column).textContent());

test('the current tensor’s product has the error of one worked out here in f64', async ({ page }) => {
  const [m, n, k] = [70, 100, 160];
  const w = { shape: [n, k], data: noise(n * k) };
  await visit(page, `view=matmul&batch=${m}&schemes=int8:axis=0+q4_0+nf4+q4_k+int99`);
  await openFiles(page, asSafetensors({ '<b>mine</b>': w }));
  await tab(page, 'Matmul').click();
  await expect(view(page).locator('.summary h2')).toHaveText('<b>mine</b>');
  await expect(fact(page, 'output')).toHaveText('70 × 100');
  // 70·100·160 / (128·128·256)
  await expect(fact(page, 'fill')).toHaveText('27%');
  await expect(fact(page, 'path')).toHaveText('Relaxed SIMD');

  const qs = await load();
  const x = { shape: [m, k], data: drawValues(await loadToolsEngine(), 'normal', m * k, 7) };
  const row = ({ data }, index) => data.subarray(index * k, (index + 1) * k);

  const exact = Array.from({ length: m * n }, (_, i) => dot(row(x, Math.floor(i / n)), row(w, i % n)));
  for (const [scheme, kernel] of Object.entries({ 'int8:axis=0': 'integer', q4_0: 'integer', nf4: 'f32' })) {
    const errors = Array.from(qs.matmul(x, qs.quantize(w, scheme)).data, (value, i) => value - exact[i]);
    expect(await figure(page, scheme, 'rmse')).toBeCloseTo(Math.sqrt(dot(errors, errors) / (m * n)), 5);
    expect(await figure(page, scheme, 'maxError')).toBeCloseTo(Math.max(...errors.map(Math.abs)), 4);
    await expect(cell(page, scheme, 'sqnrDb')).toHaveText(
      `${(10 * Math.log10(dot(exact, exact) / dot(errors, errors))).toFixed(1)} dB`,
    );
    await expect(cell(page, scheme, 'kernel')).toHaveText(kernel);
    expect(await figure(page, scheme, 'gops')).toBeGreaterThan(0);
  }
  await expect(view(page).locator('[data-scheme="q4_k"] th')).toContainText('measured as q5_0');
  await expect(view(page).locator('.legend')).toContainText('q4_k → q5_0');
  const fallback = qs.matmul(x, qs.quantize(w, 'q5_0')).data;
  const worst = Math.max(...exact.map((value, i) => Math.abs(fallback[i] - value)));
  expect(await figure(page, 'q4_k', 'maxError')).toBeCloseTo(worst, 4);
  await expect(view(page).locator('[data-scheme="int99"] .unfit')).toContainText('int99');
  expect(page.url()).not.toContain('mine');

  const csv = await download(page, view(page).getByRole('button', { name: 'Save the table as CSV' }));
  expect(String(csv.bytes)).toMatch(/\r\nq4_0,70,100,160,.*,relaxed integer,/);
  expect(csv.name).toBe('quantscope-b-mine-b-matmul.csv');
  const png = await download(page, view(page).getByRole('button', { name: /Error by output channel.*PNG/ }));
  expect(png.bytes.toString('latin1', 1, 4)).toBe('PNG');
});

test('a drag ends on its last batch, a link restores it, and Back undoes it', async ({ page }) => {
  await visit(page, 'view=matmul&source=generator&rows=128&columns=256&schemes=q4_0&spikes=2&batch=0');
  await expect(page.getByRole('alert')).toContainText('(batch)');
  await expect(fact(page, 'fill')).toHaveText('25%');
  await page.getByRole('slider', { name: 'Rows (m)' }).evaluate((slider) => {
    for (const value of [512, 300, 128]) {
      slider.value = value;
      slider.dispatchEvent(new Event('input'));
    }
  });
  await settled(page);
  await expect(fact(page, 'fill')).toHaveText('100%');
  await page.goBack();
  await expect(fact(page, 'fill')).toHaveText('25%');
  await page.goForward();
  await expect(fact(page, 'fill')).toHaveText('100%');
  await page.getByRole('slider', { name: 'Rows (m)' }).press('ArrowRight');
  await expect(chart(view(page), 'fill')).toHaveAttribute('aria-label', /m = 129, 50%/);
  await expect(page).toHaveURL(/batch=129/);
  const rmse = await figure(page, 'q4_0', 'rmse');
  await page.reload();
  await settled(page);
  expect(await figure(page, 'q4_0', 'rmse')).toBe(rmse);
});

test('a tensor that cannot be multiplied says why, and no other tensor’s result stays', async ({ page }) => {
  await visit(page, 'view=matmul&schemes=int8');
  await openFiles(page, asSafetensors({ w: { shape: [1, 2], data: Float32Array.of(1, Number.NaN) } }));
  await tab(page, 'Matmul').click();
  await expect(view(page).getByRole('alert')).toContainText('choose another tensor');
  await expect(view(page).locator('table, canvas')).toHaveCount(0);
});

test('a convolution is the same matrix, under the same schemes, as in the Tensor tab', async ({ page }) => {
  await visit(page, 'view=tensor&source=text&text=1&schemes=int4:block=32+int8');
  await openFiles(page, asSafetensors({ conv: { shape: [64, 32, 3, 3], data: noise(64 * 288) } }));
  await expect(view(page).locator('.summary dd').first()).toHaveText('64 × 288');
  await expect(cell(page, 'int4:block=32', 'bitsPerValue')).toHaveText('5.00');
  const ofWeights = await figure(page, 'int4:block=32', 'sqnrDb');
  await page.getByLabel('As a 64 × 288 matrix').uncheck();
  await expect(view(page).locator('.summary')).toContainText('only 3 values');
  expect(await figure(page, 'int4:block=32', 'sqnrDb')).toBeGreaterThan(ofWeights + 2);

  await tab(page, 'Matmul').click();
  await expect(fact(page, 'weights')).toHaveText('64 × 288');
  await expect(view(page).locator('tr[data-scheme] code')).toHaveText(['int4:block=32', 'int8']);
  expect(Math.abs((await figure(page, 'int4:block=32', 'sqnrDb')) - ofWeights)).toBeLessThan(1);
  await view(page).getByRole('button', { name: 'Remove int4:block=32' }).click();
  await tab(page, 'Tensor').click();
  await expect(view(page).locator('tr[data-scheme] code')).toHaveText(['int8']);
  expect(page.url()).not.toContain('chosen');
});

test('it passes axe, and fits 360 px in dark Chinese', async ({ page }) => {
  await visit(page, 'view=matmul');
  await expectAccessible(page);
  await page.setViewportSize({ width: 360, height: 740 });
  await visit(page, 'view=matmul&lang=zh&theme=dark');
  await expect(chart(view(page), 'channels')).toHaveAttribute('aria-label', /各输出通道/);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
  await expectTablesFit(view(page));
  await expectAccessible(page);
});
