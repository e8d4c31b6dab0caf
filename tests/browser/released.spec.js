// The links, attributes, properties, events and custom properties of release 0.1.0. An addition passes these tests;
// if one fails, mend the product and not the test.
import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fromRoot } from '../support/folders.js';
import { expect, test, view, visit } from '../support/playwright/page.js';

const role = (scope, kind, name) => scope.getByRole(kind, { name, exact: true });
const value = (kind, name, text) => (scope) => expect(role(scope, kind, name)).toHaveValue(text);
const number = (name, text) => value('spinbutton', name, text);
const slider = (name, text) => value('slider', name, text);
const checked = (kind, name) => (scope) => expect(role(scope, kind, name)).toBeChecked();
const pressed = (name) => (scope) => expect(role(scope, 'button', name)).toHaveAttribute('aria-pressed', 'true');
const shows = (selector, text) => (scope) => expect(scope.locator(selector).first()).toContainText(text);
const option = (name) => (scope) => expect(scope.getByRole('option', { name, selected: true })).toHaveCount(1);
const log = (figure, on) => (scope) =>
  expect(scope.locator(`[data-figure=${figure}]`).getByRole('checkbox')).toBeChecked({ checked: on });
const rows =
  (...schemes) =>
  (scope) =>
    expect
      .poll(() => scope.locator('tr[data-scheme]').evaluateAll((all) => all.map((tr) => tr.dataset.scheme)))
      .toEqual(schemes);
const descending = (name) => shows('[aria-sort=descending]', name);

test.beforeAll(({ site }) => {
  copyFileSync(fromRoot('tests/data/v1/plans/source.gguf'), join(site.folder, 'released.gguf'));
  writeFileSync(
    join(site.folder, 'released.html'),
    '<!doctype html><script type="module" src="quant-scope.js"></script><body>',
  );
});

/** Each is the parts of one link, and what shows that a part has been restored. No value is a default. */
const LINKS = {
  learn: {
    'view=learn&outlier=7.5': slider('Outlier size', '7.5'),
    'chosen=int3': checked('radio', 'int3'),
    'billions=70': number('Model size (billions)', '70'),
    'sort=rmse&descending=1': descending('RMSE'),
    'symmetry=1': slider('Shift of the data', '1'),
    'granularity=2': pressed('Block'),
    'clipping=35': slider('Range covered', '35'),
    'grids=0': pressed('Flat'),
    'adaptive=-2': slider('Tolerance', '-2'),
    'calibration=9': slider('Values in the sample', '9'),
    'tiles=100': slider('Columns', '100'),
    'theme=dark': (scope) => expect(scope).toHaveCSS('color-scheme', 'dark'),
  },
  Chinese: { 'lang=zh': shows('[data-lesson=clipping]', '截断还是舍入') },
  generator: {
    'view=tensor&source=generator&distribution=laplace': option('Laplace'),
    'rows=9': number('Rows', '9'),
    'columns=40': number('Columns', '40'),
    'seed=4': number('Seed', '4'),
    'shift=1': number('Shift', '1'),
    'outliers=2': number('Outliers', '2'),
    'outlierKind=columns': option('Columns'),
    'outlierSize=20': slider('Outlier size', '20'),
    'schemes=int8+int2+adaptive:tol=0.1&sort=rmse&descending=1': rows('int2', 'int8', 'adaptive:tol=0.1'),
    'chosen=adaptive:tol=0.1': checked('radio', 'adaptive:tol=0.1'),
    'billions=70': number('Model size (billions)', '70'),
    'logCounts=0': log('histogram', false),
    'logErrors=1': log('sorted', true),
    'layer=widths': pressed('Widths'),
    'focus=43': number('Column', '3'),
  },
  text: { 'view=tensor&source=text&text=1+2+3': (scope) => expect(scope.locator('textarea')).toHaveValue('1 2 3') },
  example: { 'view=tensor&source=example&tensor=embeddings.position_embeddings.weight[:48]': option('position_emb') },
  url: { 'view=tensor&source=url&url=released.gguf&tensor=blk.0.ffn_down.weight': option('ffn_down') },
  plan: {
    'view=model&source=url&url=released.gguf': shows('.summary h2', 'released.gguf'),
    'format=safetensors': pressed('safetensors'),
    'schemes=q8_0+int4': rows('q8_0', 'int4'),
    'exact=1': checked('checkbox', 'Measure every value'),
    'budget=9000': (scope) => expect(scope.getByLabel('In MB')).toHaveValue('0.009'),
    'pins=fp16+*attn_v*%0Abf16+*attn_q*&query=attn&sort=name&descending=1': (scope) =>
      expect(scope.locator('.listing td[data-column=scheme]')).toHaveText(['fp16', 'bf16']),
  },
  model: { 'view=model&source=example&schemes=q8_0+int4&chosen=int4': checked('radio', 'int4') },
  matmul: {
    'view=matmul&source=generator&rows=16&columns=64&batch=3': slider('Rows (m)', '3'),
    'schemes=q5_0': shows('tr[data-scheme=q5_0]', 'q5_0'),
    'inputs=relu': option('After a ReLU'),
    'spikes=2': number('Outlier columns', '2'),
    'spikeSize=9': slider('Outlier size', '9'),
  },
};

for (const [name, parts] of Object.entries(LINKS)) {
  test(`a link restores every key: ${name}`, async ({ page }) => {
    await visit(page, Object.keys(parts).join('&'));
    for (const [part, check] of Object.entries(parts)) await test.step(part, () => check(view(page)));
    await expect(page.getByRole('alert').filter({ hasText: /\S/ })).toHaveCount(0);
  });
}

const each = (prefix, words) => words.split(' ').map((word) => prefix + word);
const DISTRIBUTIONS = 'normal uniform laplace student relu';

test('links take every choice, and say when their data was local', async ({ page }) => {
  const tensor = 'view=tensor&source=generator&rows=2&columns=32&';
  const links = [
    ...each(`${tensor}distribution=`, DISTRIBUTIONS),
    ...each(`${tensor}outlierKind=`, 'values rows columns'),
    ...each(`${tensor}layer=`, 'errors magnitudes widths'),
    ...each(
      `${tensor}sort=`,
      'bitsPerValue rmse sqnrDb maxError meanError clipped levels levelsUsed scale memory saving',
    ),
    ...each('view=matmul&source=generator&rows=2&columns=32&inputs=', DISTRIBUTIONS),
    ...each('view=model&lang=en&theme=light&format=gguf&sort=', 'name values dtype stored scheme bytes sqnrDb'),
  ];
  const notice = page.getByRole('alert').filter({ hasText: /\S/ });
  const follow = async (link) => {
    await page.evaluate(
      (hash) =>
        new Promise((done) => {
          addEventListener('hashchange', () => requestAnimationFrame(done), { once: true });
          location.hash = hash;
        }),
      `v=1&${link}`,
    );
  };
  await visit(page, 'view=model');
  for (const link of links) {
    await follow(link);
    expect(await notice.allTextContents(), link).toEqual([]);
  }
  for (const link of ['view=tensor&source=local', 'view=model&source=local', 'view=model&imatrix=local']) {
    await follow(link);
    expect((await notice.allTextContents()).join(), link).toContain('local data');
  }
});

const figures =
  (...names) =>
  (scope) =>
    expect
      .poll(() => scope.locator('[data-figure]').evaluateAll((all) => all.map((f) => f.dataset.figure)))
      .toEqual(names);
const result = (wanted) => (scope) =>
  expect.poll(() => scope.evaluate(() => window.heard['quantscope-result'])).toMatchObject(wanted);
const lesson = (name, setting, check) => ({ [`lesson=${name}&setting=${setting}`]: check });

/** As LINKS, for the element's attributes. */
const ELEMENTS = {
  values: { 'values=1+2+3+4+5+6&shape=3x2': result({ shape: [3, 2], stats: { max: 6 } }) },
  src: {
    'src=released.gguf&tensor=blk.0.ffn_down.weight': result({ tensor: 'blk.0.ffn_down.weight', shape: [8, 64] }),
    'controls=tensor+schemes+save+options+text+outlier': option('ffn_down'),
    'views=summary+table+histogram+heatmap+sorted+error+tradeoff+code+inspector': shows('pre', 'qs.quantize'),
  },
  generator: {
    // This figure depends on each of these attributes.
    'generator=laplace&shape=9x40&seed=4&shift=1&outliers=2&outlier-kind=columns&outlier=20': result({
      stats: { std: expect.closeTo(4.73419, 4) },
    }),
    'schemes=int8+nf4': rows('int8', 'nf4'),
    'chosen=nf4': checked('radio', 'nf4'),
    'views=all&controls=all': figures('histogram', 'heatmap', 'sorted', 'error', 'tradeoff'),
    'layer=magnitudes': shows('[data-figure=heatmap]', 'Where the large values are'),
    'log=counts+errors': (scope) => Promise.all([log('histogram', true)(scope), log('sorted', true)(scope)]),
    'inspect=43': number('Column', '3'),
    'billions=70': number('Model size (billions)', '70'),
    'theme=dark': (scope) => expect(scope.locator('table').first()).toHaveCSS('color-scheme', 'dark'),
  },
  Chinese: { 'lesson=clipping&lang=zh': shows('[data-lesson]', '截断还是舍入') },
  outlier: { 'lesson=outlier&outlier=3': slider('Outlier size', '3') },
  symmetry: lesson('symmetry', 1, slider('Shift of the data', '1')),
  granularity: lesson('granularity', 2, pressed('Block')),
  clipping: lesson('clipping', 35, slider('Range covered', '35')),
  grids: lesson('grids', 0, pressed('Flat')),
  adaptive: lesson('adaptive', -2, slider('Tolerance', '-2')),
  calibration: lesson('calibration', 9, slider('Values in the sample', '9')),
  tiles: lesson('tiles', 100, slider('Columns', '100')),
};

const listen = (page) =>
  page.addInitScript(() => {
    window.heard = {};
    for (const name of ['quantscope-result', 'quantscope-error']) {
      addEventListener(name, ({ detail }) => Object.assign(window.heard, { [name]: { ...detail } }));
    }
  });

// The frame only copies its parameters to attributes, so these hold both.
for (const [name, parts] of Object.entries(ELEMENTS)) {
  test(`the frame and the element take every attribute: ${name}`, async ({ page }) => {
    await listen(page);
    await page.goto(`embed.html${name === 'values' ? '#' : '?'}${Object.keys(parts).join('&')}`);
    const element = page.locator('quant-scope');
    for (const [part, check] of Object.entries(parts)) await test.step(part, () => check(element));
    expect(await page.evaluate(() => window.heard['quantscope-error'])).toBeUndefined();
  });
}

test('each property reflects its attribute, and both events leave a shadow root', async ({ page }) => {
  await listen(page);
  await page.goto('released.html');
  const names =
    `values shape src tensor generator seed shift outlier outliers outlier-kind schemes chosen views controls
    layer log inspect billions lesson setting lang theme`.split(/\s+/);
  const reflected = await page.evaluate(
    (attributes) =>
      attributes.filter((name) => {
        const [node, property] = [document.createElement('quant-scope'), name.replace('-k', 'K')];
        node[property] = 1;
        const written = node.getAttribute(name);
        node.setAttribute(name, '2');
        return written === '1' && node[property] === '2';
      }),
    names,
  );
  expect(reflected).toEqual(names);

  await page.evaluate(() => {
    const properties = { data: { data: Float32Array.of(1, 2), shape: [2, 1] }, schemes: ['int8', 'int99'] };
    const root = document.body.attachShadow({ mode: 'open' });
    root.append(Object.assign(document.createElement('quant-scope'), properties));
  });
  await expect
    .poll(() => page.evaluate(() => window.heard))
    .toMatchObject({
      'quantscope-result': { shape: [2, 1], stats: { max: 2 }, reports: [{ scheme: 'int8' }, {}] },
      'quantscope-error': { code: 'INVALID_SCHEME' },
    });
});

test('every custom property reaches what the element shows', async ({ page }) => {
  const colours = 'text muted surface inset tint line edge accent danger bars'.split(' ');
  const properties = {
    ...Object.fromEntries(
      [...colours, ...each('series-', '1 2 3 4 5 6 7 8')].map((name, i) => [name, `rgb(1, 2, ${100 + i})`]),
    ),
    font: 'FontProbe',
    mono: 'MonoProbe',
    radius: '3.25px',
    'chart-height': '333.5px',
  };
  await page.goto('embed.html?views=all&controls=all&schemes=int8+int4+int3+int2+int5+int6+int7+nf4+int99');
  const element = page.locator('quant-scope');
  const unused = (_, given) => {
    for (const [name, text] of given) document.body.style.setProperty(`--qs-${name}`, text);
    const styles = [...document.querySelector('quant-scope').shadowRoot.querySelectorAll('*')].map((node) => {
      const { color, background, border, borderBottom, fontFamily, borderRadius, minHeight } = getComputedStyle(node);
      return [color, background, border, borderBottom, fontFamily, borderRadius, minHeight].join();
    });
    return given.filter(([, text]) => !styles.some((style) => style.includes(text))).map(([name]) => name);
  };
  await expect.poll(() => element.evaluate(unused, Object.entries(properties))).toEqual([]);
});
