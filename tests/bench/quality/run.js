// How near quantscope's files are to the original, beside llama-quantize's, all run in llama.cpp.
// Usage: npm run bench -- quality [MODEL...] [PART...]. It runs all the models and parts unless some are named.
import { main } from '../../../scripts/setup/process.mjs';
import { calibrated, MODELS } from './calibrated.js';
import { cost, large } from './cost.js';
import { PAIRS, uncalibrated } from './uncalibrated.js';

const CALIBRATED = ['sizes', 'texts', 'steps'];

await main(async () => {
  const [words, models] = [process.argv.slice(2), Object.keys(MODELS)];
  const parts = [...CALIBRATED, 'cost', 'large', ...PAIRS];
  const unknown = words.find((word) => !models.includes(word) && !parts.includes(word));
  if (unknown) throw new Error(`Unknown argument ${unknown}; choose from ${[...models, ...parts].join(', ')}`);
  const asked = (all) => (all.some((word) => words.includes(word)) ? all.filter((word) => words.includes(word)) : all);

  for (const [table, own] of [
    [calibrated, CALIBRATED],
    [cost, ['cost']],
    [large, ['large']],
    [uncalibrated, PAIRS],
  ]) {
    const wanted = asked(parts).filter((part) => own.includes(part));
    if (wanted.length === 0) continue;
    for await (const line of table(asked(models), wanted)) console.log(line);
    console.log();
  }
});
