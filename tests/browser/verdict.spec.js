// What the Model view learns by running a model, or by setting another beside it.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { convert, diff, open } from 'quantscope/models';
import { evaluate } from 'quantscope/run';
import { HF_MODELS, hfFiles } from '../support/hf-models.js';
import { written } from '../support/model-io.js';
import { exportedFolder } from '../support/onnx-graphs.js';
import {
  calibratedFile,
  chooseFolder,
  dropOn,
  openAsDropped,
  SPIKY_CHANNEL,
  spikyLlama,
  writeFolder,
} from '../support/playwright/model-folder.js';
import {
  alert,
  button,
  chooseScheme,
  heading,
  pickedBytes,
  plannedBytes,
  saveButton,
  unfold,
  withoutPicker,
  withPicker,
} from '../support/playwright/model-view.js';
import {
  asFile,
  chart,
  download,
  expect,
  expectAccessible,
  expectTablesFit,
  settled,
  test,
  view,
  visit,
} from '../support/playwright/page.js';
import { replyWith } from '../support/server.js';

const folderOf = (name, files) => writeFolder(test.info().outputPath(name), files);
const method = (page, name) => page.getByRole('radio', { name });
const check = (page) => button(page, /^Check \(/).click();
const scores = (page) => view(page).locator('.scores dd:not(.note)');
const rounded = (value, digits) => String(Number(value.toPrecision(digits)));

test('a dropped folder is calibrated, checked and saved as the library would', async ({ page }) => {
  const files = spikyLlama();
  await withPicker(page);
  await visit(page, 'view=model');
  await dropOn(view(page).locator('.dropzone').last(), folderOf('spiky', files));
  await expect(view(page).locator('.about')).toContainText(/spiky.*Language model\s*llama.*Layers\s*2/s);
  await expect(button(page, 'GGUF')).toHaveAttribute('aria-pressed', 'true');
  await expect(button(page, /^Q4_K_M/)).toHaveAttribute('aria-pressed', 'true');
  await expect(view(page).locator('.methods .time')).toHaveText([/seconds|about/, /seconds|about/]);
  await method(page, 'Calibrated').check();

  const want = await calibratedFile(files);
  await expect(view(page).locator('.plan dl')).toContainText(`Predicted KL≈ ${rounded(want.plan.predictedKl, 2)}`);
  await check(page);
  const file = await open(want.bytes);
  const { results, perplexity } = await evaluate(want.model, file, { passages: true });
  const [{ kl, sameTop, layers, passages, ...result }] = results;
  await expect(scores(page)).toContainText([
    `${rounded(kl, 3)} ±`,
    `${(Math.floor(1000 * sameTop) / 10).toFixed(1)}%`,
    `${rounded(perplexity, 4)} → ${rounded(result.perplexity, 4)}`,
  ]);
  const lastError = `${rounded(100 * 10 ** (-layers[1].sqnrDb / 20), 2)}% after layer 1`;
  await expect(chart(view(page), 'growth')).toHaveAttribute('aria-label', new RegExp(lastError));
  const marked = (selector) => view(page).locator(`.passages p ${selector}`).allTextContents();
  const textsOf = (isOne) => passages.flat().flatMap((piece) => (isOne(piece) ? piece.text : []));
  expect(await marked('.swapped')).toEqual(textsOf(({ top }) => top !== undefined));
  expect(await marked(':is(.shade-1, .shade-2, .shade-3)')).toEqual(textsOf((piece) => piece.kl >= 0.01));

  await saveButton(page).click();
  await expect(view(page).locator('.saved code')).toHaveText(/^llama-completion -m spiky-Q4_K_M-calibrated\.gguf /);
  expect((await pickedBytes(page)).equals(want.bytes)).toBe(true);
  await expectAccessible(page);

  // Another size has no verdict yet, and the curve is a way to choose one.
  await chart(view(page), 'predicted').click({ position: { x: 70, y: 60 } });
  await expect.poll(() => plannedBytes(page)).toBeLessThan(want.plan.bytes);
  await expect(view(page).locator('.verdict, .saved')).toHaveCount(0);
  await expect(view(page).locator('.checks tbody')).toContainText(`Q4_K_M, Calibrated ${rounded(kl, 3)}`);
});

test('a check takes the person’s own text, which stays text and stays out of the link', async ({ page }) => {
  const files = spikyLlama();
  await withoutPicker(page);
  await visit(page, 'view=model&format=safetensors');
  await chooseFolder(page, folderOf('.spiky (1)', files));
  await expect(view(page).getByText('Not for safetensors')).toBeVisible();
  await chooseScheme(page, 'int3:flat=32,scale=f16');
  await view(page).getByText('Check on your own text').click();
  await page.getByLabel('Your text').fill('Hi');
  await check(page);
  await expect(alert(page)).toContainText(/needs at least 6.*longer one/s);

  const text = 'A secret note, of a few words and no more: 你好 <img src=x onerror=alert(1)>';
  await page.getByLabel('Your text').fill(text);
  await check(page);
  await expect(view(page).locator('.passages p')).toHaveText(text);
  await expect(view(page).locator('.verdict')).toContainText(/of your text.*less certain/s);
  const { name, bytes } = await download(page, saveButton(page));
  await expect(view(page).locator('.saved b')).toContainText(`Saved ${name} (`);
  const { results } = await evaluate(await openAsDropped(files), await open(bytes), { text });
  await expect(scores(page).first()).toContainText(`${rounded(results[0].kl, 3)} ±`);
  await expect(page.locator('img')).toHaveCount(0);
  expect(page.url()).not.toContain('secret');

  await page.getByLabel('Your text').fill('Another text, which has not been checked.');
  await expect(view(page).locator('.verdict, .checks')).toHaveCount(0);
});

test('an embedding model gets cosines, and it fits a phone in dark Chinese', async ({ page }) => {
  const model = HF_MODELS['bert-mean'];
  const files = hfFiles({ ...model, config: { ...model.config, max_position_embeddings: 64 } });
  await withPicker(page);
  await page.setViewportSize({ width: 390, height: 800 });
  await visit(page, 'view=model&calibrate=1&theme=dark');
  await chooseFolder(page, folderOf('bert', files));
  await expect(view(page).locator('.plan dl')).toContainText('Predicted 1 − cosine');
  // Saved first, so it is the file on disk that is checked.
  await saveButton(page).click();
  await check(page);
  await expect(view(page).locator('.scores dt')).toHaveText(['Mean cosine', 'Worst cosine']);
  const saved = await open(await pickedBytes(page));
  const [{ cosine, worstCosine }] = (await evaluate(await openAsDropped(files), saved)).results;
  await expect(scores(page)).toHaveText(
    [cosine, worstCosine].map((value) => (Math.floor(value * 1e5) / 1e5).toFixed(5)),
  );
  await expect(view(page).locator('.saved code')).toHaveText(/^llama-embedding /);
  await page.getByRole('button', { name: '中文' }).click();
  await expect(view(page).locator('.verdict')).toContainText('平均余弦');
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(390);
  await expectAccessible(page);
});

test('an ONNX model stays ONNX, and is calibrated and checked too', async ({ page }) => {
  const { files } = exportedFolder({ config: { ...HF_MODELS.mistral.config, max_position_embeddings: 128 } });
  await withoutPicker(page);
  await visit(page, 'view=model&calibrate=1');
  await chooseFolder(page, folderOf('exported', files));
  await expect(button(page, 'ONNX')).toHaveAttribute('aria-pressed', 'true');
  await expect(view(page).locator('.plan dl')).toContainText('Predicted KL');
  await check(page);
  const file = await download(page, saveButton(page));
  expect([file.name, file.bytes.length]).toEqual(['exported-plan-calibrated.onnx', await plannedBytes(page)]);
  const { results } = await evaluate(await openAsDropped(files), await open(new File([file.bytes], file.name)));
  await expect(scores(page).first()).toContainText(`${rounded(results[0].kl, 3)} ±`);
  await expect(view(page).locator('.saved')).toContainText('ONNX Runtime');
});

test('a calibration and a check show progress, and can be cancelled', async ({ page, site }) => {
  const files = spikyLlama({ intermediate_size: 2048 });
  writeFolder(join(site.folder, 'slow'), files);
  // The site's own server has no ranges, so the weights would be fetched whole when they are opened.
  let isStalled = false;
  await page.context().route('**/slow/model.safetensors', async (route) => {
    if (!isStalled) await route.fulfill(replyWith(files['model.safetensors'], route.request().headers().range));
  });
  await visit(page, 'view=model&format=gguf&source=url&url=slow/model.safetensors');
  isStalled = true;
  await method(page, 'Calibrated').check();
  await expect(page.getByRole('progressbar', { name: 'Calibrating' })).toBeVisible();
  await expect(saveButton(page)).toBeDisabled();
  await button(page, 'Cancel').click();
  await expect(method(page, 'Quick')).toBeChecked();
  await check(page);
  await expect(page.getByRole('progressbar', { name: 'Writing the file' })).toBeVisible();
  await button(page, 'Cancel').click();
  await expect(saveButton(page)).toBeEnabled();
  await expect(view(page).locator('.verdict, [role=alert], progress')).toHaveCount(0);
});

test('a second model is mapped against the first, and an outlier channel opens in the Tensor view', async ({
  page,
}) => {
  const files = spikyLlama();
  await visit(page, 'view=model');
  await chooseFolder(page, folderOf('spiky', files));
  await expect(saveButton(page)).toBeEnabled();
  await settled(page);
  const fold = await unfold(page, 'compare');
  await fold.getByLabel('Choose the second model’s files').setInputFiles(asFile('cut.gguf', Buffer.from('GGUF')));
  await expect(fold.getByRole('alert')).toContainText('cut.gguf');
  await expect(fold.getByRole('alert')).toBeInViewport({ ratio: 1 });

  const other = await convert(await openAsDropped(spikyLlama({ rope_theta: 9000 })), 'gguf');
  const [bytes, path] = [await written(other, 'q4_0', { format: 'gguf' }), test.info().outputPath('other.gguf')];
  writeFileSync(path, bytes);
  await dropOn(fold.locator('.dropzone').last(), path);
  await expect(fold.locator('.finding')).toContainText('agree as far as their types can show');
  await expect(heading(page)).toHaveText('spiky');
  const { tensors } = await diff(await openAsDropped(files), await open(bytes));
  const [worst] = tensors.filter(({ sqnrDb }) => sqnrDb !== null).sort((a, b) => a.sqnrDb - b.sqnrDb);
  const lowest = `Lowest: ${worst.name}: F32 → Q4_0, ${worst.sqnrDb.toFixed(1)} dB`;
  await expect(chart(fold, 'diff')).toHaveAttribute('aria-label', new RegExp(lowest));
  await expect(fold.locator('.keys').first()).toHaveText(/^\s*llama\.rope\.freq_base\s*First 500\s*Second 9000\s*$/);

  const activations = await unfold(page, 'activations');
  await button(page, /^Measure the activations/).click();
  const row = activations.locator('tbody tr', { hasText: 'blk.1.ffn_up.weight' });
  await expect(row.locator('td')).toHaveText([/^\d\d×$/, `${SPIKY_CHANNEL}`, '1']);
  const inputs = await open((await download(page, button(page, 'Save the inputs as safetensors'))).bytes);
  expect((await inputs.read('input of blk.1.ffn_up.weight')).shape).toEqual([34, 64]);
  await expectAccessible(page);
  await page.setViewportSize({ width: 390, height: 800 });
  await expectTablesFit(view(page));
  await row.getByRole('button').click();
  await expect(heading(page)).toHaveText('input of blk.1.ffn_up.weight');
  await expect(view(page).getByText('The last two rows are not tokens')).toBeVisible();
  await settled(page);
  await expect(chart(view(page), 'heatmap')).toHaveAttribute('aria-label', new RegExp(`column ${SPIKY_CHANNEL}\\b`));
});
