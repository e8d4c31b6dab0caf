import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify, stripVTControlCharacters } from 'node:util';
import { load } from 'quantscope';
import { open } from '../../dist/lib/models/readers/open.js';
import { fromRoot, removeFolder, tempFolder } from '../support/folders.js';
import {
  asSafetensors,
  cell,
  chart,
  download,
  dropFile,
  expect,
  expectAccessible,
  expectTablesFit,
  openFiles,
  pixelsOf,
  settled,
  test,
  view,
  visit,
} from '../support/playwright/page.js';
import { noise } from '../support/random.js';

const EXAMPLE = fromRoot('web/app/example/minilm.safetensors');
const title = (page) => view(page).locator('.summary h2');
const rows = (page) => view(page).locator('tr[data-scheme] code');
const button = (page, name) => page.getByRole('button', { name, exact: true });

// With scale 1, int4 rounds these by 0, 0.25, 0.5 and 0.25, for an RMSE of √(0.375 / 4).
const VALUES = [7, -1.25, 2.5, 0.75];
const RMSE = '0.306186';
const small = (name = 'w') => asSafetensors({ [name]: { shape: [2, 2], data: Float32Array.from(VALUES) } });

test('the bundled example shows the library’s figures for each of its tensors', async ({ page }) => {
  expect(statSync(EXAMPLE).size).toBeLessThan(1e6);
  const [qs, model] = [await load(), await open(readFileSync(EXAMPLE))];
  await visit(page, 'view=tensor');
  await expect(page.getByText('all-MiniLM-L6-v2')).toBeVisible();
  await expect(view(page).locator('canvas')).toHaveCount(5);
  for (const { name } of model.tensors.toReversed()) {
    await page.getByLabel('Tensor (4)').selectOption(name);
    await expect(title(page)).toHaveText(name);
    const [report] = qs.compare(await model.read(name), 'int4:block=32');
    await expect(cell(page, 'int4:block=32', 'rmse')).toHaveText(report.rmse.toFixed(6));
    await expect(cell(page, 'int4:block=32', 'sqnrDb')).toHaveText(`${report.sqnrDb.toFixed(1)} dB`);
  }
});

test('a dropped file opens, in F32, F16 and BF16', async ({ page }) => {
  await visit(page);
  const file = asSafetensors({
    single: { shape: [4], data: Float32Array.from(VALUES) },
    half: { shape: [4], type: 'F16', data: Uint16Array.of(0x4700, 0xbd00, 0x4100, 0x3a00) },
    brain: { shape: [4], type: 'BF16', data: Uint16Array.of(0x40e0, 0xbfa0, 0x4020, 0x3f40) },
  });
  await dropFile(page, file);
  for (const name of ['brain', 'half', 'single']) {
    await page.getByLabel('Tensor (3)').selectOption(name);
    await expect(title(page)).toHaveText(name);
    await expect(cell(page, 'int4', 'rmse')).toHaveText(RMSE);
  }
  await page.getByLabel('Scheme string').fill('keep');
  await button(page, 'Add').click();
  await expect(cell(page, 'keep', 'bitsPerValue')).toHaveText('32.00');
  await page.getByLabel('Tensor (3)').selectOption('half');
  await expect(cell(page, 'keep', 'bitsPerValue')).toHaveText('16.00');
  await expect(page.locator('.code pre')).toContainText('await model.read("half")');
  expect(page.url()).toContain('source=local');
  expect(page.url()).not.toMatch(/half|safetensors/);
});

test('pasted numbers, a URL and the generator are sources', async ({ page, site }) => {
  await visit(page, 'view=tensor');
  await button(page, 'Paste').click();
  await page.getByLabel('Numbers, CSV or JSON').fill(VALUES.join(', '));
  await button(page, 'Use these numbers').click();
  await expect(cell(page, 'int4', 'rmse')).toHaveText(RMSE);

  await button(page, 'Generate').click();
  await page.getByLabel('Distribution').selectOption('Uniform');
  await page.getByLabel('Outliers are').selectOption('Single values');
  await page.getByRole('slider').fill('21');
  await expect(cell(page, 'int4', 'scale')).toHaveText('3');
  const before = await cell(page, 'int4', 'rmse').textContent();
  await page.getByLabel('Seed').fill('2');
  await page.keyboard.press('Enter');
  await expect(cell(page, 'int4', 'rmse')).not.toHaveText(before);
  await page.getByLabel('Rows', { exact: true }).fill('99999');
  await page.keyboard.press('Enter');
  await expect(page.locator('.summary')).toContainText('4096 × 256');

  writeFileSync(join(site.folder, 'hosted.safetensors'), small('hosted').buffer);
  await button(page, 'URL').click();
  await page.getByLabel('Address of a file').fill('hosted.safetensors');
  await button(page, 'Open').click();
  await expect(title(page)).toHaveText('hosted');
  await page.reload();
  await expect(cell(page, 'int4', 'rmse')).toHaveText(RMSE);
});

test('every format can be picked, and is measured', async ({ page }) => {
  const names = (await load()).formats().map(({ name }) => name);
  await visit(page, 'view=tensor&source=generator&rows=4&columns=256&schemes=');
  await expect(page.getByText('Add a scheme to see')).toBeVisible();
  await expect(page.getByLabel('Format').locator('option')).toHaveCount(names.length);
  const spelled = [];
  for (const name of names) {
    await page.getByLabel('Format').selectOption(name);
    spelled.push(await page.getByLabel('Scheme string').inputValue());
  }
  expect(spelled.map((scheme) => scheme.split(':')[0])).toEqual(names);
  await page.getByLabel('Scheme string').fill(spelled.join(' '));
  await button(page, 'Add').click();
  await expect(view(page).locator('[data-column="rmse"]')).toHaveCount(names.length);
  await expect(page.locator('.schemes')).not.toContainText(/NaN|undefined/);
  for (const name of ['fp32', 'bf16', 'fixed8', 'nvfp4', 'q4_k']) {
    await page.getByRole('radio', { name, exact: true }).check();
    await expect(page.locator('.inspector .title')).toHaveText(`Inside a block of ${name}`);
    await expect(page.locator('.inspector')).not.toContainText(/NaN|undefined/);
  }
});

test('the picker spells a scheme, refuses a wrong one, and removes one', async ({ page }) => {
  await visit(page, 'view=tensor&source=generator&schemes=int8');
  await page.getByLabel('Format').selectOption('uint3');
  await page.getByLabel('One scale for').selectOption('Blocks of 16');
  await page.getByText('More options').click();
  await page.getByLabel('Scale type').selectOption('f16');
  await expect(page.getByLabel('Scheme string')).toHaveValue('uint3:block=16,scale=f16');
  await button(page, 'Add').click();
  await expect(cell(page, 'uint3:block=16,scale=f16', 'bitsPerValue')).toHaveText('4.19');

  await page.getByLabel('Scheme string').fill('int4:blok=2');
  await button(page, 'Add').click();
  await expect(page.getByRole('alert')).toContainText(/blok.*Correct the scheme/s);
  await button(page, 'Remove int8').click();
  await expect(rows(page)).toHaveText(['uint3:block=16,scale=f16']);

  for (const set of await page.getByRole('group', { name: 'Or compare a set' }).getByRole('button').all()) {
    await set.click();
    await expect(rows(page)).toHaveText((await set.getAttribute('title')).split(' '));
    await expect(page.locator('.unfit')).toHaveCount(0);
  }
});

test('the table sorts, explains its columns and saves as CSV; charts save as PNG', async ({ page }) => {
  await visit(page, `view=tensor&source=text&text=${VALUES}&schemes=int4+%3Dcmd+int2+int8`);
  await button(page, 'RMSE').click();
  await expect(rows(page)).toHaveText(['int8', 'int4', 'int2', '=cmd']);
  await button(page, 'RMSE').click();
  await expect(rows(page)).toHaveText(['int2', 'int4', 'int8', '=cmd']);
  await page.getByText('What the columns mean').click();
  await expect(page.locator('.glossary dd:visible')).toHaveCount(11);

  const lines = String((await download(page, button(page, 'Save the table as CSV'))).bytes).split('\r\n');
  const record = Object.fromEntries(lines[0].split(',').map((name, i) => [name, lines[2].split(',')[i]]));
  expect(Number(record.rmse)).toBeCloseTo(Math.sqrt(0.375 / 4), 7);
  expect(lines[4]).toMatch(/^"'=cmd"/);

  const { name, bytes } = await download(page, button(page, 'Save “Errors, largest first” as PNG'));
  expect([name, String(bytes.subarray(1, 4))]).toEqual(['quantscope-sorted.png', 'PNG']);
  expect(bytes.length).toBeGreaterThan(5000);
});

test('the inspector follows a block from value to bits and back', async ({ page }) => {
  await visit(page, 'view=tensor&source=text&text=7,-1.25,2.5,0.75%0A14,1,-4,0&schemes=int4:block=4');
  const steps = page.locator('.inspector tbody tr');
  const expectStep = (index, cells) => expect(steps.nth(index).locator('td')).toHaveText(cells);
  await expectStep(1, ['1.000000', '0.500', '0', '0000', '0', '−1.000000']);
  await button(page, 'Previous block').click();
  await expectStep(1, ['−1.250000', '−1.250', '−1', '1111', '−1.000000', '0.250000']);
  await expect(chart(view(page), 'histogram')).toHaveAttribute('aria-label', /run from −7 to 7/);
  const csv = String((await download(page, button(page, 'Save the block as CSV'))).bytes);
  expect(csv).toContain('1,-1.25,1,-1.25,-1,1111,-1,0.25');

  const map = chart(view(page), 'heatmap');
  const { width, height } = await map.boundingBox();
  await map.click({ position: { x: 0.55 * width, y: 0.6 * height } });
  await expect(page.locator('.inspector .chosen td').first()).toHaveText('−4.000000');
  await expect(chart(view(page), 'histogram')).toHaveAttribute('aria-label', /run from −14 to 14/);
});

test('charts mark trade-offs, show widths, take a log axis and share each scheme’s colour', async ({ page }) => {
  await visit(page, 'view=tensor&source=generator&schemes=int8+int4+fp8_e5m2+adaptive:tol=0.5&logCounts=0');
  await expect(chart(view(page), 'tradeoff')).toHaveAttribute('aria-label', /are: int8, int4, adaptive:tol=0.5\.$/);
  const colour = await page.locator('tr[data-scheme="int8"] .swatch').evaluate((e) => getComputedStyle(e).color);
  for (const name of ['histogram', 'sorted', 'error', 'tradeoff']) {
    expect(await pixelsOf(chart(view(page), name), colour), name).toBeGreaterThan(0);
  }

  const bars = () => pixelsOf(chart(view(page), 'histogram'), 'rgb(170, 179, 197)');
  const linear = await bars();
  await page.locator('[data-figure="histogram"]').getByLabel('Log').check();
  await expect.poll(bars).toBeGreaterThan(2 * linear);

  await expect(button(page, 'Widths')).toHaveCount(0);
  await page.getByRole('radio', { name: 'adaptive' }).check();
  await button(page, 'Widths').click();
  await expect(chart(view(page), 'heatmap')).toHaveAttribute('aria-label', /Code widths .* The largest, [56],/);
});

test('a failure is put in words and keeps what was on screen', async ({ page }) => {
  await visit(page, 'view=tensor');
  await openFiles(page, small());
  await expect(cell(page, 'int4', 'rmse')).toHaveText(RMSE);
  await openFiles(page, { ...small(), buffer: small().buffer.subarray(0, -3) });
  await expect(page.getByRole('alert')).toContainText(/model\.safetensors.*truncated.*Check that the file/is);
  await expect(cell(page, 'int4', 'rmse')).toHaveText(RMSE);
  await button(page, 'Integers').click();
  await expect(cell(page, 'int2', 'scale')).toHaveText('7');

  await button(page, 'Paste').click();
  await page.getByLabel('Numbers, CSV or JSON').fill('1, 2\n3, four');
  await button(page, 'Use these numbers').click();
  await expect(page.getByRole('alert')).toContainText('four');
  await expect(page.getByLabel('Numbers, CSV or JSON')).toHaveValue('1, 2\n3, four');

  await button(page, 'URL').click();
  await page.getByLabel('Address of a file').fill('missing.safetensors');
  await button(page, 'Open').click();
  await expect(page.getByRole('alert')).toContainText('some/path/missing.safetensors');
  await expect(title(page)).toHaveText('w');
});

test('an address that failed can be tried again', async ({ page, site }) => {
  await visit(page, 'view=tensor&source=url&url=late.safetensors');
  await expect(page.getByRole('alert')).toContainText('late.safetensors');
  writeFileSync(join(site.folder, 'late.safetensors'), small().buffer);
  await button(page, 'Open').click();
  await expect(cell(page, 'int4', 'rmse')).toHaveText(RMSE);
  await expect(page.getByRole('alert')).toHaveCount(0);
});

test('odd tensors and odd names are shown for what they are', async ({ page }) => {
  const name = '<img src=x onerror=alert(1)>';
  await visit(page, 'view=tensor');
  const tensors = {
    [name]: { shape: [], data: Float32Array.of(3) },
    broken: { shape: [3], data: Float32Array.of(1, Number.NaN, 2) },
    empty: { shape: [0, 4], data: new Float32Array() },
    zeros: { shape: [2, 3, 4], data: new Float32Array(24) },
    huge: { shape: [2], data: Float32Array.of(3e38, -3e38) },
  };
  await openFiles(page, asSafetensors(tensors, `${name}.safetensors`));
  const pick = async (tensor) => {
    await page.getByLabel('Tensor (5)').selectOption(tensor);
    await expect(title(page)).toHaveText(tensor);
  };
  await pick('broken');
  await expect(page.getByRole('alert')).toContainText(/NaN.*Remove them/s);
  await pick('empty');
  await expect(page.getByText('holds no values')).toBeVisible();
  for (const tensor of ['zeros', 'huge', name]) {
    await pick(tensor);
    await expect(view(page).locator('canvas')).toHaveCount(5);
    await expect(view(page)).not.toContainText(/NaN|undefined|Infinity/);
  }
  await expect(page.locator('img')).toHaveCount(0);
});

test('slow work leaves the page alive, and never replaces a newer result', async ({ page }) => {
  await visit(page, `view=tensor&source=text&text=${VALUES}&schemes=int4+q4_k:fit=mse`);
  await page.evaluate(() => {
    location.hash = 'v=1&view=tensor&source=generator&rows=4096&columns=4096&schemes=int4+q4_k:fit=mse';
  });
  await expect(page.locator('.tensor')).toHaveAttribute('aria-busy', 'true');
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  await expect(page.locator('.tensor')).toHaveAttribute('aria-busy', 'true');
  await page.goBack();
  await settled(page);
  await expect(title(page)).toHaveText('Pasted values');
  await expect(cell(page, 'int4', 'rmse')).toHaveText(RMSE);
  expect(page.workers()).toHaveLength(1);
});

test('a heat-map cell opens its own largest error, in sight', async ({ page }) => {
  // Cells are 4 × 4. Whole numbers are exact in int4 with a scale of 1, so only these two values err.
  const data = new Float32Array(512 * 512).fill(1);
  Object.assign(data, { 0: 7, [258 * 512 + 259]: 2.25, [41 * 512 + 42]: 3.5 });
  await page.setViewportSize({ width: 390, height: 700 });
  await visit(page, 'view=tensor&source=text&text=1&schemes=int4');
  await openFiles(page, asSafetensors({ w: { shape: [512, 512], data } }));
  const map = chart(view(page), 'heatmap');
  await expect(map).toHaveAttribute('aria-label', /0\.5, is at row 41, column 42\./);
  await map.evaluate((canvas) => canvas.scrollIntoView({ block: 'end' }));
  // The middle of the pale ground, which is where row 258, column 259 is drawn.
  const middle = () =>
    map.evaluate((canvas) => {
      const { data: pixels } = canvas.getContext('2d').getImageData(0, 0, canvas.width - 60, canvas.height);
      const pale = [...Array(pixels.length / 4).keys()].filter(
        (i) => pixels[4 * i] === 0xfc && pixels[4 * i + 2] === 0xec,
      );
      const [first, last, width] = [pale[0], pale.at(-1), canvas.width - 60];
      return { x: ((first % width) + (last % width)) / 2 + 1, y: (first + last) / width / 2 + 1 };
    });
  await expect.poll(async () => (await middle()).x).toBeGreaterThan(100);
  const position = await middle();
  await map.hover({ position });
  await expect(map).toHaveAttribute('title', 'Row 258, column 259: 0.25');
  await expect(page.locator('.inspector .chosen')).not.toBeInViewport();
  await map.click({ position });
  await expect(page.locator('.inspector .chosen > *').first()).toHaveText('259');
  await expect(page.locator('.inspector .chosen .main')).toHaveText('−0.250000');
  await expect(page.locator('.inspector .chosen')).toBeInViewport();
});

test('a fallback is named everywhere, and each source’s code gives the table’s figures', async ({ page, context }) => {
  await context.grantPermissions(['clipboard-read', 'clipboard-write']);
  const folder = tempFolder();
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(fromRoot('.'), join(folder, 'node_modules', 'quantscope'), 'junction');
  const expectCodeToRun = async (heading) => {
    await expect(title(page)).toHaveText(heading);
    await settled(page);
    await page.evaluate(() => navigator.clipboard.writeText(''));
    await button(page, 'Copy code').click();
    const copied = () => page.evaluate(() => navigator.clipboard.readText());
    await expect.poll(copied).toContain('console.table');
    writeFileSync(join(folder, 'copied.mjs'), await copied());
    const { stdout } = await promisify(execFile)(process.execPath, ['copied.mjs'], { cwd: folder });
    const printed = stripVTControlCharacters(stdout)
      .split('\n')
      .filter((line) => line.includes("'"));
    const figures = printed.map((line) => Number(line.split('│')[5]).toFixed(6));
    expect(figures, heading).toHaveLength(2);
    await expect(view(page).locator('td[data-column="rmse"]')).toHaveText(figures);
  };

  await visit(page, 'view=tensor&schemes=q4_k+int4:block=32+int99');
  await expect(page.locator('.inspector .title')).toHaveText('Inside a block of q4_k → q5_0');
  for (const name of ['histogram', 'heatmap', 'sorted', 'error', 'tradeoff']) {
    await expect(page.locator(`[data-figure="${name}"]`)).toContainText('q4_k → q5_0');
  }
  await expectCodeToRun('encoder.layer.0.attention.output.dense.weight');
  await button(page, 'Generate').click();
  await expectCodeToRun('Generated values');
  await button(page, 'Paste').click();
  await page.getByLabel('Numbers, CSV or JSON').fill(`"a"\n${noise(96).join('\n')}`);
  await button(page, 'Use these numbers').click();
  await expectCodeToRun('Pasted values');
  const file = asSafetensors({ conv: { shape: [4, 32, 3, 3], data: noise(1152) } });
  writeFileSync(join(folder, file.name), file.buffer);
  await openFiles(page, file);
  await expectCodeToRun('conv');
  removeFolder(folder);
});

test('a tensor is found by name, its model stays, and exports name it', async ({ page }) => {
  const names = Array.from({ length: 300 }, (_, i) => `layers.${i >> 1}.${i % 2 ? 'MLP' : 'attn'}.weight`);
  const tensors = names.map((name) => [name, { shape: [2, 2], data: Float32Array.from(VALUES) }]);
  await visit(page, 'view=tensor&source=text&text=1&schemes=int4');
  await openFiles(page, asSafetensors(Object.fromEntries(tensors)));
  const search = page.getByRole('searchbox', { name: 'Search by name' });
  await search.fill('conv');
  await expect(page.getByText('No name matches')).toBeVisible();
  await search.fill('mlp 47.');
  await expect(page.locator('.matches button')).toHaveCount(2);
  await search.press('Enter');
  await expect(title(page)).toHaveText('layers.47.MLP.weight');
  await page.getByRole('button', { name: 'layers.147.MLP' }).click();
  await expect(title(page)).toHaveText('layers.147.MLP.weight');
  await expectAccessible(page);

  await button(page, 'Generate').click();
  await expect(title(page)).toHaveText('Generated values');
  await button(page, 'File').click();
  await expect(title(page)).toHaveText('layers.147.MLP.weight');

  for (const [label, ending] of [
    ['Save the table as CSV', 'schemes.csv'],
    ['Save the block as CSV', 'block.csv'],
    ['Save “Where int4 errs” as PNG', 'heatmap.png'],
  ]) {
    const { name, bytes } = await download(page, button(page, label));
    expect(name).toBe(`quantscope-layers.147.MLP.weight-${ending}`);
    if (ending.endsWith('csv')) expect(String(bytes)).toMatch(/,tensor\r\n.*,layers\.147\.MLP\.weight\r\n/);
  }
});

test('one click keeps pasted numbers that were skipped, and hashes are an error', async ({ page }) => {
  const paste = async (text) => {
    await page.getByLabel('Numbers, CSV or JSON').fill(text);
    await button(page, 'Use these numbers').click();
  };
  const shape = page.locator('.summary dd').first();
  await visit(page, 'view=tensor&source=text&text=1&schemes=int4');
  await paste('1 .5 .2\n2 .1 .3\n3 .7 .9');
  await expect(shape).toHaveText('3 × 2');
  await button(page, 'Keep every number').click();
  await expect(shape).toHaveText('3 × 3');
  await expect(button(page, 'Keep every number')).toHaveCount(0);
  await page.reload();
  await expect(shape).toHaveText('3 × 3');

  await paste('1\t2\n#####\t4\n5\t6');
  await expect(page.getByRole('alert')).toContainText('row 2, column 1: "#####" is not a number');
  await paste('size\n1,5\n2,5');
  await button(page, 'Read commas as decimal marks').click();
  await expect(shape).toHaveText('2');
});

test('at any width a scheme shows beside its RMSE, and every column can be reached', async ({ page }) => {
  const scheme = 'uint4:block=32,scale=f16,fit=mse';
  await page.setViewportSize({ width: 1280, height: 800 });
  await visit(page, `view=tensor&source=generator&rows=4&columns=96&schemes=${scheme}+q4_k+int99`);
  await expectTablesFit(view(page));
  await expect(cell(page, scheme, 'saving')).toBeVisible();
  await page.setViewportSize({ width: 390, height: 800 });
  await expectTablesFit(view(page));
  await expect(cell(page, scheme, 'saving')).toBeHidden();
  await expect(page.getByLabel('Scheme string')).toBeHidden();
  await button(page, 'Add a scheme…').click();
  await expect(page.getByLabel('Scheme string')).toBeVisible();
  await page.locator('.schemes').getByRole('button', { name: 'More columns' }).click();
  await cell(page, scheme, 'saving').evaluate((td) => td.scrollIntoView({ block: 'center', inline: 'end' }));
  const parts = [
    page.locator(`tr[data-scheme="${scheme}"] th`),
    cell(page, scheme, 'rmse'),
    cell(page, scheme, 'saving'),
  ];
  const [name, main, last] = await Promise.all(parts.map((part) => part.boundingBox()));
  const edges = [0, name.x, name.x + name.width, main.x + 1, main.x + main.width, last.x + last.width - 40, 390];
  expect(edges).toEqual(edges.toSorted((a, b) => a - b));
});
