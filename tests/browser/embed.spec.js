// The Embed button, and the iframe page.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cellOf, expectDrawn } from '../support/playwright/element.js';
import {
  asSafetensors,
  cell,
  expect,
  expectAccessible,
  openFiles,
  settled,
  test,
  visit,
} from '../support/playwright/page.js';

async function openDialog(page) {
  await page.getByRole('button', { name: 'Embed' }).click();
  await expect(page.getByRole('dialog')).toBeVisible();
}

const snippet = (page, kind) => page.locator(`[data-snippet=${kind}] pre`);

/** Pastes both snippets into a page of the same site, and gives the two elements that they make. */
async function paste(page, site) {
  const snippets = [await snippet(page, 'element').textContent(), await snippet(page, 'frame').textContent()];
  writeFileSync(join(site.folder, 'pasted.html'), `<!doctype html><meta charset="utf-8">${snippets.join('')}`);
  await page.goto('pasted.html');
  await page.locator('iframe').scrollIntoViewIfNeeded();
  return [page.frameLocator('iframe').locator('quant-scope'), page.locator('quant-scope')];
}

const VIEWS = {
  'the first lesson': 'view=learn&outlier=7.5',
  'the example': 'view=tensor&tensor=embeddings.position_embeddings.weight[:48]&schemes=int4+nf4',
  'a generator':
    'view=tensor&source=generator&distribution=laplace&rows=9&columns=40&seed=4&outliers=2&outlierKind=columns&outlierSize=20&shift=1',
  'pasted text': `view=tensor&source=text&text=${encodeURIComponent('tensor([[0.1, -2.7, 3], [4.5, 0.5, 6]])')}`,
};

for (const [name, link] of Object.entries(VIEWS)) {
  test(`both snippets for ${name} show the page's own figures`, async ({ page, site }) => {
    await visit(page, link);
    const rmse = await cell(page, 'int4', 'rmse').textContent();
    await openDialog(page);
    for (const element of await paste(page, site)) {
      await expectDrawn(element);
      await expect(cellOf(element, 'int4', 'rmse')).toHaveText(rmse);
    }
  });
}

test('the dialog previews the chosen lesson, copies, and closes', async ({ page, context }) => {
  await context.grantPermissions(['clipboard-read', 'clipboard-write']);
  await visit(page, 'view=learn&clipping=35&theme=dark');
  await openDialog(page);
  const dialog = page.getByRole('dialog');
  await dialog.getByRole('combobox').selectOption('Clipping or rounding');
  await expect(snippet(page, 'element')).toContainText('<quant-scope lesson="clipping" setting="35" theme="dark">');
  await expectDrawn(dialog.locator('quant-scope'));
  await expect(dialog.getByRole('slider')).toHaveValue('35');
  await expectAccessible(page);
  await dialog.getByRole('button', { name: 'Copy' }).last().click();
  await expect
    .poll(() => page.evaluate(() => navigator.clipboard.readText()))
    .toMatch(/^<iframe src=".*\/some\/path\/embed\.html\?lesson=clipping&amp;setting=35/);
  await page.keyboard.press('Escape');
  await expect(dialog).toHaveCount(0);
  await expect(page.getByRole('button', { name: 'Embed' })).toBeFocused();
});

test('a view that the element lacks is embedded as the page itself', async ({ page, site }) => {
  await visit(page, 'view=matmul');
  await openDialog(page);
  await expect(page.getByRole('dialog')).toContainText('The element has no such view');
  const [, element] = await paste(page, site);
  await expect(page.frameLocator('iframe').locator('[data-view=matmul]')).toBeVisible();
  await expectDrawn(element);
});

test('a local file gets a placeholder, and names stay text', async ({ page }) => {
  await visit(page, 'view=tensor');
  const tensor = { shape: [2], data: Float32Array.of(1, 2) };
  await openFiles(page, asSafetensors({ plain: tensor, '"><img src=x>': tensor }));
  await page.getByRole('combobox', { name: 'Tensor (2)' }).selectOption('"><img src=x>');
  await settled(page);
  await openDialog(page);
  await page.getByRole('dialog').getByLabel('Summary').uncheck();
  await expect(page.getByRole('dialog')).toContainText('only in your browser');
  await expect(snippet(page, 'element')).toContainText('src="URL-OF-YOUR-FILE" tensor="&quot;&gt;&lt;img src=x&gt;"');
  await expect(snippet(page, 'element')).toContainText('views="table ');
});

test('the iframe page follows its query and its fragment, and takes nothing but options', async ({ page }) => {
  await page.goto('embed.html?schemes=int3+nf4&views=table+sorted&onclick=alert(1)');
  const element = page.locator('quant-scope');
  await expectDrawn(element);
  await expect(cellOf(element, 'nf4', 'rmse')).toBeVisible();
  expect(await element.evaluate((node) => node.getAttributeNames())).toEqual(['schemes', 'views']);
  await page.evaluate(() => location.assign('#schemes=int5'));
  await expect(cellOf(element, 'int5', 'rmse')).toBeVisible();
});
