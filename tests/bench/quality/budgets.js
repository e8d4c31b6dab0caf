// The KL divergence of plans with and without an importance matrix, at several budgets.
// Usage: node tests/bench/quality/budgets.js smollm2|gpt2 MEGABYTES...
import { join } from 'node:path';
import { analyze, plan, planSchemes, readImportance } from 'quantscope/models';
import { main } from '../../../scripts/setup/process.mjs';
import { save, withModel, workers } from './files.js';
import * as llama from './llama.js';

await main(async () => {
  const [name, ...words] = process.argv.slice(2);
  const budgets = words.map(Number);
  if (!(name in llama.MODELS) || budgets.length === 0 || !budgets.every((budget) => budget > 0)) {
    throw new Error(`Name a model, ${Object.keys(llama.MODELS).join(' or ')}, and then budgets in MB`);
  }
  const source = await llama.f16Model(name);
  const base = await llama.baseline(source, { text: llama.EVALUATION, context: 512, chunks: 3 });
  const matrix = await readImportance(
    await llama.imatrix(source, { text: llama.CALIBRATION, context: 512, chunks: 12 }),
  );
  console.log('| Matrix | MB | KL |\n|---|--:|--:|');
  await llama.withScratch((folder) =>
    withModel(source, async (model) => {
      const file = join(folder, 'model.gguf');
      for (const importance of [undefined, matrix]) {
        const analysis = await analyze(model, planSchemes('gguf'), { importance, sample: { share: 0.1 }, workers });
        for (const budget of budgets) {
          await save(model, await plan(model, analysis, { format: 'gguf', maxBytes: budget * 1e6 }), file, {
            importance,
          });
          const { kl, error } = await llama.divergence(file, base);
          console.log(`| ${importance ? 'With' : 'Without'} | ${budget} | ${kl.toFixed(4)} ± ${error.toFixed(4)} |`);
        }
      }
    }),
  );
});
