// Runs every js block of the README and the docs as a module, in a project with model.safetensors and model.gguf.
// After the language, `continued` adds a block to the one before, and `browser` runs it in Chromium. One marked
// `runtimes` is run by tests/runtimes instead.
// A line that ends in `// prints: TEXT` must print that.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { writeFiles } from '../support/folders.js';
import { entry } from '../support/gguf.js';
import { HF_MODELS, hfFiles } from '../support/hf-models.js';
import { ggufFile } from '../support/models.js';
import { blocksOf, PAGES, RECIPES } from './samples.js';
import { EXAMPLE, expect, project, root, sh, test } from './support.js';

const LLAMA = {
  'token_embd.weight': [64, 256],
  'output_norm.weight': [256],
  'blk.0.attn_norm.weight': [256],
  ...Object.fromEntries(
    ['attn_q', 'attn_k', 'attn_v', 'attn_output', 'ffn_gate', 'ffn_up', 'ffn_down'].map((role) => [
      `blk.0.${role}.weight`,
      [256, 256],
    ]),
  ),
};

function samplesOf(page) {
  const samples = [];
  for (const block of blocksOf(page)) {
    if (!['js', 'javascript', 'mjs'].includes(block.language) || RECIPES.includes(block.heading)) continue;
    if (block.words.includes('runtimes')) continue;
    if (block.words.includes('continued')) samples.at(-1).code += block.code;
    else samples.push({ ...block });
  }
  return samples;
}

function projectFor(code) {
  const folder = project();
  cpSync(EXAMPLE, join(folder, 'model.safetensors'));
  const metadata = [entry.string('general.architecture', 'llama'), entry.u32('llama.block_count', 1)];
  writeFiles(folder, { 'sample.mjs': code, 'model.gguf': ggufFile(LLAMA, metadata) });
  if (code.includes('my-finetune')) writeFiles(join(folder, 'my-finetune'), hfFiles(HF_MODELS.llama));
  return folder;
}

const promisesOf = (code) => Array.from(code.matchAll(/\/\/ prints: (.+)$/gm), ([, text]) => text.trim());

function expectPrinted(printed, code) {
  for (const text of promisesOf(code)) expect(printed).toContain(text);
}

for (const page of PAGES) {
  for (const { line, code, words } of samplesOf(page)) {
    if (!words.includes('browser')) {
      test(`${page}:${line}`, async () => {
        expectPrinted(await sh(projectFor(code), process.execPath, ['sample.mjs']), code);
      });
      continue;
    }
    test(`${page}:${line}, in Chromium`, async ({ page: tab, serve }) => {
      const folder = projectFor(`${code}\nglobalThis.sampleEnded = true;`);
      writeFiles(folder, { 'index.html': '<!doctype html><script type="module" src="sample.mjs"></script><body>' });
      await sh(folder, join(root, 'node_modules/.bin/vite'), ['build', '--outDir', 'app', '--base', '/app/']);
      for (const name of ['model.safetensors', 'model.gguf']) cpSync(join(folder, name), join(folder, 'app', name));
      const printed = [];
      tab.on('console', (message) => printed.push(message.text()));
      await tab.goto(`${(await serve({ '/': folder })).origin}/app/`);
      await tab.waitForFunction(() => globalThis.sampleEnded);
      await expect(() => expectPrinted(printed.join('\n'), code)).toPass({ timeout: 30_000 });
    });
  }
}

test('there are samples to run', () => {
  expect(PAGES.flatMap(samplesOf).length).toBeGreaterThan(0);
});
