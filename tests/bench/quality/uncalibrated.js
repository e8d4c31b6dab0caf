// Size and KL divergence from f16, for quantscope's uncalibrated files beside llama-quantize's, all run in llama.cpp.
import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { analyze, plan, planSchemes, readImportance } from 'quantscope/models';
import { save, typesIn, withModel, workers } from './files.js';
import * as llama from './llama.js';

const CALIBRATION = { text: llama.CALIBRATION, context: 512, chunks: 12 };
const EVALUATION = { text: llama.EVALUATION, context: 512, chunks: 16 };
export const PAIRS = ['plan', 'imatrix', 'q4_0'];
const SAMPLE = { share: 0.1 };

const measure = async (file, base) => ({
  bytes: statSync(file).size,
  types: await typesIn(file),
  ...(await llama.divergence(file, base)),
});

async function* pairs(model, source, file, wanted) {
  const base = await llama.baseline(source, EVALUATION);
  const imatrix = await llama.imatrix(source, CALIBRATION);
  const reference = (type, flags = []) =>
    llama.cachedJson(`${type}.json`, [base.logits, flags], async () => {
      await llama.quantize(source, file, type, flags);
      return measure(file, base);
    });

  async function planned(theirs, importance) {
    const analysis = await analyze(model, planSchemes('gguf'), { importance, sample: SAMPLE, workers });
    const chosen = await plan(model, analysis, { format: 'gguf', maxBytes: theirs.bytes });
    await save(model, chosen, file, { importance });
    const ours = await measure(file, base);
    assert.equal(ours.bytes, chosen.bytes);
    assert.ok(ours.bytes <= theirs.bytes);
    return { ours, theirs };
  }
  if (wanted.includes('plan')) yield { labels: ['Plan', 'Q4_K_M'], ...(await planned(await reference('Q4_K_M'))) };
  if (wanted.includes('imatrix')) {
    yield {
      labels: ['Plan, imatrix', 'Q4_K_M, imatrix'],
      ...(await planned(await reference('Q4_K_M', ['--imatrix', imatrix]), await readImportance(imatrix))),
    };
  }
  if (!wanted.includes('q4_0')) return;

  // llama-quantize's Q4_0 gives the output head a wider type, so each tensor is pinned to the type that it got there.
  const theirs = await reference('Q4_0');
  const pin = Object.entries(theirs.types)
    .filter(([, type]) => type.startsWith('Q'))
    .map(([name, type]) => [name, `${type.toLowerCase()}${type === 'Q4_0' ? ':fit=mse' : ''}`]);
  const analysis = await analyze(model, 'q4_0', { sample: SAMPLE, workers });
  await save(model, await plan(model, analysis, { format: 'gguf', maxBytes: theirs.bytes, pin }), file);
  const ours = await measure(file, base);
  assert.deepEqual(ours.types, theirs.types);
  yield { labels: ['`q4_0:fit=mse`', 'Q4_0'], ours, theirs };
}

const cells = ({ bytes, kl, error }) => [bytes.toLocaleString('en-US'), `${kl.toFixed(4)} ± ${error.toFixed(4)}`];

export async function* uncalibrated(models, wanted) {
  const tokens = EVALUATION.chunks * (EVALUATION.context / 2 - 1);
  yield `Mean KL divergence from f16 over ${tokens} tokens, ± its standard error.\n`;
  yield '| Model | Ours | Bytes | KL | Against | Bytes | KL | Ratio |\n|---|---|--:|--:|---|--:|--:|--:|';
  for (const name of models.filter((each) => each in llama.MODELS)) {
    const source = await llama.f16Model(name);
    const lines = [];
    await llama.withScratch((folder) =>
      withModel(source, async (model) => {
        for await (const { labels, ours, theirs } of pairs(model, source, join(folder, 'model.gguf'), wanted)) {
          const row = [labels[0], ...cells(ours), labels[1], ...cells(theirs), (ours.kl / theirs.kl).toFixed(2)];
          lines.push(`| ${llama.MODELS[name].split('/')[1]} | ${row.join(' | ')} |`);
        }
      }),
    );
    yield* lines;
  }
}
