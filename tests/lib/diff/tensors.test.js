import { diff, open } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { bytesOf } from '../../support/bytes.js';
import { fromRoot } from '../../support/folders.js';
import { gguf } from '../../support/gguf.js';
import { byName, readAll, written } from '../../support/model-io.js';
import { mapped, transposed, twins } from '../../support/model-twins.js';
import { ggufFile, safetensorsFile } from '../../support/models.js';
import { heavy, normal } from '../../support/random.js';
import { safetensors } from '../../support/safetensors.js';

const diffOf = async (a, b, options) => diff(await open(a), await open(b), options);
const diffTensors = (a, b, options) => diffOf(safetensorsFile(a), safetensorsFile(b), options);
const quantized = async (file, scheme, format = 'gguf') => written(await open(file), scheme, { format });
const vector = (...values) => ({ shape: [values.length], data: Float32Array.from(values) });
const said = ({ notices }) => notices.join('\n');
const nudged = (tensor, by) => {
  const { data } = normal(tensor.shape, 99);
  return mapped(tensor, (value, i) => value + by * data[i]);
};

/** The figures by their definitions. */
function expectFigures(found, xs, ys) {
  const sum = (term) => xs.reduce((total, x, i) => total + term(x, ys[i]), 0);
  const [signal, noise] = [sum((x) => x * x), sum((x, y) => (x - y) ** 2)];
  expect(found.sqnrDb).toBeCloseTo(10 * Math.log10(signal / noise), 8);
  expect(found.rmse).toBeCloseTo(Math.sqrt(noise / xs.length), 10);
  expect(found.maxError).toBe(xs.reduce((most, x, i) => Math.max(most, Math.abs(x - ys[i])), 0));
  expect(found.cosine).toBeCloseTo(sum((x, y) => x * y) / Math.sqrt(signal * sum((_, y) => y * y)), 10);
}

describe('pairing', () => {
  test.each(['llama', 'qwen2', 'gemma3', 'gpt2', 'gptneox'])('undoes what llama.cpp does to %s', async (name) => {
    const { source, converted, safetensors, gguf } = twins(name);
    const result = await diffOf(safetensors, gguf);
    expect(result).toMatchObject({ match: 'identical', onlyInOriginal: [], onlyInOther: [], skipped: [] });
    expect(result.tensors.map(({ name }) => name)).toEqual(Object.keys(source));
    expect(result.tensors.map(({ otherName }) => otherName)).toEqual(Object.keys(converted));
    expect(await diffOf(gguf, safetensors)).toMatchObject({ match: 'identical' });
    expect(await diffOf(safetensors, await quantized(gguf, 'q4_0'), { sample: 8 })).toMatchObject({ match: 'rounded' });
  });

  test('marks what may be in another order in an unknown architecture, and leaves it out of the totals', async () => {
    const { safetensors, gguf } = twins('granite');
    const result = await diffOf(safetensors, gguf);
    expect(result.tensors.map(({ match }) => match).join()).toBe('identical,identical,unknown,unknown,identical');
    expect(result.tensors.filter(({ uncertain }) => uncertain)).toHaveLength(2);
    expect(result).toMatchObject({ match: 'unknown', totals: { tensors: 2, sqnrDb: null } });
    expect(said(result)).toMatch(/may mean nothing for "model.layers.0.self_attn.q_proj.weight"/);
  });

  test('does not trust the order of a GGUF file that lacks its settings', async () => {
    const { safetensors, converted, entries } = twins('llama');
    const result = await diffOf(safetensors, ggufFile(converted, entries.slice(0, 1)));
    expect(result.match).toBe('unknown');
    expect(result.tensors[2]).toMatchObject({ otherName: 'blk.0.attn_q.weight', uncertain: true });
  });

  test('pairs names across a prefix, but not across layers', async () => {
    const [a, b] = [normal([4, 8], 1), normal([4, 8], 2)];
    const result = await diffTensors(
      { 'module.h.0.w.weight': a, 'h.1.v.weight': b, 'ln.gamma': b, 'encoder.norm.weight': a },
      { 'h.0.w.weight': a, 'h.2.v.weight': b, 'ln.weight': b, 'decoder.norm.weight': b },
    );
    expect(byName(result.tensors, 'match')).toEqual({
      'module.h.0.w.weight': 'identical',
      'ln.gamma': 'identical',
      'encoder.norm.weight': 'unknown',
    });
    expect(result).toMatchObject({ match: 'unknown', onlyInOriginal: ['h.1.v.weight'], onlyInOther: ['h.2.v.weight'] });
  });

  test('tries a transposed matrix, and gives no figure for other shapes', async () => {
    const w = normal([4, 8]);
    const square = normal([4, 4]);
    const result = await diffTensors(
      { 'h.0.a': w, 'h.0.c': square, 'h.1.c': square, b: w },
      { 'h.0.a': transposed(w), 'h.0.c': transposed(square), 'h.1.c': square, b: normal([5, 8]) },
    );
    expect(result.tensors.map(({ match }) => match)).toEqual(['identical', 'identical', 'identical']);
    expect(result.skipped).toEqual([{ name: 'b', otherName: 'b', reason: 'The shapes are [4, 8] and [5, 8].' }]);
    expect(result.match).toBe('different');
  });

  test('compares a head with the embedding that it is tied to, and the rows that two vocabularies share', async () => {
    const { source, gguf } = twins('llama');
    const { data } = source['model.embed_tokens.weight'];
    const padded = { shape: [42, 64], data: Float32Array.from({ length: 42 * 64 }, (_, i) => data[i] ?? 7) };
    const withHead = (head) =>
      safetensorsFile({ ...source, 'model.embed_tokens.weight': padded, 'lm_head.weight': head });
    const result = await diffOf(withHead(padded), gguf);
    expect(result.match).toBe('unknown');
    expect(result.tensors.filter(({ match }) => match !== 'identical')).toEqual([]);
    expect(result.tensors.at(-1)).toMatchObject({ otherName: 'token_embd.weight', tied: true, values: 40 * 64 });
    expect(said(result)).toMatch(/has 42 rows of tokens and the other model 40/);
    const untied = await diffOf(gguf, withHead(normal([42, 64], 9)));
    expect(untied.match).toBe('unknown');
    expect(said(untied)).toMatch(/the head is untied/);
  });

  test('a missing weight leaves the verdict open, but a missing buffer does not', async () => {
    const { source, gguf } = twins('llama');
    const withExtra = (name) => diffOf(safetensorsFile({ ...source, [name]: vector(1) }), gguf);
    const buffer = 'model.rotary_emb.inv_freq';
    expect(await withExtra(buffer)).toMatchObject({ match: 'identical', onlyInOriginal: [buffer] });
    expect(await withExtra('model.norm.weight')).toMatchObject({ match: 'unknown' });
    expect(await diffTensors({ a: [2] }, { b: [2] })).toMatchObject({ match: 'unknown', totals: { tensors: 0 } });
  });
});

describe('figures', () => {
  test('are those of the decoded values, for each pair and in total', async () => {
    const original = ggufFile({ 'a.weight': heavy([1100, 256]), 'b.weight': normal([3, 96]) });
    const other = await quantized(original, 'q4_k');
    const [result, xs, ys] = [await diffOf(original, other), await readAll(original), await readAll(other)];
    for (const tensor of result.tensors) expectFigures(tensor, xs[tensor.name], ys[tensor.name]);
    expectFigures(result.totals, Object.values(xs).flat(), Object.values(ys).flat());
    expect(result.totals.byType).toMatchObject([
      { dtype: 'F32', otherDtype: 'Q4_K', tensors: 1, bits: 32, otherBits: 4.5 },
      { otherDtype: 'Q5_0', otherBits: 5.5, values: 288 },
    ]);
    expect(await diffOf(original, other, { workers: 2 })).toEqual(result);

    const sampled = await diffOf(original, other, { sample: 200 });
    expect(sampled).toMatchObject({ estimate: true, sample: { rows: 200 }, match: 'rounded' });
    expect(sampled.tensors.map(({ estimate }) => estimate)).toEqual([true, undefined]);
    expect(sampled.totals.sqnrDb).not.toBe(result.totals.sqnrDb);
    expect(sampled.totals.rmse / result.totals.rmse).toBeCloseTo(1, 1);
    expect(said(sampled)).toMatch(/estimates/);
  });

  test('in total are not flattered by a large bias', async () => {
    const [w, bias] = [normal([4, 8]), vector(1e6)];
    const { tensors, totals } = await diffTensors({ w, bias }, { w: nudged(w, 0.1), bias });
    expect(totals).toMatchObject({ sqnrDb: tensors[0].sqnrDb, tensors: 1, byType: [{ tensors: 2 }] });
  });

  test('survive JSON with zeros, NaNs, infinities and empty tensors', async () => {
    const [mask, zeros, none] = [vector(-Infinity, NaN, 1), vector(0, 0), { shape: [0, 4], data: new Float32Array() }];
    const result = await diffTensors(
      { mask, zeros, none, broken: vector(1, 2), grown: zeros, lost: vector(3, 4), partly: vector(NaN, 3, 4) },
      { mask, zeros, none, broken: vector(1, NaN), grown: vector(3e38, 0), lost: zeros, partly: vector(NaN, 3, 2) },
    );
    expect(JSON.parse(JSON.stringify(result))).toEqual(result);
    expect(result.tensors).toMatchObject([
      { match: 'identical', sqnrDb: null, nonFinite: { count: 2, changed: 0 } },
      { match: 'identical', sqnrDb: null, cosine: 1, rmse: 0 },
      { match: 'identical', values: 0 },
      { match: 'different', nonFinite: { count: 1, changed: 1 } },
      { match: 'different', cosine: 0 },
      { match: 'different', cosine: 0, sqnrDb: 0, maxError: 4 },
      { match: 'different', rmse: Math.SQRT2 },
    ]);
  });

  test('leave integers out of the totals, and pass over what cannot be decoded', async () => {
    const file = (id) =>
      safetensors([
        ['ids', 'I32', [2], bytesOf(Int32Array.of(1_000_000, id))],
        ['complex', 'C64', [1], Buffer.alloc(8)],
      ]);
    expect(await diffOf(file(1), file(2))).toMatchObject({ match: 'different', totals: { tensors: 0 } });
    const same = await diffOf(file(1), file(1));
    expect(same).toMatchObject({ match: 'unknown', skipped: [{ name: 'complex' }] });
    expect(said(same)).toMatch(/Could not compare "complex".*compared as f32.* in "ids"/s);
  });
});

describe('the verdict', () => {
  const w = heavy([64, 256]);
  const rescaled = mapped(w, (value, i) => value * 2 ** ((i % 5) - 2));

  test.each([
    ...['q2_k', 'q4_k', 'iq4_xs', 'q8_0', 'bf16', 'fp16'].map((scheme) => [scheme, 'gguf']),
    ...['int8', 'int4:axis=1', 'nf4', 'int3:block=32', 'fp8_e5m2', 'nvfp4'].map((scheme) => [scheme, 'safetensors']),
  ])('tells an honest %s from rescaled channels', async (scheme, format) => {
    const file = (tensor) => (format === 'gguf' ? ggufFile : safetensorsFile)({ 'w.weight': tensor });
    const honest = await quantized(file(w), scheme, format);
    expect((await diffOf(file(w), honest)).match).toBe('rounded');
    expect((await diffOf(honest, file(w))).match).toBe('rounded');
    const result = await diffOf(file(w), await quantized(file(rescaled), scheme, format));
    expect(result.match).toBe('different');
    expect(said(result)).toMatch(/do not hold the same weights/);
  });

  test('sees a small change where the type is fine enough, and damage to a few rows', async () => {
    const large = normal([2048, 256]);
    const matchOf = async (other, scheme) =>
      (await diffOf(ggufFile({ 'w.weight': large }), await quantized(ggufFile({ 'w.weight': other }), scheme))).match;
    expect(await matchOf(nudged(large, 0.02), 'q8_0')).toBe('different');
    expect(await matchOf(nudged(large, 0.02), 'q4_0')).toBe('rounded');
    const holed = mapped(large, (value, i) => (i >> 11 === 100 ? 0 : value));
    expect(await matchOf(holed, 'q4_0')).toBe('different');
  });

  test('takes floats that were once bf16 as rounded, but no other change of that size', async () => {
    const { 'w.weight': halved } = await readAll(await quantized(ggufFile({ 'w.weight': w }), 'bf16'));
    expect((await diffTensors({ w }, { w: { ...w, data: Float32Array.from(halved) } })).match).toBe('rounded');
    expect((await diffTensors({ w }, { w: nudged(w, 0.001) })).match).toBe('different');
  });

  test('holds two quantized files, and a type that cannot be encoded, to a bound', async () => {
    const [a, b] = [w, nudged(w, 0.01)].map((tensor) => ggufFile({ 'w.weight': tensor }));
    const result = await diffOf(await quantized(a, 'q4_k'), await quantized(b, 'q4_k'));
    expect(result.match).toBe('rounded');
    expect(said(result)).toMatch(/loose bound/);

    // One block of IQ2_XXS, with a scale of 1.
    const iq2 = gguf([['w', 16, [1, 256], Buffer.concat([Buffer.of(0, 0x3c), bytesOf(normal([16]).data)])]]);
    const decoded = await (await open(iq2)).read('w');
    const near = mapped(decoded, (value, i) => value * (i % 2 ? 1.4 : 0.6));
    expect((await diffOf(ggufFile({ w: near }), iq2)).match).toBe('rounded');
    expect((await diffOf(ggufFile({ w: normal([1, 256]) }), iq2)).match).toBe('different');
  });

  test('does not judge a scale for the whole tensor from a sample', async () => {
    const file = safetensorsFile({ w: mapped(w, (value, i) => (i === 0 ? 500 : value)) });
    const other = await quantized(file, 'int8', 'safetensors');
    expect((await diffOf(file, other)).match).toBe('rounded');
    expect((await diffOf(file, other, { sample: 2 })).match).toBe('unknown');
  });

  test.each(['gptq', 'awq', 'mlx', 'bitsandbytes', 'compressed-tensors', 'gpt-oss'])('judges %s', async (library) => {
    const packed = fromRoot(`tests/data/packed/${library}/model.safetensors`);
    const decoded = await open(fromRoot(`tests/data/packed/${library}/decoded.npz`));
    const weights = await Promise.all(decoded.tensors.map(async ({ name }) => [name, await decoded.read(name)]));
    const against = (each) =>
      diffOf(
        safetensorsFile(Object.fromEntries(weights.map(([name, values]) => [name, mapped(values, each)]))),
        packed,
      );
    const near = await against((value, i) => value * (i % 2 ? 1.004 : 0.996));
    expect(near.tensors.map(({ match }) => match)).toEqual(weights.map(() => 'rounded'));
    expect(near.onlyInOther.filter((name) => /weight_scale|scales|zero|absmax/.test(name))).toEqual([]);
    const far = await against((value, i) => value * (i % 2 ? 1 : -1));
    const fine = far.tensors.filter(({ otherDtype }) => !/INT[23]/.test(otherDtype));
    expect(new Set(fine.map(({ match }) => match))).toEqual(new Set(['different']));
    if (library === 'bitsandbytes') expect(near.tensors.map(({ otherBits }) => otherBits > 4.1)).not.toContain(false);
  });
});

test('reports progress, stops when told to, and checks its arguments', async () => {
  const { safetensors, gguf } = twins('llama');
  const [a, b] = [await open(safetensors), await open(gguf)];
  const fractions = [];
  await diff(a, b, { onProgress: ({ fraction }) => fractions.push(fraction) });
  expect(fractions).toEqual(fractions.toSorted((x, y) => x - y));
  expect([fractions[0], fractions.at(-1)]).toEqual([0, 1]);

  const stopper = new AbortController();
  const stopped = diff(a, b, { signal: stopper.signal, onProgress: () => stopper.abort() });
  await expect(stopped).rejects.toMatchObject({ code: 'ABORTED' });
  await expect(diff(a, b, { smaple: true })).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
  await expect(diff(a, gguf)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
  await expect(diff(a, b, { onProgress: b.close })).rejects.toMatchObject({ code: 'DISPOSED' });
});
