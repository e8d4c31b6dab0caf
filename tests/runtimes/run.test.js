// `evaluate` and `calibrate` against llama-perplexity and llama-imatrix, on the same text.
import { writeFileSync } from 'node:fs';
import { readImportance } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { fromRoot } from '../support/folders.js';
import { logged } from '../support/llama-log.js';
import { llama, llamaImatrix, llamaQuantize, logits } from './llama-cpp.js';
import { quantscope, relativeError, scratchPath, written } from './support.js';
import { tinyModel } from './tiny-models.js';

const TEXT = fromRoot('tests/data/quality/calibration.txt');

function saved(name) {
  const path = scratchPath(`${name}.gguf`);
  writeFileSync(path, tinyModel(name));
  return path;
}

async function calibrated(source) {
  const path = scratchPath('ours.gguf');
  // As much as `llamaImatrix` reads.
  await quantscope('calibrate', source, '--text', TEXT, '--context', 128, '--windows', 2, '-o', path);
  return path;
}

async function printedBy(args, pattern) {
  const found = await logged(pattern, async () => (await llama('llama-perplexity', args)).stdout);
  return found.slice(1).map(Number);
}

describe.each(['llama', 'tied'])('%s', (name) => {
  test("has llama-imatrix's importance, and llama-quantize takes our file", async () => {
    const source = saved(name);
    const paths = [await calibrated(source), await llamaImatrix(source, 'gguf')];
    const [ours, theirs] = await Promise.all(paths.map((path) => readImportance(path)));
    expect([...ours.keys()].filter((key) => !theirs.has(key))).toEqual([
      name === 'tied' ? 'token_embd.weight' : 'output.weight',
    ]);
    for (const [key, means] of theirs) expect(relativeError(ours.get(key), means), key).toBeLessThan(0.01);

    // This type cannot be made without an importance matrix.
    await expect(llamaQuantize(source, 'IQ2_XXS')).rejects.toThrow(/llama-quantize failed/);
    const quantized = await llamaQuantize(source, 'IQ2_XXS', ['--imatrix', paths[0]]);
    expect((await logits(quantized)).every(Number.isFinite)).toBe(true);
  });
});

test("the figures are llama-perplexity's", async () => {
  const source = saved('llama');
  // Decoded again, so that llama.cpp does not round the activations to 8 bits.
  const other = await written(await written(source, 'q4_0'), 'fp16');
  const base = ['-c', 128, '-b', 128, '-t', 1, '--kl-divergence-base', scratchPath('logits.bin')];
  await llama('llama-perplexity', ['-m', source, '-f', TEXT, '--chunks', 8, ...base]);
  const pattern =
    /Mean PPL\(Q\)\s+:\s+(\S+).*Mean PPL\(base\)\s+:\s+(\S+).*Mean\s+KLD:\s+(\S+)\s+±\s+(\S+).*99\.0%\s+KLD:\s+(\S+).*Same top p:\s+(\S+)\s/s;
  const theirs = await printedBy(['-m', other, ...base, '--kl-divergence'], pattern);

  const { stdout } = await quantscope('evaluate', source, other, '--text', TEXT, '--context', 128, '--json');
  const { perplexity, results } = JSON.parse(stdout);
  const [ours] = results;
  const figures = [ours.perplexity, perplexity, ours.kl, ours.klError, ours.kl99, 100 * ours.sameTop];
  const tolerances = [0.001, 0.001, 0.02, 0.02, 0.02, 0.01];
  for (const [i, figure] of figures.entries())
    expect(Math.abs(figure / theirs[i] - 1), `${figure}, not ${theirs[i]}`).toBeLessThan(tolerances[i]);
});

test('in llama.cpp, a calibrated model beats its uncalibrated twin on another text', async () => {
  const source = saved('llama');
  const base = ['-c', 128, '-b', 128, '-t', 1, '--kl-divergence-base', scratchPath('logits.bin')];
  const unseen = fromRoot('tests/data/quality/evaluation.txt');
  await llama('llama-perplexity', ['-m', source, '-f', unseen, '--chunks', 8, ...base]);
  async function measured(...flags) {
    const path = scratchPath('ours.gguf');
    const { stdout } = await quantscope('quantize', source, '-s', 'Q3_K_M', ...flags, '--json', '-o', path);
    const [kl] = await printedBy(['-m', path, ...base, '--kl-divergence'], /Mean\s+KLD:\s+(\S+)\s+±/);
    return { ...JSON.parse(stdout), kl };
  }
  const [plain, ours] = [
    await measured(),
    await measured('--calibrate', '--text', TEXT, '--context', 128, '--windows', 16),
  ];
  expect(ours.bytes).toBeLessThanOrEqual(plain.maxBytes);
  expect(ours.kl).toBeLessThan(0.5 * plain.kl);
  // A few dozen letters span few directions, so feedback removes more than the estimate allows for.
  expect(ours.predictedKl).toBeGreaterThan(ours.kl);
});
