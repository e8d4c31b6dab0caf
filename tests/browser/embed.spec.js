// The Embed button, and the iframe page.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cellOf, expectDrawn, faultsOf } from '../support/playwright/element.js';
import {
  asSafetensors,
  test as base,
  cell,
  expect,
  expectAccessible,
  openFiles,
  settled,
  visit,
} from '../support/playwright/page.js';
import { host } from '../support/server.js';

async function openDialog(page) {
  await page.getByRole('button', { name: 'Embed' }).click();
  await expect(page.getByRole('dialog')).toBeVisible();
}

const snippet = (page, kind) => page.locator(`[data-snippet=${kind}] pre`);

const test = base.extend({
  /** Pastes the dialog's two snippets into a page on another origin, and gives that page and its two elements. */
  paste: async ({ page, context }, use) => {
    const [server, pasted] = [await host({}), await context.newPage()];
    const faults = faultsOf(pasted);
    await page.bringToFront();
    await use(async (style = '') => {
      const snippets = [await snippet(page, 'element').textContent(), await snippet(page, 'frame').textContent()];
      server.files.set(
        '/index.html',
        `<!doctype html><meta charset="utf-8"><body style="${style}">${snippets.join('')}`,
      );
      await pasted.bringToFront();
      await pasted.goto(server.origin);
      await pasted.locator('iframe').scrollIntoViewIfNeeded();
      return {
        pasted,
        elements: [pasted.frameLocator('iframe').locator('quant-scope'), pasted.locator('quant-scope')],
      };
    });
    await server.close();
    expect(faults).toEqual([]);
  },
});

/** In columns from a phone's to a desktop's, the frame shows all of its page, and is not much taller than that. */
async function expectWholeFrame(pasted) {
  const frame = pasted.locator('iframe');
  for (const width of [320, 390, 688, 740, 1100]) {
    await pasted.evaluate((size) => Object.assign(document.body.style, { width: `${size}px` }).length, width);
    await frame.scrollIntoViewIfNeeded();
    const [content, room] = await frame
      .contentFrame()
      .locator('main')
      .evaluate(async (main, size) => {
        for (let frames = 0; innerWidth !== size || frames++ < 2; ) await new Promise(requestAnimationFrame);
        return [main.offsetHeight, innerHeight];
      }, width);
    expect(room, `at ${width} px`).toBeGreaterThanOrEqual(content);
    expect(room, `at ${width} px`).toBeLessThan(1.25 * content + 120);
  }
}

const VIEWS = {
  'the first lesson': 'view=learn&outlier=7.5',
  'the example': 'view=tensor&tensor=embeddings.position_embeddings.weight[:48]&schemes=int4+nf4',
  'a generator':
    'view=tensor&source=generator&distribution=laplace&rows=9&columns=40&seed=4&outliers=2&outlierKind=columns&outlierSize=20&shift=1',
  'pasted text': `view=tensor&source=text&text=${encodeURIComponent('tensor([[0.1, -2.7, 3], [4.5, 0.5, 6]])')}`,
};

for (const [name, link] of Object.entries(VIEWS)) {
  test(`both snippets for ${name} show the page's own figures`, async ({ page, paste }) => {
    await visit(page, link);
    const rmse = await cell(page, 'int4', 'rmse').textContent();
    await openDialog(page);
    const { pasted, elements } = await paste();
    for (const element of elements) {
      await expectDrawn(element);
      await expect(cellOf(element, 'int4', 'rmse')).toHaveText(rmse);
    }
    if (name === 'the example') await expectWholeFrame(pasted);
  });
}

test('snippets that are set up on a phone keep their settings, whole and readable on a dark page', async ({
  page,
  paste,
}) => {
  await page.setViewportSize({ width: 390, height: 600 });
  await visit(page, 'sort=rmse&descending=1');
  await openDialog(page);
  await expect(page.getByRole('dialog')).toContainText('Access-Control-Allow-Origin');
  // The height is known before the preview has been scrolled to.
  await expect(snippet(page, 'frame')).toContainText(/ height="1\d{3}"/);
  await page.getByRole('dialog').getByRole('slider').fill('8');
  await page.getByRole('dialog').getByRole('radio', { name: 'int3' }).check();
  const { pasted, elements } = await paste('background: #111; color: #eee');
  for (const element of elements) {
    await expectDrawn(element);
    await expect(element.getByRole('slider')).toHaveValue('8');
    await expect(element.getByRole('radio', { name: 'int3' })).toBeChecked();
    await expect(element.locator('tr[data-scheme]').first()).toHaveAttribute('data-scheme', 'int2');
  }
  await expect(elements[1].getByRole('heading')).toHaveCSS('color', 'rgb(232, 234, 240)');
  await expect(pasted.getByRole('link')).toBeHidden();
  await expectWholeFrame(pasted);

  await pasted.route('**/quant-scope.js', (route) => route.abort());
  await pasted.reload();
  await pasted.unrouteAll();
  await pasted.getByRole('link', { name: 'Two outliers can ruin INT4' }).click();
  await expect(pasted.getByRole('slider')).toHaveValue('8');
});

test('the dialog starts on the cure that the link points at, and follows its preview', async ({ page, paste }) => {
  await visit(page, 'lesson=rotation');
  await openDialog(page);
  const preview = page.getByRole('dialog').locator('quant-scope');
  await preview.getByRole('slider').fill('5');
  await expect(preview.locator('.finding')).toContainText('13.7%');
  const { pasted, elements } = await paste();
  for (const element of elements) {
    await expectDrawn(element);
    await expect(element.locator('.finding')).toContainText('13.7%');
  }
  await expectWholeFrame(pasted);
});

test('what is changed in the preview of a tensor goes into the snippets', async ({ page, site }) => {
  const data = Float32Array.from({ length: 72 }, (_, i) => Math.sin(i));
  const file = asSafetensors({ plain: { shape: [8, 9], data }, conv: { shape: [4, 2, 3, 3], data } });
  writeFileSync(join(site.folder, 'conv.safetensors'), file.buffer);
  await visit(page, 'view=tensor&source=url&url=conv.safetensors&tensor=plain');
  await openDialog(page);
  const preview = page.getByRole('dialog').locator('quant-scope');
  await preview.getByRole('combobox').selectOption('conv');
  await expect(preview.locator('.summary')).toContainText('4 × 18');
  await preview.getByRole('button', { name: 'RMSE' }).click();
  await preview.locator('[data-figure=sorted]').getByRole('checkbox').check();
  for (const part of ['tensor="conv"', 'matrix="1"', 'sort="rmse"', 'log="counts errors"']) {
    await expect(snippet(page, 'element')).toContainText(part);
  }
  await expect(snippet(page, 'frame')).toContainText('sort=rmse');
});

test("other origins may read the site's scripts and its example, and nothing else", async ({ request, site }) => {
  writeFileSync(join(site.folder, 'private.safetensors'), '');
  const allowed = async (path) => (await request.head(path)).headers()['access-control-allow-origin'];
  for (const path of ['quant-scope.js', 'example/minilm.safetensors']) expect(await allowed(path), path).toBe('*');
  for (const path of ['./', 'private.safetensors', 'private.safetensors?.js', 'gone.js']) {
    expect(await allowed(path), path).toBeUndefined();
  }
});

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
    .toMatch(/^<div .*>\s*<iframe src=".*\/some\/path\/embed\.html\?lesson=clipping&amp;setting=35/);
  await page.keyboard.press('Escape');
  await expect(dialog).toHaveCount(0);
  await expect(page.getByRole('button', { name: 'Embed' })).toBeFocused();
});

test('a view that the element lacks is embedded as the page itself', async ({ page, paste }) => {
  await visit(page, 'view=matmul');
  await openDialog(page);
  await expect(page.getByRole('dialog')).toContainText('The element has no such view');
  const { pasted, elements } = await paste();
  await expect(pasted.frameLocator('iframe').locator('[data-view=matmul]')).toBeVisible();
  await expectDrawn(elements[1]);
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
  const [, height] = / height="(\d+)"/.exec(await snippet(page, 'frame').textContent());
  expect(Number(height), 'measured on stand-in data').toBeGreaterThan(2000);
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
