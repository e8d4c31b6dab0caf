import { truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { analyze, exportPlan, open, parseAnalysis, plan, planSchemes, readImportance } from 'quantscope/models';
import { written } from '../support/model-io.js';
import { ggufFile, safetensorsFile } from '../support/models.js';
import {
  button,
  listed,
  names,
  openModel,
  pickedBytes,
  plannedBytes,
  SPIKY,
  serveLarge,
  setBudget,
  tenThousandTensors,
  tinyGguf,
  withoutPicker,
  withPicker,
} from '../support/playwright/model-view.js';
import {
  asFile,
  cell,
  chart,
  download,
  expect,
  expectAccessible,
  openFiles,
  settled,
  test,
  view,
  visit,
} from '../support/playwright/page.js';
import { noise } from '../support/random.js';
import { rawSafetensors } from '../support/safetensors.js';

const TINY = tinyGguf();
const alert = (page) => view(page).getByRole('alert');
const heading = (page) => view(page).locator('.summary h2');

/** What the library makes of a file. */
async function expected({ buffer }, options, importance) {
  const model = await open(buffer);
  const analysis = await analyze(model, planSchemes(options.format), { sample: true, importance });
  const chosen = await plan(model, analysis, options);
  return { model, analysis, plan: chosen, bytes: await written(model, chosen, { importance }) };
}

test('a budget and a pin give the library’s plan, file, report and export', async ({ page }) => {
  await withoutPicker(page);
  await openModel(page, TINY);
  await expect(view(page).getByText('only a proxy for quality')).toBeVisible();
  await expect(view(page).getByText('the limit is 2 GB')).toBeVisible();
  await setBudget(page, 0.06);
  await page.getByLabel('Tensor names').fill('*.attn_q.*');
  await button(page, 'Pin').click();
  await settled(page);

  const want = await expected(TINY, { format: 'gguf', maxBytes: 60_000, pin: { '*.attn_q.*': 'q8_0:fit=mse' } });
  await expect(listed(page, 'blk.1.attn_q.weight', 'notes')).toHaveText('pinned');
  await expect(listed(page, 'output_norm.weight', 'scheme')).toHaveText('as stored');
  const { scheme, sqnrDb } = want.plan.tensors.find(({ name }) => name === SPIKY);
  await expect(listed(page, SPIKY, 'scheme')).toHaveText(scheme);
  await expect(listed(page, SPIKY, 'sqnrDb')).toHaveText(`${sqnrDb.toFixed(1)} dB`);

  const file = await download(page, button(page, /^Save GGUF/));
  expect(file.name).toBe('tiny-plan.gguf');
  expect(file.bytes.length).toBe(await plannedBytes(page));
  expect(file.bytes.equals(want.bytes)).toBe(true);
  // The totals take a logarithm in JavaScript, whose last digit differs between engines.
  const totals = want.analysis.totals.map((total) => ({ ...total, sqnrDb: expect.closeTo(total.sqnrDb, 10) }));
  const report = parseAnalysis((await download(page, button(page, 'Report as JSON'))).bytes);
  expect(report).toEqual({ ...want.analysis, totals });
  expect(JSON.parse((await download(page, button(page, 'Plan as JSON'))).bytes)).toEqual(want.plan);
  expect(String((await download(page, button(page, 'Report as CSV'))).bytes)).toContain(`"${SPIKY}","[32 256]"`);

  await view(page).getByText('Have llama.cpp make this file').click();
  const types = await download(page, button(page, 'Save the tensor types'));
  const exported = exportPlan(want.plan, { source: TINY.name, output: file.name, tensorTypes: types.name });
  expect(String(types.bytes)).toBe(exported.tensorTypes);
  await expect(view(page).locator('pre')).toHaveText(exported.command);
});

test('where the browser has a picker the file streams to it, with an importance matrix too', async ({ page }) => {
  await withPicker(page);
  await openModel(page, TINY, 'budget=50000');
  await expect(view(page).getByText('straight to your disk')).toBeVisible();
  await button(page, 'Save the model as q4_k:fit=mse').click();
  await expect(view(page).getByText('Saved tiny-q4_k-fit-mse.gguf')).toBeVisible();
  expect(await pickedBytes(page)).toEqual(await written(await open(TINY.buffer), 'q4_k:fit=mse', { format: 'gguf' }));

  const chooser = page.getByLabel('Choose an importance matrix');
  await chooser.setInputFiles(asFile('notes.dat', Buffer.from('not a matrix')));
  await expect(alert(page)).toContainText('from the analysis before');
  const matrix = ggufFile({
    [`${SPIKY}.in_sum2`]: { shape: [1, 256], data: noise(256).map((x) => x ** 4) },
    [`${SPIKY}.counts`]: { shape: [1, 1], data: Float32Array.of(1) },
  });
  await chooser.setInputFiles(asFile('im.gguf', matrix));
  await expect(view(page).getByText('SQNR by importance')).toBeVisible();
  await button(page, /^Save GGUF/).click();
  await expect(view(page).getByText('Saved tiny-plan.gguf')).toBeVisible();
  const want = await expected(
    TINY,
    { format: 'gguf', maxBytes: 50_000 },
    await readImportance(new File([matrix], 'im.gguf')),
  );
  expect((await pickedBytes(page)).equals(want.bytes)).toBe(true);
  expect(page.url()).not.toMatch(/tiny|im\.gguf/);
});

test('without a picker, a file beyond the limit is refused before it starts', async ({ page, site }) => {
  const size = 4 * 2 ** 20 * 1280;
  const header = rawSafetensors({ w: { dtype: 'F32', shape: [2 ** 20, 1280], data_offsets: [0, size] } });
  const path = join(site.folder, 'sparse.safetensors');
  writeFileSync(path, header);
  truncateSync(path, header.length + size);
  await withoutPicker(page);
  await visit(page, 'view=model&schemes=int4+fp16&pins=keep+*');
  await openFiles(page, path);
  await expect(alert(page)).toContainText('cannot save more than 2 GB');
  await expect(button(page, 'Save safetensors (5.37 GB)')).toBeDisabled();
  await expect(button(page, 'Save the model as fp16')).toBeDisabled();
  await expect(button(page, 'Save the model as int4')).toBeEnabled();
});

test('the slider works by keyboard, a drag ends on its last budget, and Back undoes it', async ({ page }) => {
  await openModel(page, TINY, 'budget=60000');
  const { range, bytes } = (await expected(TINY, { format: 'gguf', maxBytes: 60_000 })).plan;
  const slider = page.getByRole('slider', { name: 'Size budget' });
  await slider.evaluate((input) => {
    for (const value of [10, 150, 80, 200]) {
      input.value = value;
      input.dispatchEvent(new Event('input'));
    }
  });
  await settled(page);
  expect(await plannedBytes(page)).toBe(range.max);
  await page.goBack();
  await expect.poll(() => plannedBytes(page)).toBe(bytes);
  await slider.press('Home');
  await expect.poll(() => plannedBytes(page)).toBe(range.min);
  for (const position of ['1', '2']) {
    await slider.press('ArrowRight');
    await expect(slider).toHaveValue(position);
  }
  await setBudget(page, 0.001);
  await expect(alert(page)).toContainText(`${range.min.toLocaleString('en')} bytes`);
});

test('the worst tensor leads the list and the map, and opens in the Tensor view', async ({ page }) => {
  await openModel(page, TINY);
  await page.getByRole('radio', { name: 'q8_0:fit=mse' }).check();
  const worst = view(page).locator('.worst tbody tr').first();
  await expect(worst).toContainText(SPIKY);
  await expect(chart(view(page), 'layers')).toHaveAttribute('aria-label', new RegExp(`Lowest: ${SPIKY}`));
  const png = await download(page, button(page, /Error by layer.*PNG/));
  expect(png.bytes.toString('latin1', 1, 4)).toBe('PNG');
  const sqnr = await worst.locator('td').last().textContent();
  await worst.getByRole('button').click();
  await expect(heading(page)).toHaveText(SPIKY);
  await expect(cell(page, 'q8_0:fit=mse', 'sqnrDb')).toHaveText(sqnr);

  await page.goBack();
  const map = chart(view(page), 'layers');
  await expect(map).toBeVisible();
  const { width, height } = await map.boundingBox();
  await map.click({ position: { x: width - 70, y: height / 3 } });
  await expect(heading(page)).toHaveText('blk.2.attn_q.weight');
});

test('the list comes before the figures, can be cancelled and resumed, and marks estimates', async ({ page }) => {
  const { link, hold } = await serveLarge(page);
  const release = hold(4_150_000);
  await page.goto(`./#v=1&${link}`);
  await expect(names(page)).toHaveText(['a.weight', 'b.weight', 'c.weight']);
  await expect(page.getByRole('progressbar', { name: '2 of 3 tensors' })).toBeVisible();
  await expect(listed(page, 'a.weight', 'sqnrDb')).toHaveText(/^≈ \d/);
  await expect(listed(page, 'c.weight', 'sqnrDb')).toHaveText('…');
  await button(page, 'Cancel').click();
  await expect(alert(page)).toContainText('Stopped after 2 of 3');
  await expect(listed(page, 'a.weight', 'sqnrDb')).toHaveText(/^≈ \d/);
  release();
  await button(page, 'Measure again').click();
  await expect(view(page).getByText('Worst tensors: the plan, estimated')).toBeVisible();
  await page.getByLabel('Measure every value').check();
  await expect(listed(page, 'c.weight', 'sqnrDb')).toHaveText(/^\d/);
  await expect(view(page).locator('.results')).not.toContainText(/≈|estimated/);
});

test('a save can be cancelled, and a slow model never replaces a newer one', async ({ page }) => {
  await withPicker(page);
  const { link, hold } = await serveLarge(page);
  await visit(page, link);
  const release = hold(0);
  await button(page, /^Save GGUF/).click();
  await button(page, 'Cancel').click();
  await expect(view(page).getByText('Stopped. Nothing was saved.')).toBeVisible();
  expect(await pickedBytes(page)).toHaveLength(0);

  await page.getByLabel('Measure every value').check();
  await expect(page.getByRole('progressbar', { name: 'Measuring' })).toBeVisible();
  await openFiles(page, TINY);
  await expect(heading(page)).toHaveText('tiny.gguf');
  release();
  await settled(page);
  await expect(names(page)).toHaveCount(11);
  await expect(listed(page, SPIKY, 'sqnrDb')).toHaveText(/dB/);
});

test('a link restores the view, and a damaged or local one says so', async ({ page, site }) => {
  writeFileSync(join(site.folder, 'tiny.gguf'), TINY.buffer);
  await visit(page, 'view=model');
  await page.getByLabel('Or the address of a model').fill('tiny.gguf');
  await page.keyboard.press('Enter');
  await setBudget(page, 0.07);
  await page.getByLabel('Tensor names').fill('token*');
  await page.keyboard.press('Enter');
  await page.getByLabel('Search names').fill('ATTN blk.1');
  await button(page, 'Name').click();
  await button(page, 'Name').click();
  await settled(page);
  await expect(names(page)).toHaveText(['blk.1.attn_v.weight', 'blk.1.attn_q.weight']);
  const figures = () => view(page).locator('td, dd, .chips').allTextContents();
  const before = await figures();
  await page.reload();
  await settled(page);
  expect(await figures()).toEqual(before);

  await visit(page, 'view=model&source=example&budget=-1&pins=q8_0&format=onnx&sort=constructor');
  await expect(page.getByRole('alert')).toContainText('(format, budget, pins, sort)');
  await expect(names(page)).toHaveCount(4);
  await visit(page, 'view=model&source=local');
  await expect(page.getByRole('alert')).toContainText('local data');
});

test('errors say what to do, and keep the work', async ({ page }) => {
  await openModel(page, TINY, 'budget=60000');
  const bytes = await plannedBytes(page);
  await openFiles(page, asFile('cut.gguf', TINY.buffer.subarray(0, 100)));
  await expect(alert(page)).toContainText(/cut\.gguf.*Check that the file is complete/s);
  await page.getByLabel('Or the address of a model').fill('missing.gguf');
  await page.keyboard.press('Enter');
  await expect(alert(page)).toContainText('missing.gguf');
  await expect(page.getByLabel('Or the address of a model')).toHaveValue('missing.gguf');
  await expect(heading(page)).toHaveText('tiny.gguf');
  await expect(page).toHaveURL(/budget=60000/);
  await button(page, 'Dismiss').click();

  await page.getByLabel('Tensor names').fill('nothing');
  await page.keyboard.press('Enter');
  await expect(alert(page)).toContainText(/matches no tensor.*Remove or correct the pin/s);
  await expect(button(page, /^Save GGUF/)).toBeDisabled();
  expect(await plannedBytes(page)).toBe(bytes);
  await button(page, 'Remove the pin nothing').click();
  await expect(button(page, /^Save GGUF/)).toBeEnabled();

  // A model that has been left does not return when the next one fails.
  await page.evaluate(() => location.assign('#v=1&view=model'));
  await expect(names(page)).toHaveCount(0);
  await openFiles(page, asFile('cut.gguf', TINY.buffer.subarray(0, 100)));
  await expect(alert(page)).toContainText('cut.gguf');
  await expect(names(page)).toHaveCount(0);
});

test('GGUF output says that it needs a config, a quantized source is warned of, and names stay text', async ({
  page,
}) => {
  const name = '=1+1<img src=x onerror=alert(1)>';
  const broken = { shape: [2, 32], data: new Float32Array(64).fill(Number.NaN) };
  const file = asFile('odd.safetensors', safetensorsFile({ [name]: [8, 64], broken, empty: [0, 4] }));
  await withoutPicker(page);
  await openModel(page, file, 'format=gguf&budget=1500');
  await expect(alert(page)).toContainText(/needs the model's config\.json.*whole folder/);
  await expect(button(page, /^Save safetensors/)).toBeDisabled();
  await expect(names(page)).toHaveText([name, 'broken', 'empty']);
  await expect(listed(page, 'broken', 'notes')).toHaveText('NaN or infinity');
  await expect(page.locator('img')).toHaveCount(0);
  const csv = await download(page, button(page, 'Save the list of tensors as CSV'));
  expect(String(csv.bytes)).toContain(`"'${name}",[8 64],F32,2048`);
  await button(page, 'Write safetensors instead').click();
  const saved = await download(page, button(page, /^Save safetensors/));
  expect(saved.bytes).toEqual((await expected(file, { format: 'safetensors', maxBytes: 1500 })).bytes);

  await openFiles(page, asFile('q.gguf', await written(await open(TINY.buffer), 'q8_0', { format: 'gguf' })));
  await expect(alert(page)).toContainText('already quantized');
});

test('of 10,000 tensors few are in the document, and the keyboard reaches them all', async ({ page }) => {
  await visit(page, 'view=model&schemes=int4');
  await openFiles(page, tenThousandTensors());
  await expect(view(page).getByText('10,000 in all')).toBeVisible();
  // The rest goes on while the figures fill in. These are the first hundred's.
  await expect(view(page).getByText(/Measuring: [\d,]{3,} of|Worst tensors/)).toBeVisible();
  await names(page).first().getByRole('button').press('End');
  await expect(button(page, 'model.layers.99.experts.99.weight')).toBeFocused();
  await expect(button(page, 'model.layers.99.experts.99.weight')).toBeInViewport();
  await page.keyboard.press('PageUp');
  await expect(button(page, 'model.layers.99.experts.85.weight')).toBeFocused();
  await view(page)
    .locator('.listing .scroller')
    .evaluate((scroller) => {
      scroller.scrollIntoView();
      scroller.scrollTop = 32 * 5000;
    });
  await expect(button(page, 'model.layers.50.experts.0.weight')).toBeInViewport();
  expect(await names(page).count()).toBeLessThan(40);

  await button(page, 'Name').click();
  await page.getByLabel('Search names').fill('layers.0.');
  await expect(view(page).getByText('100 of 10,000')).toBeVisible();
  await expect(names(page).nth(10)).toHaveText('model.layers.0.experts.10.weight');
  await button(page, 'SQNR').click();
  const figures = (await view(page).locator('.listing td[data-column="sqnrDb"]').allTextContents()).map(parseFloat);
  expect(figures).toEqual(figures.toSorted((a, b) => a - b));
  expect(figures[0]).toBeLessThan(figures.at(-1));
});

test('it passes axe, and fits 360 px in dark Chinese', async ({ page }) => {
  await visit(page, 'view=model');
  await expectAccessible(page);
  await openModel(page, TINY);
  await expectAccessible(page);
  await page.setViewportSize({ width: 360, height: 740 });
  await page.getByRole('button', { name: 'Use the dark theme' }).click();
  await page.getByRole('button', { name: '中文' }).click();
  await expect(chart(view(page), 'plan')).toHaveAttribute('aria-label', /各层位数/);
  await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
  await expectAccessible(page);
});
