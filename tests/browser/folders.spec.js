// From a Hugging Face folder to a GGUF file, in the Model view.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { analyze, convert, open, plan, planSchemes, readImportance } from 'quantscope/models';
import { written } from '../support/model-io.js';
import { ggufFile } from '../support/models.js';
import {
  chooseFolder,
  dropPaths,
  llamaWeights,
  openAsDropped,
  POOLING,
  tinyLlama,
  writeFolder,
} from '../support/playwright/model-folder.js';
import {
  alert,
  button,
  chooseScheme,
  GGUF_SAMPLE,
  heading,
  importanceFor,
  listed,
  names,
  plannedBytes,
  unfold,
  withoutPicker,
} from '../support/playwright/model-view.js';
import {
  asFile,
  cell,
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

const QUERY = 'blk.0.attn_q.weight';
const save = (page) => download(page, button(page, /^Save GGUF/));
const chooseGguf = (page) => page.getByRole('group', { name: 'Output format' }).getByText('GGUF').click();
const folderOf = (name, files) => writeFolder(test.info().outputPath(name), files);

const converted = async (files) => convert(await openAsDropped(files), 'gguf');

async function saveAsQ8(page) {
  await chooseScheme(page, 'q8_0:fit=mse');
  return save(page);
}

async function planned(model, options, importance) {
  const analysis = await analyze(model, planSchemes('gguf'), { sample: GGUF_SAMPLE, importance });
  return written(model, await plan(model, analysis, { format: 'gguf', ...options }), { importance });
}

test.beforeEach(({ page }) => withoutPicker(page));

test('a chosen folder gives the library’s GGUF for a budget, a pin and an importance matrix', async ({ page }) => {
  const files = tinyLlama();
  await visit(page, 'view=model&format=gguf&budget=24000&pins=q8_0+blk.*.attn_k.weight');
  await expectAccessible(page);
  await chooseFolder(page, folderOf('Tiny2.5-0.1B', files));
  await expect(heading(page)).toHaveText('Tiny2.5-0.1B');
  await expect(listed(page, 'blk.0.attn_k.weight', 'notes')).toHaveText('pinned');
  const matrix = importanceFor(QUERY, 64);
  await page.getByLabel('Choose an importance matrix').setInputFiles(asFile('im.gguf', matrix));
  await expect(view(page).getByText('SQNR by importance')).toBeVisible();

  const file = await save(page);
  const options = { maxBytes: 24_000, pin: { 'blk.*.attn_k.weight': 'q8_0' } };
  const importance = await readImportance(new File([matrix], 'im.gguf'));
  expect(file.name).toBe('Tiny2.5-0.1B-plan.gguf');
  expect(file.bytes.length).toBe(await plannedBytes(page));
  expect(file.bytes.equals(await planned(await converted(files), options, importance))).toBe(true);
  await expect(view(page).locator('.saved code')).toHaveText(/^llama-completion -m Tiny2\.5-0\.1B-plan\.gguf /);
  expect(page.url()).not.toContain('Tiny');
  await expectAccessible(page);
  await page.setViewportSize({ width: 360, height: 740 });
  await page.getByRole('button', { name: '中文' }).click();
  await expect(view(page).getByText('边读取边转换')).toBeVisible();
  await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
});

test('a dropped folder brings its subfolders, however many files it has, but not its hidden ones', async ({ page }) => {
  const files = { ...tinyLlama(), ...POOLING };
  const many = (folder, length) => Object.fromEntries(Array.from({ length }, (_, i) => [`${folder}${i}.md`, '']));
  await visit(page, 'view=model&format=gguf');
  await dropPaths(page, folderOf('embedder', { ...files, ...many('note-', 250), ...many('.git/objects/', 10_001) }));
  const file = await saveAsQ8(page);
  expect(file.bytes.equals(await written(await converted(files), 'q8_0:fit=mse', { format: 'gguf' }))).toBe(true);
  await expect(view(page).locator('.saved code')).toHaveText(/^llama-embedding -m embedder-q8_0-fit-mse\.gguf /);

  await dropPaths(page, folderOf('empty', {}));
  await expect(page.getByRole('alert')).toContainText('holds no files');
  await dropPaths(page, test.info().outputPath('embedder/.git'));
  await expect(page.getByRole('alert')).toContainText('more than 10,000 files');
  await expect(heading(page)).toHaveText('embedder');
});

test('the output decides which tensors are shown, here and in the Tensor view', async ({ page, site }) => {
  writeFolder(join(site.folder, 'served'), tinyLlama());
  await visit(page, 'view=model&source=url&url=served/model.safetensors');
  await expect(button(page, /^Save safetensors/)).toBeEnabled();
  await unfold(page);
  await expect(listed(page, 'model.norm.weight', 'scheme')).toBeVisible();
  const figures = () => view(page).locator('tbody th, td, dd').allTextContents();
  const before = await figures();
  await chooseGguf(page);
  await expect(button(page, /^Save GGUF/)).toBeEnabled();
  await expect(view(page).locator('.steps')).not.toContainText('q_proj');
  await page.goBack();
  await expect(button(page, /^Save safetensors/)).toBeEnabled();
  await expect.poll(figures).toEqual(before);

  await page.goForward();
  await chooseScheme(page, 'q8_0:fit=mse');
  await page.getByLabel('Measure every value').check();
  await settled(page);
  await expect(listed(page, QUERY, 'scheme')).toHaveText('q8_0:fit=mse');
  const sqnr = await listed(page, QUERY, 'sqnrDb').textContent();
  await names(page).getByRole('button', { name: QUERY }).click();
  await expect(heading(page)).toHaveText(QUERY);
  await page.reload();
  await expect(cell(page, 'q8_0:fit=mse', 'sqnrDb')).toHaveText(sqnr);
  await expect(view(page).locator('pre')).toContainText('await convert(await open(');
  await page.getByRole('button', { name: 'Embed' }).click();
  await expect(page.getByRole('dialog')).toContainText(QUERY);
  await expect(page.getByRole('dialog')).not.toContainText('served/');
});

test('a packed weight is still called quantized once it is converted', async ({ page }) => {
  const name = 'model.layers.0.self_attn.q_proj.weight';
  const codes = { shape: [64, 64], type: 'F8_E4M3', data: Uint8Array.from({ length: 4096 }, (_, i) => i % 100) };
  const weights = llamaWeights({ [name]: codes, [`${name}_scale`]: { shape: [1], data: Float32Array.of(0.01) } });
  await visit(page, 'view=model&format=gguf');
  await chooseFolder(page, folderOf('fp8', { ...tinyLlama(), 'model.safetensors': weights }));
  await expect(alert(page)).toContainText('already quantized');
  await unfold(page);
  await names(page).getByRole('button', { name: QUERY }).click();
  await expect(view(page).getByText('already quantized (F8_E4M3)')).toBeVisible();
});

test('chosen files convert if the config and the tokenizer are among them', async ({ page }) => {
  const files = tinyLlama();
  const chosen = Object.entries(files).map(([name, contents]) => asFile(name, Buffer.from(contents)));
  await visit(page, 'view=model&format=gguf');
  await openFiles(page, chosen.slice(0, 2));
  await expect(alert(page)).toContainText("needs the model's tokenizer");
  await openFiles(page, chosen);
  await expect(button(page, /^Save GGUF/)).toBeEnabled();
  const file = await saveAsQ8(page);
  expect(file.bytes.equals(await written(await converted(files), 'q8_0:fit=mse', { format: 'gguf' }))).toBe(true);
  await expect(view(page).locator('.step').first()).not.toContainText('tokenizer.json');
});

test('a folder of links says to drop the links, which works', async ({ page }) => {
  const files = tinyLlama();
  const [blobs, snapshot] = [folderOf('blobs', files), folderOf('snapshot', {})];
  for (const name of Object.keys(files)) symlinkSync(join(blobs, name), join(snapshot, name));
  await visit(page, 'view=model&format=gguf');
  await dropPaths(page, snapshot);
  await expect(page.getByRole('alert')).toContainText('Drop the links themselves');
  await dropPaths(page, ...Object.keys(files).map((name) => join(snapshot, name)));
  const file = await saveAsQ8(page);
  expect(file.bytes.equals(await written(await converted(files), 'q8_0:fit=mse', { format: 'gguf' }))).toBe(true);
  await expect(page.getByRole('alert')).toHaveCount(0);
});

test('a refusal gives its reason as text, and a conversion its notices', async ({ page }) => {
  await visit(page, 'view=model&format=gguf');
  await chooseFolder(page, folderOf('novel', tinyLlama({ model_type: '<img src=x>', architectures: undefined })));
  await expect(alert(page)).toContainText(/<img src=x>.*convert_hf_to_gguf\.py/s);
  await expect(page.locator('img')).toHaveCount(0);
  await settled(page);
  await expect(button(page, 'GGUF')).toHaveCount(0);
  await expect(page.getByRole('radio', { name: 'Calibrated' })).toBeDisabled();
  await expect(button(page, 'Check')).toBeDisabled();
  await expectAccessible(page);
  await download(page, button(page, /^Save safetensors/));
  await expect(view(page).locator('.saved')).toContainText(/Saved novel-plan\.safetensors.*quantscope\/models/s);

  await unfold(page, 'another');
  await chooseFolder(
    page,
    folderOf('spaced', { ...tinyLlama(), 'tokenizer_config.json': '{"add_prefix_space":true}' }),
  );
  await expect(view(page).locator('.step').first()).toContainText('puts a space before a text');
});

test('a folder with several models lists them, and says how to open one', async ({ page }) => {
  const file = ggufFile({ w: [2, 32] });
  await visit(page, 'view=model');
  await chooseFolder(page, folderOf('two', { 'a-F16.gguf': file, 'a-Q4_0.gguf': file }));
  await expect(alert(page).locator('li')).toHaveText(['two/a-F16.gguf', 'two/a-Q4_0.gguf']);
  await expect(alert(page)).toContainText('by itself');
});

// A page of its own, since the usual one fails on a request to another site. The route answers every such request.
for (const address of ['owner/chatty', 'hf:owner/chatty', 'https://huggingface.co/owner/chatty']) {
  test(`${address} converts, and its second copy of the weights is not fetched`, async ({ context, site }) => {
    const files = { ...tinyLlama(), 'chat_template.jinja': '{{ messages }}', 'pytorch_model.bin': 'unread' };
    const fetched = [];
    const page = await context.newPage();
    await withoutPicker(page);
    await context.route('https://huggingface.co/**', (route) => {
      const url = route.request().url();
      const name = url.split('/resolve/main/')[1];
      fetched.push(name);
      const siblings = Object.keys(files).map((rfilename) => ({ rfilename }));
      const contents = url.includes('/api/') ? JSON.stringify({ siblings }) : files[name];
      const reply = contents ? replyWith(Buffer.from(contents), route.request().headers().range) : { status: 404 };
      const headers = { ...reply.headers, 'Access-Control-Allow-Origin': '*', 'Access-Control-Expose-Headers': '*' };
      return route.fulfill({ ...reply, headers });
    });
    await page.goto(`${site.url}#v=1&view=model`);
    await view(page).getByRole('textbox').fill(address);
    await page.keyboard.press('Enter');
    const saved = await open((await save(page)).bytes);
    expect(saved.metadata['tokenizer.chat_template']).toBe('{{ messages }}');
    await expect(view(page).locator('.saved code')).toHaveText('llama-cli -m chatty-Q4_K_M.gguf');
    expect(fetched).not.toContain('pytorch_model.bin');
  });
}
