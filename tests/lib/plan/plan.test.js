import { analyze, exportPlan, open, parseAnalysis, plan, planSchemes } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { entry } from '../../support/gguf.js';
import { byName, written } from '../../support/model-io.js';
import { ggufFile, safetensorsFile } from '../../support/models.js';
import { noise } from '../../support/random.js';
import { failure, saying } from '../../support/vitest/matchers.js';

const LLAMA = {
  'token_embd.weight': [9, 256],
  'blk.0.attn_norm.weight': [256],
  'blk.0.attn_q.weight': [7, 256],
  'blk.0.attn_v.weight': [3, 256],
  'blk.0.ffn_down.weight': [5, 96],
  'blk.0.ffn_up.weight': [4, 33],
};
const ARCHITECTURE = [entry.string('general.architecture', 'llama')];
const ALL = Number.POSITIVE_INFINITY;

async function prepared(file, format = 'gguf', schemes = planSchemes(format), options = {}) {
  const model = await open(file);
  const analysis = await analyze(model, schemes, options);
  const planFor = (maxBytes, pin) => plan(model, analysis, { format, maxBytes, pin });
  return { model, analysis, planFor, range: (await planFor(ALL)).range };
}

const fp8 = { shape: [64, 64], type: 'F8_E4M3', data: Uint8Array.from({ length: 4096 }, (_, i) => (i * 37) % 120) };

describe.each([
  ['gguf', 'GGUF', ggufFile(LLAMA)],
  ['gguf', 'GGUF aligned to 512', ggufFile(LLAMA, [], 512)],
  ['safetensors', 'safetensors', safetensorsFile(LLAMA)],
  ['safetensors', 'GGUF', ggufFile(LLAMA)],
  ['safetensors', 'scaled FP8', safetensorsFile({ 'a.weight': fp8, 'a.weight_scale': [64, 1], 'b.weight': [9, 256] })],
])('a %s plan from %s', (format, _, file) => {
  test('gives the size of the written file, within every budget', async () => {
    const { model, planFor, range } = await prepared(file, format);
    const errors = [];
    for (let step = 0; step <= 24; step++) {
      const maxBytes = Math.round(range.min + (range.max - range.min) * (step / 24) ** 2);
      const chosen = await planFor(maxBytes);
      expect((await written(model, chosen)).length).toBe(chosen.bytes);
      expect(chosen.bytes).toBeLessThanOrEqual(maxBytes);
      errors.push(chosen.error);
    }
    expect(errors).toEqual(errors.toSorted((a, b) => b - a));
    expect(new Set(errors).size).toBeGreaterThan(8);
    expect(errors.at(-1)).toBe(0);
  });

  test('refuses one byte less than the minimum, and states it', async () => {
    const { planFor, range } = await prepared(file, format);
    await expect(planFor(range.min - 1)).rejects.toMatchObject(
      failure('BUDGET_TOO_SMALL', saying(`the minimum is ${range.min} bytes`)),
    );
  });
});

test('a plan has the least error of every assignment that fits', async () => {
  const schemes = ['q2_k', 'q4_k', 'q6_k'];
  const { planFor } = await prepared(ggufFile(LLAMA), 'gguf', schemes);
  let assignments = [[]];
  for (const part of ['token_embd', 'attn_q', 'attn_v', 'ffn_down', 'ffn_up']) {
    assignments = assignments.flatMap((pins) => [...schemes, 'keep'].map((scheme) => [...pins, [`*${part}*`, scheme]]));
  }
  const every = await Promise.all(assignments.map((pins) => planFor(ALL, pins)));
  const sizes = [...new Set(every.map(({ bytes }) => bytes))].sort((a, b) => a - b);
  for (const maxBytes of sizes.slice(1).flatMap((bytes) => [bytes - 1, bytes])) {
    const least = Math.min(...every.filter(({ bytes }) => bytes <= maxBytes).map(({ error }) => error));
    expect((await planFor(maxBytes)).error).toBeCloseTo(least, 14);
  }
});

describe('the objective', () => {
  /** Of two tensors with the same values, the one that gets the only upgrade that fits. */
  async function favoured(names, { others = {}, entries = [], shape = [4, 256], data = noise(1024), ...options } = {}) {
    const file = ggufFile({ ...Object.fromEntries(names.map((name) => [name, { shape, data }])), ...others }, entries);
    const { planFor } = await prepared(file, 'gguf', 'q4_0 q8_0', options);
    const { bytes } = await planFor(ALL, [['*', 'q4_0']]);
    const { tensors } = await planFor(bytes + 512);
    return tensors.filter(({ scheme }) => scheme === 'q8_0').map(({ name }) => name);
  }
  const lastLayer = { 'blk.9.attn_norm.weight': [8] };

  test.each([
    ['blk.4.attn_v.weight', 'blk.4.attn_q.weight'],
    ['model.layers.4.self_attn.v_proj.weight', 'model.layers.4.mlp.down_proj.weight'],
    ['blk.0.ffn_up.weight', 'blk.4.ffn_up.weight'],
    ['blk.9.ffn_up.weight', 'blk.4.ffn_up.weight'],
    ['token_embd.weight', 'blk.4.ffn_down.weight'],
    ['output.weight', 'token_embd.weight'],
    ['language_model.lm_head.weight', 'language_model.model.embed_tokens.weight'],
    ['encoder.layer.4.intermediate.dense.weight', 'embeddings.word_embeddings.weight'],
  ])('puts %s before %s', async (first, second) => {
    expect(await favoured([first, second], { others: lastLayer })).toEqual([first]);
    expect(await favoured([second, first], { others: lastLayer })).toEqual([first]);
  });

  test("an encoder's embedding is not a head, whatever says that it is an encoder", async () => {
    const names = ['token_embd.weight', 'blk.4.ffn_up.weight'];
    const named = (name, ...more) => ({
      others: lastLayer,
      entries: [entry.string('general.architecture', name), ...more],
    });
    expect(await favoured(names, named('qwen3'))).toEqual([names[0]]);
    expect(await favoured(names, named('bert'))).toEqual([names[1]]);
    expect(await favoured(names, named('qwen3', entry.u32('qwen3.pooling_type', 3)))).toEqual([names[1]]);
  });

  test("under a prefix, the head's norm is the language model's, and each stack has its own last layer", async () => {
    const gains = { shape: [256], data: noise(256).map((value, i) => (i < 2 ? 15 : 1 + value / 10)) };
    const names = ['language_model.model.embed_tokens.weight', 'language_model.model.layers.4.self_attn.v_proj.weight'];
    const others = { 'language_model.model.layers.9.input_layernorm.weight': [8] };
    expect(await favoured(names, { others: { ...others, 'vision.norm.weight': gains } })).toEqual([names[1]]);
    expect(await favoured(names, { others: { ...others, 'language_model.model.norm.weight': gains } })).toEqual([
      names[0],
    ]);
    const lasts = ['vision.layers.4.up_proj.weight', 'model.layers.3.up_proj.weight'];
    expect(await favoured(lasts, { others: { 'vision.layers.9.norm.weight': [8] } })).toEqual([lasts[1]]);
  });

  test('guards the head when a few of the final gains stand out', async () => {
    const names = ['output.weight', 'blk.4.attn_v.weight'];
    const withGain = (peak) => {
      const data = noise(256).map((value, i) => (i < 2 ? peak : 1 + value / 10));
      return { others: { ...lastLayer, 'output_norm.weight': { shape: [256], data } } };
    };
    expect(await favoured(names, withGain(1))).toEqual([names[1]]);
    expect(await favoured(names, withGain(15))).toEqual([names[0]]);
  });

  test('discounts experts by the share that a token uses', async () => {
    const names = ['blk.4.ffn_down_exps.weight', 'blk.4.attn_q.weight'];
    const using = (used) => ({
      shape: [4, 1, 256],
      entries: [
        entry.string('general.architecture', 'llama'),
        entry.u32('llama.expert_count', 4),
        entry.u32('llama.expert_used_count', used),
      ],
    });
    expect(await favoured(names, using(4))).toEqual([names[0]]);
    expect(await favoured(names, using(1))).toEqual([names[1]]);
  });

  test('counts the error of the columns that matter', async () => {
    const data = noise(1024).map((value, i) => (i % 256 < 128 ? value : value / 100));
    const [loud, quiet] = [0, 1].map((half) => Array.from({ length: 256 }, (_, i) => Number(i >> 7 === half)));
    const names = ['a.weight', 'b.weight'];
    expect(await favoured(names, { data, importance: { 'a.weight': loud, 'b.weight': quiet } })).toEqual(['a.weight']);
    expect(await favoured(names, { data, importance: { 'a.weight': quiet, 'b.weight': loud } })).toEqual(['b.weight']);
  });
});

describe('pins', () => {
  test.each(['gguf', 'safetensors'])('in %s, the first match wins, and any scheme will do', async (format) => {
    const { model, planFor } = await prepared(ggufFile(LLAMA), format, 'q4_k q8_0');
    const chosen = await planFor(ALL, { '*.attn_v.*': 'Q5_K', '*attn_q.weight': 'keep', 'blk.*.*': 'q6_k' });
    expect(chosen.tensors.map(({ scheme, reason }) => `${scheme} ${reason}`)).toEqual([
      ...['keep chosen', 'keep kept', 'keep pinned'],
      ...['q5_k pinned', 'q8_0 pinned', 'fp16 pinned'],
    ]);
    expect((await written(model, chosen)).length).toBe(chosen.bytes);
  });

  test('raise the minimum, and never move a kept tensor', async () => {
    const { planFor, range } = await prepared(ggufFile(LLAMA));
    await expect(planFor(range.min, { 'token*': 'q8_0' })).rejects.toThrow(/minimum is \d+ bytes.*these pins/);
    const chosen = await planFor(range.min, { '*norm*': 'q8_0' });
    expect(chosen.notices).toEqual([saying('"*norm*" changes nothing')]);
  });

  test.each([
    [{ attn_v: 'q8_0' }, 'NOT_FOUND', '"attn_v" matches no tensor'],
    [{ 'blk.0.attn_v.weight*weight': 'q8_0' }, 'NOT_FOUND', 'matches no tensor'],
    [{ '*attn_v*': 'int4' }, 'INVALID_SCHEME', 'GGUF cannot store int4'],
    [{ '*attn_v*': 'q9' }, 'INVALID_SCHEME', 'blk.0.attn_v.weight'],
    [{ '*norm*': 'q9' }, 'INVALID_SCHEME', 'q9'],
    ['*=q8_0', 'INVALID_ARGUMENT', 'pin must be'],
  ])('%j is refused', async (pin, code, message) => {
    const { planFor } = await prepared(ggufFile(LLAMA), 'gguf', 'q8_0');
    await expect(planFor(ALL, pin)).rejects.toMatchObject(failure(code, saying(message)));
  });
});

test('a saved analysis and a saved plan give the same file, and a sampled analysis the exact size', async () => {
  const file = ggufFile({ ...LLAMA, 'output.weight': [200, 256] });
  const { model, analysis, planFor, range } = await prepared(file, 'gguf', undefined, { sample: { rows: 2 } });
  const maxBytes = 2 * range.min;
  const again = await plan(await open(file), parseAnalysis(JSON.stringify(analysis)), { format: 'gguf', maxBytes });
  expect(again).toEqual(await planFor(maxBytes));
  expect(JSON.parse(JSON.stringify(again))).toEqual(again);
  expect((await written(model, JSON.parse(JSON.stringify(again)))).length).toBe(again.bytes);
});

test('a tensor with NaN is copied with a notice, and one of zeros takes the smallest scheme', async () => {
  const broken = { shape: [2, 256], data: noise(512).fill(Number.NaN, 7, 8) };
  const zeros = { shape: [2, 256], data: new Float32Array(512) };
  const { model, planFor } = await prepared(ggufFile({ 'a.weight': broken, 'b.weight': zeros }), 'gguf', 'q4_0 q8_0');
  const chosen = await planFor(ALL);
  expect(byName(chosen.tensors, 'scheme')).toEqual({ 'a.weight': 'keep', 'b.weight': 'q4_0' });
  expect(chosen.notices).toEqual([saying('"a.weight"')]);
  expect((await written(model, chosen)).length).toBe(chosen.bytes);
  await expect(planFor(ALL, { 'a*': 'q5_0' })).rejects.toMatchObject(failure('NON_FINITE', saying('a.weight')));
});

test('plan refuses bad budgets, another model, and schemes that GGUF cannot store', async () => {
  const { model, analysis, planFor } = await prepared(ggufFile(LLAMA), 'gguf', 'q8_0 int4');
  expect((await planFor(9000)).tensors.map(({ scheme }) => scheme)).not.toContain('int4');
  for (const maxBytes of [Number.NaN, -1, '4GB', undefined]) {
    await expect(planFor(maxBytes)).rejects.toMatchObject(failure('INVALID_ARGUMENT', saying('maxBytes')));
  }
  const options = { format: 'gguf', maxBytes: ALL };
  const other = await open(ggufFile({ ...LLAMA, 'blk.0.attn_v.weight': [4, 256] }));
  await expect(plan(other, analysis, options)).rejects.toThrow(/another model.*attn_v.*\[3, 256\].*\[4, 256\]/);
  await expect(plan(model, await analyze(model, 'int4'), options)).rejects.toThrow("planSchemes('gguf')");
});

describe('exportPlan', () => {
  test('gives an anchored line for each tensor that llama-quantize would touch, and the command', async () => {
    const { planFor } = await prepared(
      ggufFile({ ...LLAMA, 'A b=(c).weight': [2, 32] }, ARCHITECTURE),
      'gguf',
      'q4_k:fit=mse',
    );
    const chosen = await planFor(ALL, { '*attn_q*': 'keep', '*': 'q4_k:fit=mse' });
    const { tensorTypes, command } = exportPlan(chosen, { source: "it's mine.gguf", output: '-o.gguf' });
    expect(tensorTypes).toBe(String.raw`^token_embd\.weight$=q4_k
^blk\.0\.attn_q\.weight$=f32
^blk\.0\.attn_v\.weight$=q4_k
^blk\.0\.ffn_down\.weight$=q5_0
^blk\.0\.ffn_up\.weight$=f16
^\x41\x20b\x3d\x28c\x29\.weight$=q5_0
`);
    expect(command).toBe(
      String.raw`llama-quantize --tensor-type-file tensor-types.txt 'it'\''s mine.gguf' ./-o.gguf Q8_0`,
    );
  });

  test('adds the flags for a quantized source and an importance matrix', async () => {
    const source = await written(await open(ggufFile(LLAMA, ARCHITECTURE)), 'q8_0', { format: 'gguf' });
    const importance = { 'token_embd.weight': new Float32Array(256).fill(1) };
    const { planFor, range } = await prepared(source, 'gguf', 'q4_0', { importance });
    const chosen = await planFor(range.min);
    expect(chosen.notices).toEqual([saying('already quantized')]);
    expect(exportPlan(chosen).argv.slice(1, 4)).toEqual(['--allow-requantize', '--imatrix', 'imatrix.gguf']);
  });

  test('refuses what is not a GGUF plan', async () => {
    const { planFor } = await prepared(safetensorsFile(LLAMA), 'safetensors', 'q8_0');
    const chosen = await planFor(ALL);
    expect(() => exportPlan(chosen)).toThrow('only GGUF');
    expect(() => exportPlan({ ...chosen, format: 'gguf', version: 2 })).toThrow('version 1 plan');
  });
});
