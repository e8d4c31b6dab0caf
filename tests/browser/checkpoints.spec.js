// What the views say about checkpoints that are packed, quantized already, or one of several in a repository.
import { readFileSync } from 'node:fs';
import { fromRoot } from '../support/folders.js';
import { entry } from '../support/gguf.js';
import { ggufFile } from '../support/models.js';
import {
  button,
  listed,
  openModel,
  saveButton,
  tinyGguf,
  unfold,
  withoutPicker,
} from '../support/playwright/model-view.js';
import {
  asFile,
  download,
  expect,
  expectAccessible,
  openFiles,
  settled,
  test,
  view,
  visit,
} from '../support/playwright/page.js';
import { replyWith } from '../support/server.js';

const packed = (library, ...names) =>
  names.map((name) => asFile(name, readFileSync(fromRoot(`tests/data/packed/${library}/${name}`))));

test('every view says that a packed weight is already quantized', async ({ page }) => {
  for (const name of ['tensor', 'matmul', 'model']) {
    await visit(page, `view=${name}`);
    await expect(view(page).getByText('already quantized')).toHaveCount(0);
    await openFiles(page, packed('awq', 'model.safetensors'));
    await expect(view(page).getByText('already quantized')).toBeVisible();
  }
  await settled(page);
  await expect(view(page).locator('.summary dl').first()).toContainText('4,096');
  await unfold(page);
  await expect(listed(page, 'int4.weight', 'values')).toHaveText(/64\D+64/);
  await expect(view(page).locator('.mix tbody tr')).toHaveCount(1);
  await expectAccessible(page);
});

test('codes that cannot be decoded get a reason and no figures', async ({ page }) => {
  await visit(page, 'view=model');
  await openFiles(page, packed('model-optimizer', 'model.safetensors'));
  await expect(
    view(page)
      .getByText(/cannot be decoded.*config\.json/)
      .first(),
  ).toBeVisible();
  await unfold(page);
  await settled(page);
  for (const column of ['bitsPerValue', 'sqnrDb']) {
    await expect(view(page).locator(`.totals [data-column="${column}"]`).first()).toHaveText('–');
  }
  await expect(view(page).locator('.plan')).not.toContainText('∞');
});

test('the Model view passes on the warnings about a file that it writes', async ({ page }) => {
  const norm = { shape: [32], data: new Float32Array(32).fill(Number.NaN) };
  const file = ggufFile({ 'blk.0.attn_q.weight': [4, 32], 'output_norm.weight': norm }, [
    entry.string('general.architecture', 'novel'),
  ]);
  await withoutPicker(page);
  await openModel(page, asFile('novel.gguf', file));
  await expect(view(page).locator('.step').last()).toContainText('does not know the architecture "novel"');
  await download(page, saveButton(page));
  await expect(view(page).locator('.saved')).toContainText(/NaN or infinity.*output_norm/);
});

// A page of its own, since the usual one fails on a request to another site. The route answers every such request.
test('a repository with several models asks which', async ({ context, site }) => {
  const page = await context.newPage();
  await context.route('https://huggingface.co/**', (route) => {
    const siblings = ['a-Q4_0.gguf', 'a-F16.gguf'].map((rfilename) => ({ rfilename }));
    const { status, headers, body } = route.request().url().includes('/api/')
      ? replyWith(Buffer.from(JSON.stringify({ siblings })))
      : replyWith(tinyGguf().buffer, route.request().headers().range);
    return route.fulfill({
      status,
      body,
      headers: { ...headers, 'Access-Control-Allow-Origin': '*', 'Access-Control-Expose-Headers': '*' },
    });
  });
  await page.goto(`${site.url}#v=1&view=model`);
  await view(page).getByRole('textbox').fill('hf:owner/name');
  await page.keyboard.press('Enter');
  await expect(view(page).getByRole('alert')).toContainText('holds more than one model');
  await expectAccessible(page);
  await button(page, 'hf:owner/name/a-F16.gguf').click();
  await expect(view(page).locator('.summary h2')).toHaveText('a-F16.gguf');
});
