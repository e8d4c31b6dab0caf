// Builds each recipe of docs/embedding.md from the very blocks that the page prints.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { docusaurus, mkdocs, vitepress } from '../../../scripts/setup/consumers.mjs';
import { writeFiles } from '../../support/folders.js';
import { recipeOf } from '../samples.js';
import { EXAMPLE, expect, expectExample, project, sh, test } from '../support.js';

/** Every recipe's sub-path. */
const BASE = '/manual/';
const HOME = '# Home\n\n[See the figure](./figure.md)\n';

async function follow(name, folder, origin) {
  for (const { file, code, language } of recipeOf(name)) {
    if (file) writeFiles(folder, { [file]: code.replace('https://example.org', origin) });
    else if (language === 'sh') await sh(folder, 'sh', ['-ec', code]);
  }
}

const surfaceOf = (element) =>
  element
    .locator('.card')
    .first()
    .evaluate((card) => getComputedStyle(card).backgroundColor);

/** The figure must draw after a link is followed in place, after Back and Forward, and when its page is loaded. */
async function expectSite(page, origin, turnDark) {
  const element = page.locator('quant-scope');
  const strangers = [];
  page.on('request', (request) => {
    if (request.url().startsWith('http') && !request.url().startsWith(origin)) strangers.push(request.url());
  });
  const complaints = [];
  page.on('console', (message) => /hydrat/i.test(message.text()) && complaints.push(message.text()));

  await page.goto(origin + BASE, { waitUntil: 'networkidle' });
  await page.evaluate(() => {
    window.sameDocument = true;
  });
  await page.getByRole('link', { name: 'See the figure' }).click();
  await expectExample(element);
  await page.goBack();
  await expect(element).toHaveCount(0);
  await page.goForward();
  await expectExample(element);
  expect(await page.evaluate(() => window.sameDocument)).toBe(true);

  await page.reload();
  await expectExample(element);
  expect(await surfaceOf(element)).toBe('rgb(255, 255, 255)');
  await turnDark();
  await expect.poll(() => surfaceOf(element)).toBe('rgb(24, 27, 35)');
  expect({ strangers, complaints }).toEqual({ strangers: [], complaints: [] });
}

test('Docusaurus', async ({ page, serve }) => {
  const tools = await docusaurus();
  const folder = project(tools);
  const { origin } = await serve({ [BASE]: join(folder, 'build') });
  await follow('Docusaurus', folder, origin);
  writeFiles(folder, { 'docs/index.md': HOME.replace('figure.md', 'figure.mdx') });
  cpSync(EXAMPLE, join(folder, 'static/weights.safetensors'));
  await sh(folder, join(tools, '.bin/docusaurus'), ['build'], {
    NO_UPDATE_NOTIFIER: '1',
    DOCUSAURUS_NO_PERSISTENT_CACHE: 'true',
  });
  await expectSite(page, origin, () => page.getByRole('button', { name: /dark and light/ }).click());
});

test('VitePress', async ({ page, serve }) => {
  const tools = await vitepress();
  const folder = project(tools);
  const { origin } = await serve({ [BASE]: join(folder, 'docs/.vitepress/dist') });
  await follow('VitePress', folder, origin);
  writeFiles(folder, { 'docs/index.md': HOME });
  cpSync(EXAMPLE, join(folder, 'docs/public/weights.safetensors'));
  await sh(folder, join(tools, '.bin/vitepress'), ['build', 'docs']);
  await expectSite(page, origin, () => page.getByRole('switch').first().click());
});

test('MkDocs', async ({ page, serve }) => {
  const folder = project();
  const { origin } = await serve({ [BASE]: join(folder, 'site') });
  writeFiles(folder, { 'docs/index.md': HOME });
  await follow('MkDocs', folder, origin);
  cpSync(EXAMPLE, join(folder, 'docs/weights.safetensors'));
  await sh(folder, await mkdocs(), ['build', '--strict']);
  await expectSite(page, origin, () => page.getByTitle('Dark').click());
});
