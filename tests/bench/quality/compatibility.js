// Checks against llama.cpp, on tiny models of four architectures, that it runs what quantscope writes, that both leave
// the same tensors alone, and that an exported plan gives the plan's types.
// Usage: npm run build && node tests/bench/quality/compatibility.js
import assert from 'node:assert/strict';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { analyze, exportPlan, plan, planSchemes, readImportance } from 'quantscope/models';
import { main } from '../../../scripts/setup/process.mjs';
import { save, typesIn, withModel, workers } from './files.js';
import { CALIBRATION, divergence, llama, quantize, reading, runPython, THREADS, withScratch } from './llama.js';

const PASSAGE = { text: CALIBRATION, context: 128, chunks: 2 };

/** Gives a function that measures a file's distance from the source: KL divergence, or 1 − cosine for BERT. */
async function distanceFrom(source, isEncoder) {
  if (!isEncoder) {
    const logits = `${source}.logits`;
    await llama('llama-perplexity', ['-m', source, ...reading(PASSAGE), '--kl-divergence-base', logits]);
    return async (file) => (await divergence(file, { ...PASSAGE, logits })).kl;
  }
  // llama-debug saves the embedding in a file, where llama-embedding only logs it.
  async function embed(file) {
    const flags = ['--embedding', '--save-logits', '--logits-output-dir', dirname(file), '-t', THREADS];
    await llama('llama-debug', ['-m', file, '-p', 'the quick brown fox', ...flags]);
    const lines = readFileSync(join(dirname(file), `llamacpp-${basename(file, '.gguf')}-embeddings.txt`), 'utf8');
    return Array.from(lines.matchAll(/: (\S+)/g), ([, value]) => Number(value));
  }
  const expected = await embed(source);
  return async (file) => (await embed(file)).reduce((rest, value, i) => rest - value * expected[i], 1);
}

async function importanceOf(source, form) {
  const path = `${source}.imatrix.${form}`;
  await llama('llama-imatrix', ['-m', source, ...reading(PASSAGE), '--no-ppl', '--output-format', form, '-o', path]);
  return { path, weights: await readImportance(path) };
}

async function* check(model, source, isEncoder) {
  const [ours, theirs, tensorTypes] = ['ours.gguf', 'theirs.gguf', 'types.txt'].map((end) => `${source}.${end}`);
  const distance = await distanceFrom(source, isEncoder);
  async function compare(label) {
    assert.deepEqual(await typesIn(ours), await typesIn(theirs), `${source}, ${label}: the types differ`);
    const [found, reference] = [await distance(ours), await distance(theirs)];
    assert.ok(found <= 1.5 * reference + 1e-5, `${source}, ${label}: ${found} against ${reference}`);
    return [label, new Set(Object.values(await typesIn(ours))).size, found.toFixed(5), reference.toFixed(5)];
  }

  for (const type of ['q6_k', 'q4_k']) {
    await save(model, type, ours);
    await quantize(source, theirs, 'Q8_0', ['--tensor-type', `.=${type}`]);
    yield compare(`\`${type}\``);
  }

  // llama-imatrix needs a model that predicts tokens.
  for (const form of isEncoder ? [undefined] : [undefined, 'gguf', 'dat']) {
    const imatrix = form && (await importanceOf(source, form));
    const analysis = await analyze(model, planSchemes('gguf'), { importance: imatrix?.weights, workers });
    const { range } = await plan(model, analysis, { format: 'gguf', maxBytes: Number.POSITIVE_INFINITY });
    for (const share of form ? [0.15] : [0, 0.15, 0.7]) {
      const maxBytes = Math.floor(range.min + share * (range.max - range.min));
      const chosen = await plan(model, analysis, { format: 'gguf', maxBytes });
      await save(model, chosen, ours, imatrix?.weights);
      assert.equal(statSync(ours).size, chosen.bytes);
      assert.ok(chosen.bytes <= maxBytes);
      const exported = exportPlan(chosen, { source, output: theirs, tensorTypes, imatrix: imatrix?.path });
      writeFileSync(tensorTypes, exported.tensorTypes);
      await llama(exported.argv[0], [...exported.argv.slice(1), THREADS]);
      yield compare(`plan for ${maxBytes} bytes${form ? `, .${form} imatrix` : ''}`);
    }
  }
}

await main(() =>
  withScratch(async (folder) => {
    await runPython('tiny.py', [folder]);
    console.log('| Model | Written as | Types | Distance from f16 | With llama-quantize |\n|---|---|--:|--:|--:|');
    for (const name of ['llama', 'moe', 'bert', 'mamba']) {
      const source = join(folder, `${name}.gguf`);
      await withModel(source, async (model) => {
        for await (const row of check(model, source, name === 'bert')) console.log(`| ${name} | ${row.join(' | ')} |`);
      });
    }
    console.log('\nllama.cpp ran every file, and every tensor has the type that llama-quantize gives it.');
  }),
);
