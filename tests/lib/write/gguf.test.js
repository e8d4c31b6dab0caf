import { readFileSync } from 'node:fs';
import { load } from 'quantscope';
import { checkWritable, open, readImportance } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { bytesOf, u32 } from '../../support/bytes.js';
import { entry } from '../../support/gguf.js';
import { byName, rewritten, written } from '../../support/model-io.js';
import { ggufFile, safetensorsFile } from '../../support/models.js';
import { noise } from '../../support/random.js';
import { failure, saying } from '../../support/vitest/matchers.js';

const qs = await load();
const GGUF = { format: 'gguf' };

describe('writing GGUF', () => {
  test.each([32, 8, 4096])('gives the very bytes expected, aligned to %i', async (alignment) => {
    const [matrix, norm] = [noise(96), noise(3)];
    const carried = [entry.u64('big', 2n ** 63n + 1n), entry.strings('tokenizer.ggml.tokens', ['a', '', 'é\0'])];
    const aligned = alignment === 32 ? [] : [entry.u32('general.alignment', alignment)];
    const source = ggufFile(
      { 'w.weight': { shape: [3, 32], data: matrix }, norm: { shape: [3], data: norm } },
      [entry.u32('general.file_type', 0), ...carried],
      alignment,
    );
    const { data } = qs.quantize({ data: matrix, shape: [3, 32] }, 'q4_0');
    const labels = [entry.u32('general.quantization_version', 2), entry.u32('general.file_type', 2)];
    const expected = ggufFile(
      { 'w.weight': { shape: [3, 32], data, type: 2 }, norm: { shape: [3], data: norm } },
      [...carried, ...labels],
      alignment,
    );
    // The builder puts the alignment last, and the writer leaves it where it was.
    const [from, to] = [Buffer.concat([...labels, ...aligned]), Buffer.concat([...aligned, ...labels])];
    to.copy(expected, expected.indexOf(from));
    expect(await written(await open(source), 'q4_0', GGUF)).toEqual(expected);
  });

  test.each([
    ...Object.entries({ q8_0: 7, q5_0: 8, q5_1: 9, 'q4_0:fit=mse': 2, q4_1: 3, q6_k: 18, q5_k: 16, q4_k: 14 }),
    ...Object.entries({ q3_k: 11, q2_k: 10, iq4_nl: 25, iq4_xs: 30, fp16: 1, bf16: 32, fp32: 0, keep: 0 }),
  ])('%s reads back as quantize gives it, with file type %i', async (scheme, fileType) => {
    const model = await open(ggufFile({ 'w.weight': [2, 3, 512], 'small.weight': [2, 32] }));
    const result = await rewritten(model, scheme);
    expect(await result.read('w.weight')).toEqual(qs.dequantize(qs.quantize(await model.read('w.weight'), scheme)));
    expect(result.metadata['general.file_type']).toBe(fileType);
  });

  test("uses llama.cpp's fallbacks for short rows", async () => {
    const model = await open(ggufFile({ 'a.weight': [2, 256], 'b.weight': [2, 576], 'c.weight': [2, 16] }));
    expect((await rewritten(model, 'q4_k')).tensors.map(({ dtype }) => dtype)).toEqual(['Q4_K', 'Q5_0', 'F16']);
  });

  test('copies what llama-quantize leaves alone', async () => {
    const names = ['position_embd.weight', 'token_types.weight', 'blk.0.ssm_a', 'blk.0.ffn_up_exps.bias'].concat(
      ['ffn_gate_inp', 'ssm_conv1d', 'attn_q_norm', 'time_mix_w1', 'attn_rel_b'].map((part) => `blk.0.${part}.weight`),
    );
    const tensors = { ...Object.fromEntries(names.map((name) => [name, [4, 64]])), 'row.weight': [1, 64] };
    const model = await open(ggufFile({ ...tensors, 'w.weight': [4, 64] }));
    const file = await written(model, 'q4_0', GGUF);
    const result = await open(file);
    for (const name of Object.keys(tensors)) expect(await result.read(name)).toEqual(await model.read(name));
    expect(byName(result.tensors, 'dtype')).toMatchObject({ 'w.weight': 'Q4_0' });
  });

  test('joins a split model and drops split.*', async () => {
    const part = (index, tensors, ...entries) => {
      const split = [entry.u16('split.no', index), entry.u16('split.count', 2), entry.i32('split.tensors.count', 2)];
      return new File([ggufFile(tensors, [...entries, ...split])], `m-0000${index + 1}-of-00002.gguf`);
    };
    const parts = [
      part(0, { 'a.weight': [2, 32] }, entry.string('general.name', 'm')),
      part(1, { 'b.weight': [2, 32] }),
    ];
    const { metadata, tensors } = await rewritten(await open(parts), 'q8_0');
    expect(metadata).toEqual({ 'general.name': 'm', 'general.file_type': 7, 'general.quantization_version': 2 });
    expect(byName(tensors, 'dtype')).toEqual({ 'a.weight': 'Q8_0', 'b.weight': 'Q8_0' });
  });

  test('encodes each expert with its own importance', async () => {
    const name = 'blk.0.ffn_up_exps.weight';
    const model = await open(ggufFile({ [name]: [2, 3, 256] }));
    const weights = noise(512, 9).map((value) => value ** 4);
    const { data } = await (await rewritten(model, 'q4_k', { importance: { [name]: weights } })).readQuantized(name);
    const experts = [0, 1].map(async (expert) => {
      const rows = await model.read(name, { rows: [3 * expert, 3 * expert + 3] });
      return qs.quantize(rows, 'q4_k', { importance: weights.subarray(256 * expert, 256 * expert + 256) }).data;
    });
    expect(bytesOf(data)).toEqual(Buffer.concat(await Promise.all(experts)));
    expect(data).not.toEqual((await (await rewritten(model, 'q4_k')).readQuantized(name)).data);
  });

  test("protects the head's columns whose final gain stands out, unless told otherwise", async () => {
    const name = 'token_embd.weight';
    async function errorInColumn(gain, scheme, importance) {
      const gains = { shape: [256], data: new Float32Array(256).fill(1).fill(gain, 5, 6) };
      const model = await open(ggufFile({ [name]: [64, 256], 'output_norm.weight': gains }));
      const [before, after] = [
        await model.read(name),
        await (await rewritten(model, scheme, { importance })).read(name),
      ];
      return before.data.reduce((sum, value, i) => sum + (i % 256 === 5 ? (value - after.data[i]) ** 2 : 0), 0);
    }
    const usual = await errorInColumn(1, 'q6_k');
    expect(await errorInColumn(15, 'q6_k')).toBeLessThan(usual / 3);
    expect(await errorInColumn(2, 'q6_k')).toBe(usual);
    expect(await errorInColumn(15, 'q6_k', { [name]: new Float32Array(256).fill(1) })).toBeGreaterThan(usual / 2);
    expect(await errorInColumn(15, 'iq4_xs')).toBeLessThan((await errorInColumn(1, 'iq4_xs')) / 2);
    expect(await errorInColumn(15, 'q4_0')).toBe(await errorInColumn(1, 'q4_0'));
  });

  test('refuses a scheme that GGUF lacks, and a plan that would break llama.cpp', async () => {
    const model = await open(ggufFile({ 'w.weight': [2, 32], 'position_embd.weight': [2, 32] }));
    await expect(written(model, 'int4', GGUF)).rejects.toMatchObject(failure('INVALID_SCHEME', saying('q4_k')));
    const edited = { version: 1, tensors: model.tensors.map(({ name }) => ({ name, scheme: 'q8_0' })) };
    await expect(written(model, edited, GGUF)).rejects.toThrow('"position_embd.weight" must stay F32');
  });

  test('needs a GGUF source, and warns of a quantized one', async () => {
    const other = await open(safetensorsFile({ w: [2, 32] }));
    expect(() => checkWritable(other, 'gguf')).toThrow(
      /needs a GGUF source.*convert\(model, 'gguf'\).*convert_hf_to_gguf\.py/,
    );
    await expect(written(other, 'q8_0', GGUF)).rejects.toMatchObject(failure('UNSUPPORTED', saying('GGUF source')));
    expect(checkWritable(other, 'safetensors')).toEqual([]);
    const model = await open(ggufFile({ 'w.weight': [2, 32] }));
    expect(checkWritable(model, 'gguf')).toEqual([]);
    expect(checkWritable(await rewritten(model, 'q8_0'), 'gguf')).toEqual([saying('already quantized (Q8_0)')]);
  });
});

describe('readImportance', () => {
  const fixture = (form) => readFileSync(new URL(`../../data/imatrix/moe.${form}`, import.meta.url));
  const floats = (shape, ...values) => ({ shape, data: Float32Array.from(values) });
  const dat = (calls, ...sums) =>
    Buffer.concat([u32(1, 1), Buffer.from('w'), u32(calls, sums.length), bytesOf(Float32Array.from(sums))]);

  test("reads both of llama-imatrix's forms to the same mean squares", async () => {
    const [modern, older] = [await readImportance(fixture('gguf')), await readImportance(new Blob([fixture('dat')]))];
    // Sums and counts as Python's gguf package reads them.
    expect(modern.get('blk.0.attn_k.weight')[0]).toBeCloseTo(263.72705 / 256, 6);
    expect(modern.get('blk.0.ffn_down_exps.weight')).toHaveLength(4 * 64);
    expect(modern.get('blk.0.ffn_down_exps.weight')[2 * 64]).toBeCloseTo(149.4995 / 129, 6);
    expect([...older.keys()].sort()).toEqual([...modern.keys()].sort());
    for (const [name, values] of modern) {
      expect([...older.get(name)]).toEqual(Array.from(values, (value) => expect.closeTo(value, 5)));
    }
  });

  test('gives an unused expert the mean of the others, and leaves out a tensor with no data', async () => {
    const file = ggufFile({
      'w.in_sum2': floats([3, 2], 2, 4, 0, 0, 12, 24),
      'w.counts': floats([3, 1], 2, 0, 4),
      'idle.in_sum2': floats([2], 0, 0),
      'idle.counts': floats([1], 0),
    });
    expect(await readImportance(file)).toEqual(new Map([['w', Float32Array.of(1, 2, 2, 4, 3, 6)]]));
    expect(await readImportance(dat(0, 3, 5))).toEqual(new Map([['w', Float32Array.of(3, 5)]]));
  });

  test.each([
    ['a model', ggufFile({ 'w.weight': [2, 32] }), 'not an importance matrix'],
    ['the calibration text', Buffer.from('It was a dark and stormy night.'), 'llama-imatrix -m'],
    ['an empty file', Buffer.alloc(0), 'not an importance matrix'],
    ['a cut file', fixture('dat').subarray(0, 1000), 'truncated'],
    ['a length that lies', Buffer.concat([u32(1, 1), Buffer.from('w'), u32(1, 2 ** 32 - 1)]), 'truncated'],
    ['NaN', dat(1, 1, Number.NaN), '"w" has NaN at index 1'],
    ['a negative sum', dat(1, -1), '"w" has -1'],
    ['only zeros', dat(1, 0, 0), 'holds no data'],
    ['missing counts', ggufFile({ 'w.in_sum2': floats([1], 1) }), '"w" has no counts'],
    ['uneven counts', ggufFile({ 'w.in_sum2': floats([3], 1, 1, 1), 'w.counts': floats([2], 1, 1) }), '3 sums for 2'],
  ])('refuses %s', async (_, file, message) => {
    await expect(readImportance(file)).rejects.toMatchObject(failure('INVALID_FILE', saying(message)));
  });

  test.each(['gguf', 'dat'])('a damaged .%s file gives valid weights or a specific error', async (form) => {
    const outcomes = new Set();
    for (let position = 0; position < 400; position++) {
      const file = fixture(form);
      file[position] ^= 1 << (position % 8);
      const isValid = (values) => values.every((value) => value >= 0 && Number.isFinite(value));
      const outcome = await readImportance(file).then(
        (weights) => ([...weights.values()].every(isValid) ? 'valid' : 'invalid'),
        (error) => error.code,
      );
      expect(['valid', 'INVALID_FILE', 'LIMIT_EXCEEDED', 'UNSUPPORTED']).toContain(outcome);
      outcomes.add(outcome);
    }
    expect(outcomes).toContain('INVALID_FILE');
  });
});
