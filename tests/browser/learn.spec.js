import { finding, lesson, numbersOf, sweep } from '../support/playwright/lessons.js';
import { cell, chart, expect, pixelsOf, settled, test, view, visit } from '../support/playwright/page.js';

/** Sets a lesson's control, and gives the numbers of its finding. */
async function figuresAt(page, name, value) {
  if (typeof value === 'number') await lesson(page, name).getByRole('slider').fill(String(value));
  else await lesson(page, name).getByRole('button', { name: value }).click();
  await settled(page);
  return numbersOf(await finding(page, name).textContent());
}

test('the page opens on the outlier lesson, drawn', async ({ page }) => {
  await visit(page);
  await expect(view(page).locator('[data-column="rmse"]')).toHaveText(['0.005861', '0.114516', '0.223478', '0.328278']);
  await expect(view(page).locator('[data-column="levels"]')).toHaveText(['255', '15', '7', '3']);
  await expect(view(page).locator('[data-column="memory"]')).toHaveText(['7 GB', '3.5 GB', '2.63 GB', '1.75 GB']);
  await expect(page.getByText('14 GB in fp16')).toBeVisible();
  await expect(cell(page, 'int4', 'scale')).toHaveText('0.3571');
  await expect(cell(page, 'int4', 'saving')).toHaveText('75%');
  const widthOf = async (selector) => (await cell(page, 'int4', 'saving').locator(selector).boundingBox()).width;
  expect((await widthOf('i')) / (await widthOf('.bar'))).toBeCloseTo(0.75, 2);

  const first = lesson(page, 'outlier');
  await expect(chart(first, 'histogram')).toHaveAttribute('aria-label', /60 values .* to 2\.5,.* from −2\.5 to 2\.5/);
  for (const swatch of await first.locator('tbody .swatch').all()) {
    const colour = await swatch.evaluate((element) => getComputedStyle(element).color);
    expect(await pixelsOf(chart(first, 'sorted'), colour)).toBeGreaterThan(20);
  }
});

test('the slider, the chosen scheme and the model size change the figures', async ({ page }) => {
  await visit(page);
  const [, , rmse, , without] = await figuresAt(page, 'outlier', 10);
  await expect(cell(page, 'int4', 'scale')).toHaveText('0.7143');
  const [, , calm] = await figuresAt(page, 'outlier', 0);
  expect(calm).toBe(without);
  expect(rmse).toBeGreaterThan(3 * calm);

  await page.getByRole('radio', { name: 'int2' }).check();
  await expect(finding(page, 'outlier')).toContainText('int2 uses 3 of its 3 levels');
  await page.getByLabel('Model size').fill('70');
  await page.keyboard.press('Enter');
  await expect(cell(page, 'int4', 'memory')).toHaveText('35 GB');
});

test('each short lesson shows what it claims', async ({ page }) => {
  await visit(page);
  await expect(page.locator('.lesson canvas')).toHaveCount(7);

  const [used, , symmetric, affineUsed, , affine] = await figuresAt(page, 'symmetry', 4);
  expect([used <= 8, affineUsed > 1.5 * used, affine < 0.6 * symmetric]).toEqual([true, true, true]);

  const [tensorBits, tensor] = await figuresAt(page, 'granularity', 'Tensor');
  const [channelBits, channel] = await figuresAt(page, 'granularity', 'Channel');
  const [blockBits, block] = await figuresAt(page, 'granularity', 'Block');
  expect([tensorBits, channelBits, blockBits]).toEqual([4.01, 4.25, 5]);
  expect([tensor > channel, channel > block]).toEqual([true, true]);

  const [clipped, , best, whole] = await figuresAt(page, 'clipping', 55);
  const [, , tooNarrow] = await figuresAt(page, 'clipping', 20);
  expect([clipped > 0, best < whole, best < tooNarrow]).toEqual([true, true, true]);

  await figuresAt(page, 'grids', 'Flat');
  await expect(finding(page, 'grids')).toContainText('so int4 suits');
  await figuresAt(page, 'grids', 'Heavy tails');
  await expect(finding(page, 'grids')).toContainText('so fp4_e2m1 suits');

  const [, , coarseBits, coarse] = await figuresAt(page, 'adaptive', -1);
  const [, , fineBits, fine] = await figuresAt(page, 'adaptive', -2);
  expect([coarse <= 0.1, fine <= 0.01, fineBits > coarseBits + 3]).toEqual([true, true, true]);

  const [missed] = await figuresAt(page, 'calibration', 3);
  const [none, , sampled, own] = await figuresAt(page, 'calibration', 14);
  expect([missed > 100, none, sampled]).toEqual([true, 0, own]);

  expect(await figuresAt(page, 'tiles', 128)).toEqual([0, 8.01]);
  expect(await figuresAt(page, 'tiles', 129)).toEqual([50, 15.89]);
});

test('the first lesson says what its size means, and calls no value an outlier that is none', async ({ page }) => {
  await visit(page);
  await expect(lesson(page, 'outlier')).toContainText('two are set to 5 × 0.5 = 2.5 and 5 × 0.4 = 2.');
  const [untouched, ...stops] = await sweep(page, 'outlier', 2.6);
  const peakOf = ({ charts: [histogram] }) => Math.max(...numbersOf(histogram).slice(1, 3));
  const mild = stops.filter((stop) => stop.finding.includes('not outliers yet'));
  expect(mild).toEqual(stops.filter((stop) => peakOf(stop) < peakOf(untouched)));
  expect([mild.length, stops.length]).toEqual([23, 26]);
  expect(mild[0].finding).toContain(`−${peakOf(untouched)} that they replace`);
});

test('at the ends of their controls, the key covers the widths, and tiles show each value', async ({ page }) => {
  await page.addInitScript(() => {
    const { fillText } = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.fillText = function (text, x, ...rest) {
      // The key's two labels are the only text at the right edge.
      if (x > this.canvas.clientWidth - 50) this.canvas.key = [...(this.canvas.key ?? []), Number(text)].slice(-2);
      fillText.call(this, text, x, ...rest);
    };
  });
  await visit(page);
  for (const exponent of [-2.5, 0]) {
    const [narrowest, widest] = await figuresAt(page, 'adaptive', exponent);
    const [high, low] = await chart(lesson(page, 'adaptive'), 'heatmap').evaluate((canvas) => canvas.key);
    expect([low <= narrowest, widest <= high, high]).toEqual([true, true, 16]);
  }

  const picture = chart(page, 'tiles');
  const [values, padding] = ['rgb(0, 114, 178)', 'rgb(170, 179, 197)'];
  const drawnAt = async (columns) => {
    await figuresAt(page, 'tiles', columns);
    await picture.scrollIntoViewIfNeeded();
    await expect(picture).toHaveAttribute('aria-label', new RegExp(`24 × ${columns} `));
    return { values: await pixelsOf(picture, values), padding: await pixelsOf(picture, padding) };
  };
  const [one, short, whole, over] = [await drawnAt(1), await drawnAt(127), await drawnAt(128), await drawnAt(129)];
  for (const sliver of [one.values, short.padding, over.values - whole.values]) expect(sliver).toBeGreaterThan(150);
  expect(whole.padding).toBeLessThan(30);
});
