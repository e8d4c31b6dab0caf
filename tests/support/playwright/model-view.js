// What the Model view's tests share.

import { entry } from '../gguf.js';
import { ggufFile } from '../models.js';
import { noise } from '../random.js';
import { replyWith } from '../server.js';
import { asFile, asSafetensors, expect, openFiles, settled, view, visit } from './page.js';

export const button = (page, name) => view(page).getByRole('button', { name, exact: typeof name === 'string' });
export const names = (page) => view(page).locator('.listing tbody th');
export const listed = (page, name, column) =>
  view(page).locator(`.listing tr:has([title="${name}"]) [data-column="${column}"]`);
export const alert = (page) => view(page).getByRole('alert');
export const heading = (page) => view(page).locator('.summary h2');
export const saveButton = (page) => view(page).locator('.finishing .primary');
export const plannedBytes = async (page) => Number(await view(page).locator('.plan data').getAttribute('value'));

/** Every sixteenth value of this tensor is large, which no block format takes well. */
export const SPIKY = 'blk.2.ffn_down.weight';

export function tinyGguf() {
  const tensors = { 'token_embd.weight': [64, 256], 'output_norm.weight': [256] };
  for (const layer of [0, 1, 2]) {
    for (const kind of ['attn_q', 'attn_v', 'ffn_down']) tensors[`blk.${layer}.${kind}.weight`] = [32, 256];
  }
  tensors[SPIKY] = { shape: [32, 256], data: noise(8192).map((x, i) => (i % 16 === 0 ? 12 * x : x)) };
  return asFile('tiny.gguf', ggufFile(tensors, [entry.string('general.architecture', 'llama')]));
}

/** A mixture of 100 experts in each of 100 layers. */
export function tenThousandTensors() {
  const name = (i) => `model.layers.${Math.floor(i / 100)}.experts.${i % 100}.weight`;
  const tensors = Object.fromEntries(Array.from({ length: 10_000 }, (_, i) => [name(i), [2, 32]]));
  return asSafetensors(tensors, 'many.safetensors');
}

/** Opens one of the parts that are folded away: `experts`, `compare`, `activations` or `another`. */
export async function unfold(page, part = 'experts') {
  const fold = view(page).locator(`[data-part="${part}"]`);
  if ((await fold.getAttribute('open')) === null) await fold.locator('> summary').click();
  return fold;
}

/** Chooses one scheme for the whole model. */
export async function chooseScheme(page, scheme) {
  await (await unfold(page)).getByRole('radio', { name: scheme, exact: true }).check();
  await settled(page);
}

/** What the page samples for GGUF output, as the command line does for a mix. */
export const GGUF_SAMPLE = { rows: 32 };

export const importanceFor = (name, columns) =>
  ggufFile(
    {
      [`${name}.in_sum2`]: { shape: [1, columns], data: noise(columns).map((x) => x ** 4) },
      [`${name}.counts`]: { shape: [1, 1], data: Float32Array.of(1) },
    },
    [entry.string('general.type', 'imatrix')],
  );

export async function openModel(page, file, parameters = '') {
  await visit(page, `view=model${parameters && `&${parameters}`}`);
  await openFiles(page, file);
  await expect(heading(page)).toHaveText(file.name);
  await settled(page);
}

export async function setBudget(page, megabytes) {
  await page.getByLabel('In MB').fill(String(megabytes));
  await page.keyboard.press('Enter');
  await settled(page);
}

/** As in Firefox and Safari. */
export const withoutPicker = (page) =>
  page.addInitScript(() => Object.defineProperty(window, 'showSaveFilePicker', { value: undefined }));

/** The picker needs a person, so here it picks a file of the site's private file system. */
export const withPicker = (page) =>
  page.addInitScript(() => {
    window.showSaveFilePicker = async ({ suggestedName }) => {
      window.picked = await (await navigator.storage.getDirectory()).getFileHandle(suggestedName, { create: true });
      return window.picked;
    };
  });

/** The names in the picker's folder. */
export const pickedNames = (page) =>
  page.evaluate(async () => Array.fromAsync((await navigator.storage.getDirectory()).keys()));

export const pickedBytes = async (page) =>
  Buffer.from(
    await page.evaluate(async () => [...new Uint8Array(await (await window.picked.getFile()).arrayBuffer())]),
  );

/**
 * Serves `large.gguf` in ranges: three tensors that are sampled, of which the last lies beyond byte 4,150,000.
 * `hold(fromByte)` keeps later ranges back until the function that it gives is called.
 */
export async function serveLarge(page) {
  const shape = [2048, 256];
  const file = ggufFile({ 'a.weight': shape, 'b.weight': shape, 'c.weight': shape });
  let held;
  await page.context().route('**/large.gguf', async (route) => {
    const { range } = route.request().headers();
    if (Number(/\d+/.exec(range)[0]) >= held?.fromByte) await held.released;
    await route.fulfill(replyWith(file, range));
  });
  function hold(fromByte) {
    let release;
    const released = new Promise((resolve) => {
      release = resolve;
    });
    held = { fromByte, released };
    return release;
  }
  return { link: 'view=model&source=url&url=large.gguf&schemes=q4_0+q8_0', hold };
}
