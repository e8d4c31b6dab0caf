// What `quantize --calibrate` takes in time and memory.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { bundledText } from '../../../dist/lib/run/text/bundled.js';
import { fromRoot, withScratch } from '../../support/folders.js';
import { spreadTokens, writeLarge } from '../run/large.js';
import { folderOf, SMOLLM2 } from '../run/models.js';
import { runOnce } from '../run/once.js';

const SIZES = { context: 512, windows: 8 };
const LAYERS_OF_7B = 32;

function commandSeconds(...args) {
  const started = performance.now();
  execFileSync(process.execPath, [fromRoot('dist/lib/cli/main.js'), ...args.map(String)], { stdio: ['ignore', 2, 2] });
  return (performance.now() - started) / 1000;
}

export async function* cost() {
  const source = await folderOf(SMOLLM2);
  const forward = runOnce('evaluate', [source], {
    text: await bundledText('calibration'),
    windows: 16,
    workers: 2,
  }).seconds;
  const [two, one] = await withScratch((folder) => {
    const runs = [2, 1].map((workers) => ({ workers, path: join(folder, `${workers}.gguf`) }));
    const seconds = runs.map(({ workers, path }) =>
      commandSeconds('quantize', source, '-s', 'Q4_K_M', '--calibrate', '--workers', workers, '-o', path),
    );
    assert.ok(readFileSync(runs[0].path).equals(readFileSync(runs[1].path)), 'The bytes depend on the workers');
    return seconds;
  });
  yield '| SmolLM2-135M-Instruct | Seconds | |\n|---|--:|---|';
  yield `| One forward pass, on two workers | ${forward.toFixed(1)} | |`;
  yield `| The whole command, on two workers | ${two.toFixed(0)} | ${(two / forward).toFixed(1)} forward passes |`;
  yield `| On one worker | ${one.toFixed(0)} | ${(one / two).toFixed(2)}× the time |`;
}

/** The vocabulary is small, so that the time is the layer's. */
export async function* large() {
  const vocabulary = 1024;
  const tokens = spreadTokens(SIZES.context * SIZES.windows, vocabulary);
  const { seconds, megabytes } = await withScratch((folder) => {
    const file = writeLarge(join(folder, 'large.gguf'), { layers: 1, vocabulary, random: true });
    return runOnce('quantize', [file], { ...SIZES, tokens, workers: 2 });
  });
  const hours = (LAYERS_OF_7B * seconds) / 3600;
  yield `One layer of a 7B model, on two workers: ${seconds.toFixed(0)} s and ${megabytes.toFixed(0)} MB at the peak.`;
  yield `${LAYERS_OF_7B} such layers would take ${hours.toFixed(1)} hours.`;
}
