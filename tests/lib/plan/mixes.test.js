// llama.cpp's mixes as budgets. tests/runtimes/mixes.test.js checks every rule against llama-quantize itself.
import { load } from 'quantscope';
import { analyze, assign, open, plan, planMixes, planSchemes, writtenBytes } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { entry } from '../../support/gguf.js';
import { shapedModel } from '../../support/mix-models.js';
import { rewritten, written } from '../../support/model-io.js';
import { ggufFile, mixedModel } from '../../support/models.js';
import { expectFailure } from '../../support/vitest/matchers.js';

const qs = await load();
const model = await open(shapedModel({}));
const analysis = await analyze(model, planSchemes('gguf'));
const planFor = (maxBytes, options) => plan(model, analysis, { format: 'gguf', maxBytes, ...options });
const labelOf = async (planned) => (await rewritten(model, planned)).metadata['general.file_type'];

test("the budgets are the sizes of llama-quantize b9222's files", async () => {
  const plans = await Promise.all(planMixes().map((mix) => planFor(mix.toLowerCase())));
  expect(plans.map(({ mix, maxBytes }) => [mix, maxBytes])).toEqual([
    ['Q3_K_S', 161056],
    ['Q3_K_M', 196928],
    ['Q3_K_L', 228256],
    ['Q4_K_S', 206496],
    ['Q4_K_M', 224320],
    ['Q5_K_S', 245056],
    ['Q5_K_M', 255392],
  ]);
  for (const { mix, ...rest } of plans) expect(rest).toEqual(await planFor(rest.maxBytes));
});

test('the file has the label of the mix only while it has its size', async () => {
  const planned = JSON.parse(JSON.stringify(await planFor('Q4_K_M')));
  expect(await labelOf(planned)).toBe(15);
  expect(await labelOf({ ...planned, tensors: (await assign(model, 'q8_0')).tensors })).toBe(7);
  const small = await planFor('Q4_K_M', { pin: { '*': 'q2_k' } });
  expect(small.notices).toEqual([expect.stringMatching(/only 5\d% of the size of Q4_K_M/)]);
  expect(await labelOf(small)).toBe(10);
});

test('a mix is refused where it has no meaning', async () => {
  await expectFailure(planFor('Q4_K_M', { format: 'safetensors' }), 'INVALID_ARGUMENT', /size of a GGUF file/);
  await expectFailure(planFor('IQ2_XS'), 'INVALID_ARGUMENT', /one of Q3_K_S, .* but got "IQ2_XS"/);
  for (const kind of [entry.string('general.type', 'adapter'), entry.string('general.architecture', 'clip')]) {
    const other = await open(ggufFile({ 'a.weight': [2, 256] }, [kind]));
    const planning = plan(other, await analyze(other, 'q4_k'), { format: 'gguf', maxBytes: 'Q4_K_M' });
    await expectFailure(planning, 'UNSUPPORTED', /whole language model/);
  }
});

describe("llama.cpp's names, given as schemes", () => {
  const x = { data: new Float32Array(256).fill(1), shape: [1, 256] };

  test.each([
    ['Q4_K_M', /plan\(\) with maxBytes: 'Q4_K_M'.*main format is q4_k/],
    ['q3_k_l:fit=mse', /Q3_K_L is a mix/],
    ['IQ2_XS', /does not write llama\.cpp's IQ2_XS.*Q4_K_M/],
    ['Q2_K_S', /does not write/],
    ['F16', /called fp16/],
  ])('%s gets advice', async (name, advice) => {
    const uses = [
      () => qs.quantize(x, name),
      () => qs.quantize(x, { format: name }),
      () => qs.compare(x, `int8 ${name}`),
      () => analyze(model, name),
      () => assign(model, name),
      () => written(model, name, { format: 'gguf' }),
      () => planFor(1e6, { pin: { 'output.weight': name } }),
    ];
    for (const use of uses) await expectFailure(Promise.resolve().then(use), 'INVALID_SCHEME', advice);
  });

  test.each(['Q4_K', 'q3_k', 'Q4_0', 'IQ4_XS', 'iq4_nl', 'mxfp4'])('%s is still a scheme', (name) => {
    expect(qs.quantize(x, name).scheme).toBe(name.toLowerCase());
  });
});

test('writtenBytes is the length of what write gives', async () => {
  const importance = { 'output.weight': new Float32Array(256).fill(1) };
  const other = await open(mixedModel());
  for (const [source, what, options] of [
    [model, 'q4_k', { format: 'gguf' }],
    [model, 'q4_0', { format: 'gguf', importance }],
    [model, await planFor('Q4_K_M'), { importance }],
    [other, 'int4:block=32', { format: 'safetensors' }],
    [other, 'adaptive:tol=0.01', { format: 'safetensors' }],
  ]) {
    expect(await writtenBytes(source, what, options)).toBe((await written(source, what, options)).length);
  }
});
