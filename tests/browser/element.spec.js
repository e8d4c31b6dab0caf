// <quant-scope> from a script tag, in other people's pages.
import { test as base, expect } from '@playwright/test';
import { load } from 'quantscope';
import { fromRoot } from '../support/folders.js';
import { safetensorsFile } from '../support/models.js';
import { cellOf, expectDrawn, faultsOf } from '../support/playwright/element.js';
import { chart, expectAccessible, pixelsOf } from '../support/playwright/page.js';
import { host } from '../support/server.js';

const STRICT = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'";
const SCRIPT = '<script type="module" src="/lib/quant-scope.js"></script>';
const INT4 = { light: 'rgb(213, 94, 0)', dark: 'rgb(255, 138, 71)' };
const READERS = /\/(open|text|papaparse|npy|npz|gguf)[.-]/;
const FILE = safetensorsFile({
  a: { shape: [4, 4], data: Float32Array.from({ length: 16 }, (_, i) => i) },
  b: { shape: [3, 3], data: Float32Array.from({ length: 9 }, (_, i) => -i) },
});

const test = base.extend({
  page: async ({ page }, use) => {
    const faults = faultsOf(page);
    await page.addInitScript(() => {
      window.heard = { result: [], error: [] };
      addEventListener('quantscope-result', ({ detail }) => heard.result.push(detail));
      addEventListener('quantscope-error', ({ detail: { code, message } }) => heard.error.push({ code, message }));
    });
    await use(Object.assign(page, { faults }));
    expect(faults).toEqual([]);
  },
  serve: async ({ browserName: _ }, use) => {
    const servers = [];
    await use(
      async (headers) => servers[servers.push(await host({ '/lib/': fromRoot('dist/site') }, { headers })) - 1],
    );
    for (const server of servers) await server.close();
  },
  /** Opens a page with this body, under the strict policy unless other headers are given. */
  show: ({ page, serve }, use) =>
    use(async (body, { script = SCRIPT, headers = { 'Content-Security-Policy': STRICT } } = {}) => {
      const server = await serve(headers);
      const head = `<!doctype html><html lang="en"><title>Host</title>${script}`;
      server.files.set('/guide/index.html', `${head}<main><h1>Host</h1>${body}</main>`);
      server.files.set('/guide/two.safetensors', FILE);
      await page.goto(`${server.origin}/guide/`);
      return { server, element: page.locator('quant-scope').first() };
    }),
});

const heard = (page, kind) => page.evaluate((name) => window.heard[name], kind);
const last = (page, kind) => expect.poll(async () => (await heard(page, kind)).at(-1));
const assign = (element, properties) => element.evaluate((node, given) => void Object.assign(node, given), properties);
const figuresOf = (element) => element.locator('[data-figure]').evaluateAll((all) => all.map((f) => f.dataset.figure));

test("one tag draws the outlier lesson's data, under a strict policy", async ({ page, show }) => {
  const { element } = await show('<quant-scope schemes="int8 int4"></quant-scope>');
  await expectDrawn(element);
  await expect(cellOf(element, 'int4', 'rmse')).toHaveText('0.114516');
  await expectAccessible(page);

  await element.getByRole('slider').fill('0');
  await expect(cellOf(element, 'int4', 'rmse')).not.toHaveText('0.114516');
  await assign(element, { schemes: 'int4 nf4' });
  await expect(cellOf(element, 'nf4', 'rmse')).toBeVisible();
  await expect(element.getByRole('slider')).toHaveValue('0');
  await assign(element, { outlier: 2 });
  await expect(element.getByRole('slider')).toHaveValue('2');
});

test('every kind of data gives what the library gives', async ({ page, show }) => {
  const { element, server } = await show(
    '<quant-scope values="1, -2 0.3; 4 5e0 −6" schemes="int4:axis=0"></quant-scope>',
  );
  const rows = [
    [1, -2, 0.3],
    [4, 5, -6],
  ];
  const [{ rmse, bytes }] = (await load()).compare(rows, 'int4:axis=0');
  await last(page, 'result').toMatchObject({ shape: [2, 3], reports: [{ bytes, rmse: expect.closeTo(rmse, 9) }] });

  const cases = [
    [{ values: '[[1, 2], [3, 4]]' }, { shape: [2, 2], stats: { max: 4 } }],
    [{ values: [[7], [8], [9]] }, { shape: [3, 1], stats: { max: 9 } }],
    [{ values: [1, 2, 3, 4, 5, 6], shape: [3, 2] }, { shape: [3, 2] }],
    [
      { values: null, generator: 'relu', shape: '8x32', outliers: '0', shift: 3 },
      { shape: [8, 32], stats: { min: 3 } },
    ],
  ];
  for (const [properties, result] of cases) {
    await assign(element, properties);
    await last(page, 'result').toMatchObject(result);
  }
  await element.evaluate((node) => Object.assign(node, { shape: null, data: Int16Array.of(1, 2, 300) }).id);
  await last(page, 'result').toMatchObject({ shape: [3], stats: { max: 300 } });
  await element.evaluate((node) => Object.assign(node, { data: node.data.fill(-5) }).id);
  await last(page, 'result').toMatchObject({ stats: { max: -5 } });
  expect(server.sent.filter(({ path }) => READERS.test(path))).toEqual([]);

  await assign(element, { data: null, src: 'two.safetensors', tensor: 'b' });
  await last(page, 'result').toMatchObject({ tensor: 'b', stats: { min: -8 } });
  expect(server.sent.some(({ path }) => READERS.test(path))).toBe(true);
  await element.getByRole('combobox').selectOption('a');
  await last(page, 'result').toMatchObject({ tensor: 'a', stats: { max: 15 } });
  expect(await heard(page, 'error')).toEqual([]);
});

test('attributes choose the views, controls, lesson and language', async ({ page, show }) => {
  const { element } = await show(
    '<quant-scope generator="normal" views="heatmap error" controls="none"></quant-scope>',
  );
  await expectDrawn(element);
  expect(await figuresOf(element)).toEqual(['heatmap', 'error']);
  await expect(element.locator('input, button, select, table')).toHaveCount(0);

  const settings = { views: 'all', controls: 'all', chosen: 'int3', layer: 'magnitudes', log: 'errors', billions: 70 };
  await assign(element, { ...settings, inspect: 259 });
  await expect(element.getByRole('button', { name: /PNG/ })).toHaveCount(5);
  await expect(element.locator('tr.chosen[data-scheme]')).toHaveAttribute('data-scheme', 'int3');
  await expect(element.getByText('Where the large values are', { exact: true })).toBeVisible();
  await expect(element.locator('[data-figure=sorted]').getByRole('checkbox')).toBeChecked();
  await expect(element.getByText('140 GB in fp16')).toBeVisible();
  await expect(element.getByRole('spinbutton', { name: 'Row', exact: true })).toHaveValue('1');
  await expect(element.getByRole('spinbutton', { name: 'Column', exact: true })).toHaveValue('3');

  await assign(element, { lesson: 'outlier', controls: null, outlier: 3 });
  await expect(element.getByRole('heading', { name: 'Two outliers can ruin INT4' })).toBeVisible();
  await expect(element.getByRole('slider')).toHaveValue('3');
  await assign(element, { lesson: 'clipping', setting: '45' });
  await expect(element.getByRole('slider')).toHaveValue('45');
  await element.getByRole('slider').fill('100');
  await last(page, 'result').toMatchObject({ reports: [{}, { clipped: 0 }] });
  await page.evaluate(() => document.documentElement.setAttribute('lang', 'zh-CN'));
  await expect(element.getByRole('heading', { name: '截断还是舍入' })).toBeVisible();
  await assign(element, { lang: 'en' });
  await expect(element.getByRole('heading', { name: 'Clipping or rounding' })).toBeVisible();

  await assign(element, { lesson: 'feedback', setting: 95, controls: 'none' });
  await last(page, 'result').toMatchObject({ shape: [64, 64], stats: { count: 4096 }, reports: [] });
  expect(await figuresOf(element)).toEqual(['feedback', 'feedback-errors']);
  await expect(element.locator('input, button, h3')).toHaveCount(0);
});

test('properties that were set before the script ran count, and a second copy is harmless', async ({ page, show }) => {
  const { element } = await show('<quant-scope src="two.safetensors"></quant-scope>', { script: '' });
  await assign(element, { schemes: ['nf4', 'int3'], outlierKind: 'rows', src: undefined });
  await page.evaluate(() => Promise.all([import('/lib/quant-scope.js'), import('/lib/quant-scope.js?again')]).then());
  await last(page, 'result').toMatchObject({ tensor: 'a', reports: [{}, { scheme: 'int3' }] });
  await expect(element).toHaveAttribute('outlier-kind', 'rows');
  expect(await element.evaluate((node) => node.schemes)).toBe('nf4 int3');
});

test('a mistake is named in the box and in an event, and mending it draws', async ({ page, show }) => {
  const { element, server } = await show('<quant-scope></quant-scope>');
  await expectDrawn(element);
  server.files.set('/guide/page.bin', '<!doctype html><title>Not found</title>');
  const mistakes = [
    [{ src: '../gone.npy?x=1' }, 'NOT_FOUND', `${server.origin}/gone.npy?x=1`],
    [{ src: 'page.bin' }, 'INVALID_FILE', `${server.origin}/guide/page.bin`],
    [{ src: 'two.safetensors', tensor: 'c' }, 'NOT_FOUND', 'no tensor "c"'],
    [{ src: 'http://' }, 'INVALID_ARGUMENT', 'src is not a URL'],
    [{ values: '1 2; 3 <b>' }, 'INVALID_ARGUMENT', 'values[1][1] must be a finite number, but got "<b>"'],
    [{ values: '0,5 1,5' }, 'INVALID_ARGUMENT', 'decimal points'],
    [{ values: '1,,3' }, 'INVALID_ARGUMENT', 'one separator'],
    [{ values: '1 2; 3' }, 'INVALID_SHAPE', 'row 1 of values'],
    [{ values: '[[[1], [2]], [[3], [4]]]' }, 'INVALID_ARGUMENT', 'further axes in shape'],
    [{ values: '1 2 3', shape: '2x2' }, 'INVALID_SHAPE', 'holds 4 values'],
    [{ data: 'one' }, 'INVALID_ARGUMENT', 'data must be a tensor'],
    [{ generator: 'normal', shape: '9999x2' }, 'INVALID_ARGUMENT', 'from 1 to 4096'],
    [{ outlier: '0x2' }, 'INVALID_ARGUMENT', 'outlier must be a number from 0 to 10'],
    [{ views: 'table pie' }, 'INVALID_ARGUMENT', 'but got "pie"'],
    [{ lesson: 'constructor' }, 'INVALID_ARGUMENT', 'lesson must be one of outlier, '],
    [{ lesson: 'rotation', setting: 2.5 }, 'INVALID_ARGUMENT', 'setting must be a whole number from 0 to 6'],
    [{ sort: '-size' }, 'INVALID_ARGUMENT', 'sort must be one of bitsPerValue, '],
    [{ chosen: 'nf4' }, 'INVALID_ARGUMENT', 'chosen must be one of the schemes'],
  ];
  for (const [properties, code, words] of mistakes) {
    await assign(element, properties);
    await last(page, 'error').toEqual({ code, message: expect.stringContaining(words) });
    await expect(element.getByRole('alert')).toContainText(words);
    await expect(element.locator('canvas')).toHaveCount(0);
    await assign(element, Object.fromEntries(Object.keys(properties).map((name) => [name, null])));
  }
  await expectDrawn(element);

  await assign(element, { schemes: 'int4 int44', views: 'histogram' });
  await last(page, 'error').toMatchObject({ code: 'INVALID_SCHEME' });
  await expect(element.getByRole('alert')).toContainText('int44');
  await expect(element.locator('canvas')).toHaveCount(1);
});

test("it follows the page's color-scheme, its own theme and custom properties", async ({ page, show }) => {
  const { element } = await show('<quant-scope views="sorted"></quant-scope>');
  const expectLine = (colour) => expect.poll(() => pixelsOf(chart(element, 'sorted'), colour)).toBeGreaterThan(50);
  const style = (name, value) => page.evaluate((pair) => document.body.style.setProperty(...pair), [name, value]);
  // A page that knows no dark theme stays light, whatever the system prefers.
  await page.emulateMedia({ colorScheme: 'dark' });
  await expectLine(INT4.light);
  await style('color-scheme', 'light dark');
  await expectLine(INT4.dark);
  await page.emulateMedia({ colorScheme: 'light' });
  await expectLine(INT4.light);
  await assign(element, { theme: 'dark' });
  await expectLine(INT4.dark);
  await style('--qs-series-2', 'rgb(1, 200, 3)');
  await expectLine('rgb(1, 200, 3)');
});

test('on a page with no color-scheme, it goes by what is behind it', async ({ page, show }) => {
  const { element } = await show('<quant-scope lesson="tiles"></quant-scope>');
  const [dark, light] = ['rgb(27, 31, 39)', 'rgb(232, 234, 240)'];
  const pages = [
    ['background: #111; color: #eee', light],
    ['background: white; color: #222', dark],
    ['background: linear-gradient(#000, #223); color: oklch(95% 0 0)', light],
    ['', dark],
    ['background-color: #111; transition: background-color 50ms', light],
  ];
  for (const [style, text] of pages) {
    await page.evaluate((css) => Object.assign(document.body.style, { cssText: css }).length, style);
    await expect(element.getByRole('heading'), style).toHaveCSS('color', text);
  }
});

test('it starts when a hidden tab is shown, and fits its container', async ({ page, show }) => {
  const { element, server } = await show('<div id="tab" hidden><quant-scope views="sorted"></quant-scope></div>');
  await page.waitForLoadState('networkidle');
  expect(server.sent.filter(({ path }) => /figure|worker/.test(path))).toEqual([]);
  for (const width of [600, 280, 900]) {
    await page.locator('#tab').evaluate((tab, size) => {
      tab.hidden = false;
      tab.style.cssText = `display: flex; width: ${size}px`;
    }, width);
    await expectDrawn(element);
    const spare = async () => width - (await chart(element, 'sorted').boundingBox()).width;
    await expect.poll(async () => (await spare()) > 0 && (await spare()) < 40).toBe(true);
  }
});

test('20 elements share one engine, start when seen, and load at most 300 KB gzipped', async ({ page, show }) => {
  const tags = Array.from({ length: 20 }, (_, i) => `<quant-scope outlier="${i / 2}"></quant-scope>`);
  const { element, server } = await show(tags.join(''));
  await expectDrawn(element);
  await expect(page.locator('quant-scope').last().locator('canvas')).toHaveCount(0);
  for (const each of await page.locator('quant-scope').all()) await expectDrawn(each);
  expect(page.workers()).toHaveLength(1);
  expect(server.sent.filter(({ path }) => /\/(tools|simd|relaxed)-/.test(path))).toHaveLength(1);
  const size = server.sent.reduce((sum, { gzipped }) => sum + gzipped(), 0);
  console.log(`A page of 20 elements: ${size} bytes gzipped`);
  expect(size).toBeLessThanOrEqual(300_000);
});

test('an element with a cure loads the binary of the cures alone, within the same limit', async ({ show }) => {
  const { element, server } = await show('<quant-scope lesson="smoothing"></quant-scope>');
  await expectDrawn(element);
  const binaries = server.sent.flatMap(({ path }) => /\/(tools|simd|relaxed|cures)-/.exec(path)?.[1] ?? []);
  expect(binaries).toEqual(['cures']);
  const size = server.sent.reduce((sum, { gzipped }) => sum + gzipped(), 0);
  console.log(`A page with a cure: ${size} bytes gzipped`);
  expect(size).toBeLessThanOrEqual(300_000);
});

test('from another origin it draws; a move keeps it, and removal frees it', async ({ page, show, serve }) => {
  const cdn = await serve({ 'Access-Control-Allow-Origin': '*' });
  const script = `<script type="module" src="${cdn.origin}/lib/quant-scope.js"></script>`;
  const { element } = await show('<quant-scope src="two.safetensors"></quant-scope>', { script, headers: {} });
  await expectDrawn(element);
  // So the service is on this thread, where what it holds can be watched.
  expect(page.workers()).toEqual([]);

  await element.evaluate((node) => {
    node.data = Float32Array.of(1, 2, 3, 4, 5);
    window.watched = [new WeakRef(node.data), new WeakRef(node.shadowRoot.querySelector('canvas')), new WeakRef(node)];
  });
  await last(page, 'result').toMatchObject({ shape: [5] });
  await page.evaluate(() => document.body.prepend(document.querySelector('quant-scope')));
  await expectDrawn(element);
  expect(await page.evaluate(() => watched[1].deref().isConnected)).toBe(true);

  // Without locators from here on: Playwright holds on to what they find.
  const alive = async () => {
    await page.requestGC();
    return page.evaluate(() => watched.map((reference) => reference.deref() !== undefined));
  };
  await page.evaluate(async () => {
    const node = document.createElement('quant-scope');
    node.data = Float32Array.of(1, 2, 3);
    document.body.prepend(node);
    await new Promise((resolve) => node.addEventListener('quantscope-result', resolve));
    await new Promise(requestAnimationFrame);
    window.watched = [node.data, node.shadowRoot.querySelector('canvas'), node].map((part) => new WeakRef(part));
  });
  expect(await alive()).toEqual([true, true, true]);
  await page.evaluate(() => watched[2].deref().remove());
  await expect.poll(alive).toEqual([false, false, false]);

  await element.evaluate(async (node) => {
    node.remove();
    await new Promise(requestAnimationFrame);
    document.body.append(node);
  });
  await expectDrawn(element);
});

test('where it cannot run, it says why in its own box', async ({ page, show, serve }) => {
  const tag = '<quant-scope></quant-scope>';
  const expectBox = async ({ element }, code, words) => {
    await expect(element.getByRole('alert')).toContainText(words);
    await last(page, 'error').toMatchObject({ code });
  };
  const blocked = await show(tag, { headers: { 'Content-Security-Policy': "default-src 'self'" } });
  await expectBox(blocked, 'WASM_UNAVAILABLE', "Add 'wasm-unsafe-eval'");

  // From another origin, so that the engine loads on the thread that these lines change.
  const cdn = await serve({ 'Access-Control-Allow-Origin': '*' });
  const after = (line) => ({
    script: `<script>${line}</script><script type="module" src="${cdn.origin}/lib/quant-scope.js"></script>`,
    headers: {},
  });
  await expectBox(await show(tag, after('delete window.WebAssembly')), 'WASM_UNAVAILABLE', 'turned off or missing');
  await expectBox(await show(tag, after('WebAssembly.validate = () => false')), 'WASM_UNAVAILABLE', 'SIMD');

  await page.route('**/figure-*.js', (route) => route.abort());
  await expectBox(await show(tag), 'NETWORK', 'beside its script');
  expect(page.faults.splice(0).filter((fault) => !fault.includes('WebAssembly'))).toEqual([]);
});
