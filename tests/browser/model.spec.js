import { statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { analyze, assign, exportPlan, open, parseAnalysis, plan, planSchemes, readImportance } from 'quantscope/models';
import { written } from '../support/model-io.js';
import { safetensorsFile } from '../support/models.js';
import { dropOn } from '../support/playwright/model-folder.js';
import {
  alert,
  button,
  chooseScheme,
  GGUF_SAMPLE,
  heading,
  importanceFor,
  listed,
  names,
  openModel,
  pickedBytes,
  pickedNames,
  plannedBytes,
  SPIKY,
  saveButton,
  serveLarge,
  setBudget,
  tenThousandTensors,
  tinyGguf,
  unfold,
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
  expectTablesFit,
  openFiles,
  settled,
  test,
  view,
  visit,
} from '../support/playwright/page.js';
import { rawSafetensors } from '../support/safetensors.js';

const TINY = tinyGguf();
const ADDRESS = 'Or a Hugging Face name, or an address';

/** What the library makes of a file. */
async function expected({ buffer }, options, importance) {
  const model = await open(buffer);
  const analysis = await analyze(model, planSchemes(options.format), {
    sample: options.format !== 'gguf' || GGUF_SAMPLE,
    importance,
  });
  const chosen = await plan(model, analysis, options);
  return { model, analysis, plan: chosen, bytes: await written(model, chosen, { importance }) };
}

test('a budget and a pin give the library’s plan, file, report and export', async ({ page }) => {
  await withoutPicker(page);
  await openModel(page, TINY);
  await expect(view(page).getByText('only a proxy for quality')).toBeVisible();
  await expect(view(page).locator('table, [data-figure]')).toHaveCount(0);
  await setBudget(page, 0.06);
  await unfold(page);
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

test('one scheme keeps the pins, and an importance matrix is used or stops the save', async ({ page }) => {
  await withPicker(page);
  await openModel(page, TINY, 'budget=50000&pins=q8_0+*.attn_q.*');
  await chooseScheme(page, 'q4_k:fit=mse');
  await expect(view(page).locator('.shaping')).toContainText('Your pins hold, for 3 tensors');
  await saveButton(page).click();
  await expect(view(page).getByText('Saved tiny-q4_k-fit-mse.gguf')).toBeVisible();
  const model = await open(TINY.buffer);
  const pinned = await assign(model, 'q4_k:fit=mse', { pin: { '*.attn_q.*': 'q8_0' } });
  expect((await pickedBytes(page)).equals(await written(model, pinned, { format: 'gguf' }))).toBe(true);
  await button(page, 'Remove the pin *.attn_q.*').click();
  await setBudget(page, 0.05);

  const box = view(page).locator('.measuring');
  for (const [contents, words] of [
    [Buffer.from('not a matrix'), 'not an importance matrix'],
    [importanceFor('other.weight', 256), "none of this model's tensors"],
    [importanceFor(SPIKY, 64), 'is for another model'],
  ]) {
    await page.getByLabel('Choose an importance matrix').setInputFiles(asFile('wrong.dat', contents));
    await expect(box.getByRole('alert')).toContainText(words);
    await expect(saveButton(page)).toBeDisabled();
  }
  await expect(view(page).getByText('Nothing can be saved with this importance matrix')).toBeVisible();

  const [matrix, path] = [importanceFor(SPIKY, 256), test.info().outputPath('im.gguf')];
  writeFileSync(path, matrix);
  await dropOn(heading(page), path);
  await expect(alert(page).first()).toContainText('im.gguf is an importance matrix, not a model');
  await dropOn(box.locator('.dropzone'), path);
  await expect(view(page).locator('.shaping')).toHaveText('The importance matrix im.gguf guides the file.');
  await expect(heading(page)).toHaveText('tiny.gguf');
  await saveButton(page).click();
  await expect(view(page).getByText('Saved tiny-plan.gguf')).toBeVisible();
  const importance = await readImportance(new File([matrix], 'im.gguf'));
  const want = await expected(TINY, { format: 'gguf', maxBytes: 50_000 }, importance);
  expect((await pickedBytes(page)).equals(want.bytes)).toBe(true);
  expect(page.url()).not.toMatch(/tiny|im\.gguf/);
});

test('a size that is typed just before Save is the one saved, and no older notice stays', async ({ page }) => {
  await withoutPicker(page);
  await openModel(page, TINY);
  const model = await open(TINY.buffer);
  const analysis = await analyze(model, planSchemes('gguf'), { sample: GGUF_SAMPLE });
  const sizeOf = async (maxBytes) => (await plan(model, analysis, { format: 'gguf', maxBytes })).bytes;
  for (const [turn, megabytes] of [0.05, 0.07, 0.06, 0.09, 0.045, 0.08].entries()) {
    await page.getByLabel('In MB').fill(String(megabytes));
    // A slow click gives the page time to move things between its press and its release.
    const [file] = await Promise.all([
      page.waitForEvent('download'),
      saveButton(page).click({ delay: 100 * (turn % 2) }),
    ]);
    expect(statSync(await file.path()).size).toBe(await sizeOf(Math.round(megabytes * 1e6)));
    await expect(view(page).locator('.saved')).toBeVisible();
  }
  await button(page, /^Q5_K_M/).click();
  await expect(view(page).locator('.saved')).toHaveCount(0);
  const file = await download(page, saveButton(page));
  expect([file.name, file.bytes.length]).toEqual(['tiny-Q5_K_M.gguf', await sizeOf('Q5_K_M')]);
  await expect(page).toHaveURL(/mix=Q5_K_M/);
});

test('only schemes that the file can hold are offered or used', async ({ page }) => {
  await openModel(page, TINY, 'schemes=int8+int4');
  const card = view(page).locator('.candidates');
  await expect(card.getByRole('alert')).toContainText('a GGUF file cannot hold them: int8, int4.');
  const ticked = () => card.locator('label:has(:checked)').allTextContents();
  expect(await ticked()).toEqual(planSchemes('gguf'));
  await expect(saveButton(page)).toBeEnabled();
  await card.getByLabel('fp16').uncheck();
  for (const [typed, words] of [
    ['nf4', 'cannot hold them: nf4.'],
    ['q9', 'q9'],
  ]) {
    await card.getByLabel('Another scheme').fill(typed);
    await page.keyboard.press('Enter');
    await expect(card.getByRole('alert')).toContainText(words);
  }
  await card.getByLabel('Another scheme').fill('Q4_0');
  await page.keyboard.press('Enter');
  await expect.poll(ticked).toEqual([...planSchemes('gguf').slice(0, -1), 'q4_0']);
  await expect(alert(page)).toHaveCount(0);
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
  await button(page, 'Remove the pin *').click();
  await chooseScheme(page, 'fp16');
  await expect(button(page, 'Save safetensors (2.68 GB)')).toBeDisabled();
  await chooseScheme(page, 'int4');
  await expect(saveButton(page)).toBeEnabled();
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
  await chooseScheme(page, 'q8_0:fit=mse');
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
  await expect(
    view(page)
      .locator('.plan, .totals, .worst, .listing')
      .filter({ hasText: /≈|estimated/ }),
  ).toHaveCount(0);
});

test('a save can be cancelled, and a slow model never replaces a newer one', async ({ page }) => {
  await withPicker(page);
  const { link, hold } = await serveLarge(page);
  await visit(page, link);
  const release = hold(0);
  await button(page, /^Save GGUF/).click();
  await button(page, 'Cancel').click();
  await expect(view(page).getByText('Stopped. Nothing was saved.')).toBeVisible();
  expect(await pickedNames(page)).toEqual([]);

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
  await page.getByLabel(ADDRESS).fill('tiny.gguf');
  await page.keyboard.press('Enter');
  await setBudget(page, 0.07);
  await unfold(page);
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
  await expect(page.getByRole('alert')).toContainText(['(budget, pins, sort)', 'cannot be saved as onnx']);
  await unfold(page);
  await expect(names(page)).toHaveCount(4);
  await visit(page, 'view=model&source=url&url=tiny.gguf&mix=Q9_K_M');
  await expect(alert(page)).toContainText('Q9_K_M');
  await expect(saveButton(page)).toBeDisabled();
  await visit(page, 'view=model&source=local');
  await expect(page.getByRole('alert')).toContainText('local data');
});

test('on a phone errors are in sight beside their cause, say what to do, and keep the work', async ({ page }) => {
  await page.setViewportSize({ width: 390, height: 700 });
  await openModel(page, TINY, 'budget=60000');
  const bytes = await plannedBytes(page);
  await unfold(page);
  await button(page, 'Plan as JSON').scrollIntoViewIfNeeded();
  await openFiles(page, asFile('cut.gguf', TINY.buffer.subarray(0, 100)));
  await expect(alert(page)).toContainText(/cut\.gguf.*Check that the file is complete/s);
  await expect(alert(page)).toBeInViewport({ ratio: 1 });
  await unfold(page, 'another');
  await page.getByLabel(ADDRESS).fill('missing.gguf');
  await page.keyboard.press('Enter');
  await expect(alert(page)).toContainText('missing.gguf');
  await expect(page.getByLabel(ADDRESS)).toHaveValue('missing.gguf');
  await expect(heading(page)).toHaveText('tiny.gguf');
  await expect(page).toHaveURL(/budget=60000/);
  await button(page, 'Dismiss').click();

  await page.getByLabel('Tensor names').fill('nothing');
  await page.keyboard.press('Enter');
  await expect(view(page).locator('.pins').getByRole('alert')).toContainText(/matches no tensor.*correct the pin/s);
  await expect(alert(page)).toBeInViewport({ ratio: 1 });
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
  await unfold(page);
  await expect(names(page)).toHaveText([name, 'broken', 'empty']);
  await expect(listed(page, 'broken', 'notes')).toHaveText('NaN or infinity');
  await expect(page.locator('img')).toHaveCount(0);
  const csv = await download(page, button(page, 'Save the list of tensors as CSV'));
  expect(String(csv.bytes)).toContain(`"'${name}",[8 64],F32,2048`);
  await button(page, 'safetensors').click();
  await expect(alert(page)).toHaveCount(0);
  const saved = await download(page, button(page, /^Save safetensors/));
  expect(saved.bytes).toEqual((await expected(file, { format: 'safetensors', maxBytes: 1500 })).bytes);
  await chooseScheme(page, 'q8_0:fit=mse');
  await expect(alert(page)).toContainText(/"broken".*NaN.*Pin that tensor to keep/s);
  await expect(saveButton(page)).toBeDisabled();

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

test('it passes axe, and its tables fit 1280 px, and 360 px in dark Chinese', async ({ page }) => {
  await page.setViewportSize({ width: 1280, height: 800 });
  await visit(page, 'view=model');
  await expectAccessible(page);
  await openModel(page, TINY, 'format=safetensors&chosen=int4:flat=32,scale=f16');
  const clipped = () =>
    view(page)
      .locator('.scheme:visible, .main:visible, td[data-column="notes"]:visible')
      .evaluateAll((cells) =>
        cells.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.textContent),
      );
  await expectTablesFit(view(page));
  await expect(view(page).locator('.unfold')).toHaveCount(0);
  expect(await clipped()).toEqual([]);
  await expectAccessible(page);
  await page.setViewportSize({ width: 360, height: 740 });
  await page.getByRole('button', { name: 'Use the dark theme' }).click();
  await page.getByRole('button', { name: '中文' }).click();
  await expect(chart(view(page), 'plan')).toHaveAttribute('aria-label', /各层位数/);
  await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
  await expectTablesFit(view(page));
  for (const table of ['.totals', '.mix', '.worst', '.listing']) {
    for (const column of ['.scheme', '.main'])
      await expect(view(page).locator(`${table} tbody ${column}`).first()).toBeVisible();
  }
  expect(await clipped()).toEqual([]);
  await expectAccessible(page);
});

test('the source’s size is its file’s, and a link’s one scheme is measured though it is not listed', async ({
  page,
}) => {
  await openModel(page, TINY, 'budget=1000000000');
  await expect(view(page).locator('.plan dl')).toContainText(/Of the source\s*100%/);
  await openModel(page, TINY, 'chosen=q4_1');
  await expect(listed(page, SPIKY, 'sqnrDb')).toHaveText(/\d dB/);
  await openModel(page, TINY, 'chosen=q99');
  await expect(alert(page)).toContainText('q99');
  await setBudget(page, 0.1);
  await expect(saveButton(page)).toBeEnabled();
});

test('a mix that the pins exceed shows the smallest file, which is not saved in its place', async ({ page }) => {
  await openModel(page, TINY, `mix=Q3_K_S&pins=${encodeURIComponent('keep blk.*')}`);
  const notice = await view(page).getByText('The model cannot fit in Q3_K_S').textContent();
  expect(notice).toContain(`(${(await plannedBytes(page)).toLocaleString('en')} bytes)`);
  await expect(saveButton(page)).toBeDisabled();
});
