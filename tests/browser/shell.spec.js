import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { binary as modelsBinary } from '../../dist/lib/core/wasm/models.js';
import {
  asSafetensors,
  cell,
  chart,
  expect,
  expectAccessible,
  expectTablesFit,
  firstViewFiles,
  openFiles,
  pixelsOf,
  settled,
  test,
  view,
  visit,
} from '../support/playwright/page.js';

const tab = (page, name) => page.getByRole('navigation').getByRole('link', { name });
const figures = (page) => view(page).locator('td, .finding, .summary').allTextContents();

test('the first view is at most 350 KB gzipped, with one copy of the wasm', async ({ page, site }) => {
  const files = await firstViewFiles(page, site);
  expect(files.filter(({ name }) => /^(tools|simd|relaxed)-(?!engine)/.test(name))).toHaveLength(1);
  expect(files.reduce((sum, { size }) => sum + size, 0)).toBeLessThanOrEqual(350_000);
});

test('the wasm for whole models loads with the first model, and not with the first view', async ({ page, site }) => {
  // Other chunks may share its name, so it is known by its bytes.
  const holdsIt = (name) => readFileSync(join(site.folder, name), 'utf8').includes(modelsBinary);
  const files = await firstViewFiles(page, site);
  expect(files.map(({ name }) => name).filter(holdsIt)).toEqual([]);
  const loaded = page.waitForRequest((request) => /\.js$/.test(request.url()) && holdsIt(basename(request.url())));
  await visit(page, 'view=model&source=example');
  await loaded;
});

test('no chunk imports the worker’s script, which WebKit would then run twice', ({ site }) => {
  const scripts = readdirSync(site.folder).filter((name) => name.endsWith('.js'));
  const [worker, ...others] = scripts.filter((name) => name.startsWith('worker-'));
  expect([typeof worker, others]).toEqual(['string', []]);
  const importsIt = new RegExp(`(from|import\\(?) ?["'\`]\\./${worker}`);
  expect(scripts.filter((name) => importsIt.test(readFileSync(join(site.folder, name), 'utf8')))).toEqual([]);
});

test('a link restores the view', async ({ page, context }) => {
  await context.grantPermissions(['clipboard-read', 'clipboard-write']);
  await visit(page, 'view=tensor');
  await page.getByRole('button', { name: 'Generate' }).click();
  await page.getByRole('slider').fill('20');
  await page.getByRole('button', { name: 'Grouping' }).click();
  await page.getByRole('radio', { name: 'int4:block=32' }).check();
  await page.getByRole('button', { name: 'SQNR' }).click();
  await page.getByRole('button', { name: 'Next block' }).click();
  await settled(page);
  const before = await figures(page);

  await page.getByRole('button', { name: 'Copy code' }).click();
  await expect
    .poll(() => page.evaluate(() => navigator.clipboard.readText()))
    .toContain('qs.quantize(x, "int4:block=32")');
  await page.getByRole('button', { name: 'Copy link' }).click();
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(page.url());
  await page.reload();
  await settled(page);
  expect(await figures(page)).toEqual(before);
  await expect(page.getByRole('alert')).toHaveCount(0);
});

test('Back undoes one step, a whole drag being one, and returns to an open file', async ({ page }) => {
  await visit(page);
  await page.getByRole('slider', { name: 'Outlier size' }).evaluate((slider) => {
    for (const value of [6, 7, 8]) {
      slider.value = value;
      slider.dispatchEvent(new Event('input'));
    }
  });
  await expect(page).toHaveURL(/outlier=8/);
  await openFiles(page, asSafetensors({ mine: { shape: [2], data: Float32Array.of(1, 2) } }));
  await expect(view(page).locator('.summary h2')).toHaveText('mine');
  await page.getByRole('button', { name: 'Generate' }).click();
  await expect(view(page).locator('.summary h2')).toHaveText('Generated values');
  await page.goBack();
  await expect(view(page).locator('.summary h2')).toHaveText('mine');
  await page.goBack();
  await expect(cell(page, 'int4', 'scale')).toHaveText('0.5714');
  await page.goBack();
  await expect(cell(page, 'int4', 'rmse')).toHaveText('0.114516');
  await page.goForward();
  await expect(cell(page, 'int4', 'scale')).toHaveText('0.5714');
});

test('a damaged link falls back with a notice', async ({ page }) => {
  await visit(page, 'outlier=1e9&tiles=129&view=nowhere');
  await expect(page.getByRole('alert')).toContainText('(view, outlier)');
  await expect(cell(page, 'int4', 'rmse')).toHaveText('0.114516');
  await expect(page.getByRole('slider', { name: 'Columns' })).toHaveValue('129');
  for (const [hash, notice] of [
    ['v=2&view=tensor', 'newer quantscope'],
    ['v=1&view=tensor&source=generator&rows=1.5&columns=%E0%A4&layer=constructor', '(rows, columns, layer)'],
    ['v=1&view=tensor&source=url', '(url)'],
    ['v=1&view=tensor&source=local&schemes=int4', 'local data'],
  ]) {
    await page.goto(`./#${hash}`);
    await expect(page.getByRole('alert')).toContainText(notice);
    await expect(cell(page, 'int4', 'rmse')).toBeVisible();
  }
});

test('charts follow the theme, from the system or the button', async ({ page }) => {
  await visit(page);
  const sorted = chart(view(page), 'sorted');
  const [light, dark] = ['rgb(213, 94, 0)', 'rgb(255, 138, 71)'];
  expect(await pixelsOf(sorted, light)).toBeGreaterThan(20);
  await page.emulateMedia({ colorScheme: 'dark' });
  await expect.poll(() => pixelsOf(sorted, dark)).toBeGreaterThan(20);
  await page.getByRole('button', { name: 'Use the light theme' }).click();
  await expect.poll(() => pixelsOf(sorted, dark)).toBe(0);
});

test.describe('in a Chinese browser, dark and 360 px wide', () => {
  test.use({ locale: 'zh-CN', colorScheme: 'dark', viewport: { width: 360, height: 740 } });

  test('each view is translated, fits, and passes axe', async ({ page }) => {
    test.slow();
    await visit(page);
    await expect(page.locator('html')).toHaveAttribute('lang', 'zh-Hans');
    for (const name of ['入门', '张量']) {
      await tab(page, name).click();
      await settled(page);
      for (const canvas of await view(page).locator('canvas').all()) {
        await expect(canvas).toHaveAttribute('aria-label', /\p{Script=Han}/u);
      }
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
      await expectTablesFit(view(page));
      await expectAccessible(page);
    }
    await page.getByRole('button', { name: 'English' }).click();
    await expect(page.getByText('What each scheme costs').last()).toBeVisible();
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
  });
});

test('the keyboard alone works both views, and they pass axe', async ({ page }) => {
  test.slow();
  const tabTo = async (target) => {
    for (let presses = 0; presses < 60; presses++) {
      await page.keyboard.press('Tab');
      if (await target.evaluate((element) => element === document.activeElement)) return;
    }
    throw new Error(`Tab never reaches ${target}`);
  };
  await visit(page);
  await expectAccessible(page);
  await tabTo(page.getByRole('slider', { name: 'Outlier size' }));
  await page.keyboard.press('End');
  await expect(cell(page, 'int4', 'scale')).toHaveText('0.7143');

  await visit(page);
  await tabTo(tab(page, 'Tensor'));
  await page.keyboard.press('Enter');
  await settled(page);
  await tabTo(page.getByLabel('Scheme string'));
  await page.keyboard.type('q8_0\n');
  await expect(page.getByRole('radio', { name: 'q8_0' })).toBeChecked();
  await tabTo(page.getByRole('radio', { name: 'q8_0' }));
  await page.keyboard.press('ArrowUp');
  await expect(page.locator('.inspector .title')).toContainText('nf4');
  await tabTo(page.getByRole('spinbutton', { name: 'Column' }));
  await page.keyboard.type('40\n');
  await expect(page.locator('.inspector .chosen th')).toHaveText('40');
  await expectAccessible(page);
});

test('without a worker the page computes on its own thread', async ({ page }) => {
  await page.route(/worker-.*\.js$/, (route) => route.abort());
  await visit(page);
  await expect(cell(page, 'int4', 'rmse')).toHaveText('0.114516');
  await tab(page, 'Tensor').click();
  await expect(cell(page, 'nf4', 'bitsPerValue')).toHaveText('4.50');
});

test('a tab that was opened offline loads once the connection is back', async ({ page, context }) => {
  await visit(page, 'view=tensor&source=generator&rows=2&columns=32&schemes=int8');
  await context.setOffline(true);
  await tab(page, 'Matmul').click();
  await expect(page.getByRole('alert')).toContainText('could not be loaded');
  await context.setOffline(false);
  await expect(cell(page, 'int8', 'sqnrDb')).toBeVisible();
  await expect(page.getByRole('alert')).toHaveCount(0);

  // Here the browser does not know that the connection is down, and it is the worker that misses some code.
  await tab(page, 'Tensor').click();
  await context.route(/\.js$/, (route) => route.abort());
  await page.getByRole('button', { name: 'Example' }).click();
  await expect(page.getByRole('alert')).toContainText('could not be loaded');
  await context.unrouteAll();
  await Promise.all([page.waitForEvent('load'), page.getByRole('button', { name: 'Reload the page' }).click()]);
  await page.getByRole('button', { name: 'Example' }).click();
  await expect(view(page).locator('.summary h2')).toContainText('encoder');
});

test('the language and the theme are kept for the next visit, and a link overrides them only for itself', async ({
  page,
}) => {
  const expectLook = async (lang, scheme) => {
    await expect(page.locator('html')).toHaveAttribute('lang', lang);
    await expect(page.locator('html')).toHaveCSS('color-scheme', scheme);
  };
  await visit(page, 'view=model');
  await page.getByRole('button', { name: 'Use the dark theme' }).click();
  await page.getByRole('button', { name: '中文' }).click();
  await visit(page, 'view=model&lang=en&theme=light');
  await expectLook('en', 'light');
  await visit(page, 'view=model');
  await expectLook('zh-Hans', 'dark');
  await page.getByRole('button', { name: '使用浅色主题' }).click();
  await visit(page, 'view=model');
  await expectLook('zh-Hans', 'light dark');
});
