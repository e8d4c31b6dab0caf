// SmolLM2's speed: in Chromium beside wllama, and in Node beside llama-perplexity.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { chromium } from '@playwright/test';
import { chromiumPath, QUIET_FLAGS } from '../../../scripts/setup/browser.mjs';
import { npmModules } from '../../../scripts/setup/routes.mjs';
import { fromRoot, withScratch } from '../../support/folders.js';
import { host } from '../../support/server.js';
import { withModel } from '../quality/files.js';
import { llama, THREADS } from '../quality/llama.js';
import { f16File, prepared, quantizedFile, SMOLLM2 } from './models.js';
import { runOnce } from './once.js';
import { reading } from './references.js';

const WLLAMA = '3.8.1';
const SIZES = { context: 512, windows: 4 };
const WARM_UP_TOKENS = 32;
/** The contestants take turns, and each one's fastest run counts. */
const ROUNDS = 3;

const times = (ratio) => `${ratio.toFixed(2)}×`;

async function* inChromium(file) {
  const { windows, decode } = await withModel(file, (model) => prepared(model, SIZES));
  const [ids, warmUp] = [[...windows[0]], [...windows[1].subarray(0, WARM_UP_TOKENS)]];
  const wllama = join(await npmModules({ '@wllama/wllama': WLLAMA }), '@wllama/wllama');
  const browser = await chromium.launch({ executablePath: await chromiumPath(), args: QUIET_FLAGS });
  const site = await host({ '/': fromRoot(''), '/wllama/': wllama });
  try {
    site.files.set('/index.html', '<!doctype html><title>quantscope</title>').set('/model.gguf', readFileSync(file));
    const page = await browser.newPage();
    async function speedOf(name, input) {
      await page.goto(site.origin);
      const { tokens, seconds } = await page.evaluate(
        async ([runtime, given]) => (await import('/tests/bench/run/in-page.js'))[runtime](given),
        [name, input],
      );
      assert.equal(tokens, ids.length, `${name} ran ${tokens} tokens, not ${ids.length}`);
      return tokens / seconds;
    }
    let [ours, theirs] = [0, 0];
    for (let round = 0; round < ROUNDS; round++) {
      ours = Math.max(ours, await speedOf('quantscope', { ids, warmUp }));
      theirs = Math.max(theirs, await speedOf('wllama', { prompt: decode(ids), warmUp: decode(warmUp) }));
    }
    yield [
      `Tokens a second, Q4_K_M, ${ids.length} tokens, one thread in Chromium ${browser.version().split('.')[0]}`,
      ours.toFixed(1),
      `wllama ${WLLAMA}: ${theirs.toFixed(1)}`,
      `${times(ours / theirs)} the speed`,
    ];
  } finally {
    await browser.close();
    await site.close();
  }
}

/** One run saves the original's logits, and the other measures the candidate against them. */
const nativeSeconds = ([original, candidate]) =>
  withScratch(async (folder) => {
    const args = [...(await reading(SIZES)), '-t', THREADS, '--kl-divergence-base', join(folder, 'logits.bin')];
    const started = performance.now();
    await llama('llama-perplexity', ['-m', original, ...args]);
    await llama('llama-perplexity', ['-m', candidate, ...args, '--kl-divergence']);
    return (performance.now() - started) / 1000;
  });

export async function* speed() {
  const files = [await f16File(SMOLLM2), await quantizedFile(SMOLLM2, 'Q4_K_M')];
  yield* inChromium(files[1]);

  const ours = {};
  let theirs = Infinity;
  for (let round = 0; round < ROUNDS; round++) {
    for (const workers of new Set([1, 2, THREADS]))
      ours[workers] = Math.min(ours[workers] ?? Infinity, runOnce('evaluate', files, { ...SIZES, workers }).seconds);
    theirs = Math.min(theirs, await nativeSeconds(files));
  }
  yield [
    `Seconds for f16 and Q4_K_M, ${SIZES.windows} windows of ${SIZES.context}, threads: ${THREADS}`,
    ours[THREADS].toFixed(1),
    `\`llama-perplexity\`, twice: ${theirs.toFixed(1)}`,
    `${times(theirs / ours[THREADS])} the speed`,
  ];
  yield [
    'The same on two workers',
    ours[2].toFixed(1),
    `One worker: ${ours[1].toFixed(1)}`,
    `${times(ours[1] / ours[2])} the speed`,
  ];
}
