// A mix stands for the size of llama-quantize's file.
import { statSync, writeFileSync } from 'node:fs';
import { analyze, plan, planMixes, planSchemes } from 'quantscope/models';
import { beforeAll, describe, expect, test } from 'vitest';
import { MIX_CASES, shapedModel } from '../support/mix-models.js';
import { llamaQuantize } from './llama-cpp.js';
import { scratchPath, withModel, written } from './support.js';
import { MODEL_NAMES, tinyModel } from './tiny-models.js';

const label = (path) => withModel(path, (model) => model.metadata['general.file_type']);

/** Writes a model before a group's tests, and gives its path and a way to plan it. */
function useModel(make, schemes) {
  const source = scratchPath('source.gguf');
  let analysis;
  beforeAll(async () => {
    writeFileSync(source, make());
    analysis = await withModel(source, (model) => analyze(model, schemes, { sample: 4, workers: 0 }));
  });
  return {
    source,
    planFor: (mix) => withModel(source, (model) => plan(model, analysis, { format: 'gguf', maxBytes: mix })),
  };
}

describe.each(MODEL_NAMES)('%s', (name) => {
  const { source, planFor } = useModel(() => tinyModel(name), planSchemes('gguf'));

  test.each(planMixes())('%s has its size and its label', async (mix) => {
    const [planned, theirs] = [await planFor(mix), await llamaQuantize(source, mix)];
    const ours = await written(source, planned);
    expect(planned.maxBytes).toBe(statSync(theirs).size);
    expect(statSync(ours).size).toBeLessThanOrEqual(planned.maxBytes);
    expect(statSync(ours).size).toBeGreaterThan(0.98 * planned.maxBytes);
    expect(await label(ours)).toBe(await label(theirs));
  });
});

describe.each(Object.keys(MIX_CASES))('%s', (name) => {
  const { source, planFor } = useModel(() => shapedModel(MIX_CASES[name]), 'q2_k fp16');

  test.each(planMixes())('%s is the size of its file', async (mix) => {
    expect((await planFor(mix)).maxBytes).toBe(statSync(await llamaQuantize(source, mix)).size);
  });
});
