import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { analyze, checkWritable, open, outline, parseAnalysis, plan } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { maxError, sizeOf } from '../../support/arrays.js';
import { bytesOf, f32, file, u32 } from '../../support/bytes.js';
import { fromRoot } from '../../support/folders.js';
import { byName, valuesOf, written, writtenSafetensors } from '../../support/model-io.js';
import { noise } from '../../support/random.js';
import { safetensors } from '../../support/safetensors.js';
import { pathOf } from '../../support/vitest/files.js';
import { expectFailure } from '../../support/vitest/matchers.js';

const folderOf = (library) => fromRoot(`tests/data/packed/${library}`);
const weightsOf = (library) => join(folderOf(library), 'model.safetensors');
const config = (settings) => file('config.json', JSON.stringify({ quantization_config: settings }));
/** The weights with no config beside them, or with another. */
const detached = (library, ...others) => [file('model.safetensors', readFileSync(weightsOf(library))), ...others];
const zeros = (name, dtype, shape, width) => [name, dtype, shape, Buffer.alloc(sizeOf(shape) * width)];
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** Each library, its weights' dtypes, and the precision that it decodes in. */
describe.each([
  ['gptq', 'GPTQ_INT2 GPTQ_INT3 GPTQ_INT4 GPTQ_INT8', 0],
  ['awq', 'AWQ_INT4', 0],
  ['mlx', 'MLX_INT2 MLX_INT3 MLX_INT4 MLX_INT5 MLX_INT6 MLX_INT8 MLX_MXFP4 MLX_MXFP8 MLX_NVFP4', 2 ** -22],
  ['bitsandbytes', 'BNB_FP4 BNB_INT8 BNB_NF4', 2 ** -22],
  ['compressed-tensors', 'F8_E4M3 PACKED_INT3 PACKED_INT4 PACKED_INT8 PACKED_MXFP4 PACKED_NVFP4 SCALED_INT8', 2 ** -8],
  ['model-optimizer', 'PACKED_NVFP4', 2 ** -22],
  ['gpt-oss', 'PACKED_MXFP4', 0],
])('%s', async (library, dtypes, precision) => {
  const model = await open(weightsOf(library));
  const decoded = await open(join(folderOf(library), 'decoded.npz'));
  const isWeight = ({ name }) => decoded.tensors.some((weight) => weight.name === name);

  test.each(decoded.tensors)('$name is what the library decodes, whole and by rows', async ({ name, shape }) => {
    const [ours, theirs] = [await model.read(name), await decoded.read(name)];
    expect(ours.shape).toEqual(shape);
    const peak = Math.max(...theirs.data.map(Math.abs));
    expect(maxError(ours.data, theirs.data)).toBeLessThanOrEqual(precision * peak);
    const columns = shape.at(-1);
    for (const rows of [
      [1, 2],
      [2, ours.data.length / columns],
    ]) {
      expect(await valuesOf(model, name, { rows })).toEqual([
        ...ours.data.subarray(rows[0] * columns, rows[1] * columns),
      ]);
    }
  });

  test('only the weights count, and every byte counts once', async () => {
    const types = new Set(model.tensors.filter(isWeight).map(({ dtype }) => dtype));
    expect([...types].sort().join(' ')).toBe(dtypes);
    const headerBytes = 8 + readFileSync(weightsOf(library)).readUInt32LE();
    const analysis = await analyze(model, 'int8 keep', { workers: 1 });
    const activationScales = model.tensors.filter(({ name }) => name.endsWith('input_scale')).length;
    const values = sum(decoded.tensors.map(({ shape }) => sizeOf(shape))) + activationScales;
    expect(analysis.source).toEqual({
      values,
      bytes: statSync(weightsOf(library)).size - headerBytes,
      quantized: [...types],
    });
    expect(analysis.totals).toMatchObject([{ quantized: decoded.tensors.length }, { bytes: analysis.source.bytes }]);
    expect(outline(model)).toMatchObject({ values, quantized: true });
    expect(checkWritable(model, 'safetensors')).toEqual([expect.stringContaining('already quantized')]);
    expect(parseAnalysis(JSON.stringify(analysis))).toEqual(analysis);
  });

  test('a quantized weight leaves its parts behind, and a kept one takes them along', async () => {
    const expanded = await open(await writtenSafetensors(model, 'fp32'));
    expect(expanded.tensors.filter((tensor) => !isWeight(tensor) && !tensor.name.endsWith('input_scale'))).toEqual([]);
    const sidecar = ['config.json', 'quantize_config.json', 'hf_quant_config.json'].find((name) =>
      statSync(join(folderOf(library), name), { throwIfNoEntry: false }),
    );
    const copy = await open([
      file('copy.safetensors', await writtenSafetensors(model, 'keep')),
      file(sidecar, readFileSync(join(folderOf(library), sidecar))),
    ]);
    expect(byName(copy.tensors, 'dtype')).toEqual(byName(model.tensors, 'dtype'));
    for (const { name } of decoded.tensors) {
      const values = await valuesOf(model, name);
      expect(await valuesOf(expanded, name)).toEqual(values);
      expect(await valuesOf(copy, name)).toEqual(values);
    }
  });

  test('a plan gives the size of its file', async () => {
    const analysis = await analyze(model, 'int3 int8');
    const { range } = await plan(model, analysis, { format: 'safetensors', maxBytes: Infinity });
    for (const maxBytes of [range.min, (range.min + range.max) / 2, range.max]) {
      const chosen = await plan(model, analysis, { format: 'safetensors', maxBytes });
      expect((await written(model, chosen)).length).toBe(chosen.bytes);
    }
  });
});

test('the stored parts can be read under their own names', async () => {
  const model = await open(weightsOf('gptq'));
  expect((await model.read('int4.qweight')).shape).toEqual([8, 32]);
  expect((await model.read('int4.scales')).shape).toEqual([2, 32]);
  expect(await valuesOf(model, 'int4.g_idx')).toEqual([...Array(32).fill(0), ...Array(32).fill(1)]);
});

test("GPTQ's second form has other zero points, and without a config the first is assumed aloud", async () => {
  const [first, second] = [
    await open(detached('gptq')),
    await open(detached('gptq', config({ quant_method: 'gptq', checkpoint_format: 'gptq_v2' }))),
  ];
  expect(first.notices.join()).toMatch(/not gptq_v2/);
  expect(second.notices.join()).not.toMatch(/gptq_v2/);
  const [[a], [b], [scale]] = [
    await valuesOf(first, 'int4.weight'),
    await valuesOf(second, 'int4.weight'),
    await valuesOf(first, 'int4.scales'),
  ];
  expect(b - a).toBeCloseTo(scale, 7);
});

test('a weight of more than one band is the same on workers, in segments and in a sample', async () => {
  const [rows, columns] = [4100, 4096];
  const words = Uint32Array.from({ length: (rows * columns) / 8 }, (_, i) => Math.imul(i, 2654435761));
  const scales = noise((rows * columns) / 64);
  const stored = [
    ['l.weight_packed', 'I32', [rows, columns / 8], bytesOf(words)],
    ['l.weight_scale', 'F32', [rows, columns / 64], bytesOf(scales)],
    ['l.weight_shape', 'I32', [2], u32(rows, columns)],
  ];
  const model = await open(pathOf(safetensors(stored)));
  const expected = Float32Array.from(
    { length: rows * columns },
    (_, i) => (((words[i >> 3] >>> (4 * (i & 7))) & 15) - 8) * scales[i >> 6],
  );
  expect(bytesOf((await model.read('l.weight')).data).equals(bytesOf(expected))).toBe(true);
  const copy = await open(await writtenSafetensors(model, 'fp32', { workers: 2 }));
  expect(bytesOf((await copy.read('l.weight')).data).equals(bytesOf(expected))).toBe(true);
  const sampled = async (source) => (await analyze(source, 'q4_0', { sample: true })).tensors[0].reports;
  expect(await sampled(model)).toEqual(await sampled(copy));
});

describe('what cannot be decoded', () => {
  const hqq = [
    zeros('l.W_q', 'U8', [32, 16], 1),
    ['l.scale', 'F32', [16, 4], bytesOf(noise(64))],
    zeros('l.zero', 'F32', [16, 4], 4),
  ];
  const fp8 = (...others) => safetensors([zeros('l.weight', 'F8_E4M3', [4, 64], 1), ...others]);

  test.each([
    ['MLX without its config', () => detached('mlx'), 'int4.weight', /MLX.*config\.json/],
    [
      'MLX with a config for other shapes',
      () => detached('mlx', config({ bits: 8, group_size: 64 })),
      'int4.weight',
      /8 bits in groups of 64/,
    ],
    [
      "AWQ's GEMV layout",
      () => detached('awq', config({ quant_method: 'awq', version: 'gemv' })),
      'int4.qweight',
      /awq gemv/,
    ],
    [
      'GPTQ in Marlin order',
      () => detached('gptq', config({ quant_method: 'gptq', checkpoint_format: 'marlin' })),
      'int4.qweight',
      /marlin/,
    ],
    [
      "another library's bytes",
      () => detached('compressed-tensors', config({ quant_method: 'quark' })),
      'int8_bytes.weight',
      /quark/,
    ],
    ['FP4 from an unnamed library', () => detached('model-optimizer'), 'nvfp4.weight', /config\.json/],
    ['a missing part', () => safetensors([zeros('l.qweight', 'I32', [8, 8], 4)]), 'l.qweight', /"qzeros" is missing/],
    ['an unknown packing', () => safetensors(hqq), 'l.W_q', /does not know/],
    [
      'FP8 with a scale of an unknown name',
      () => fp8(['l.dequant_scale', 'F32', [], f32([2])]),
      'l.weight',
      /does not know/,
    ],
  ])('%s gets a notice and no figure', async (_, source, name, reason) => {
    const model = await open(source());
    expect(model.notices.join(' ')).toMatch(reason);
    const { tensors } = await analyze(model, 'int8');
    expect(tensors.find((tensor) => tensor.name === name)).toMatchObject({
      kept: 'unreadable',
      stats: null,
      reports: [{ code: 'UNSUPPORTED' }],
    });
    if (name.endsWith('.weight')) await expectFailure(model.read(name), 'UNSUPPORTED', reason);
  });

  test('its scales are not quantized, and its values are not counted', async () => {
    const model = await open(safetensors([...hqq, ['w.weight', 'F32', [2, 32], bytesOf(noise(64))]]));
    const { source, totals } = await analyze(model, 'q8_0');
    expect(source.values).toBe(64);
    expect(totals[0]).toMatchObject({ quantized: 1, bitsPerValue: 0, bytes: 512 + 256 + 256 + 68 });
    expect(outline(model).values).toBeNull();
    const copy = await open(await writtenSafetensors(model, 'q8_0'));
    expect(byName(copy.tensors, 'dtype')).toEqual({
      'l.W_q': 'U8',
      'l.scale': 'F32',
      'l.zero': 'F32',
      'w.weight': 'q8_0',
    });
    expect(await valuesOf(copy, 'l.W_q')).toHaveLength(512);
  });

  test("masks, indices and activations' scales are no packing", async () => {
    const mask = [zeros('attention.bias', 'U8', [1, 1, 4, 4], 1), zeros('attention.masked_bias', 'F32', [], 4)];
    expect((await open(fp8(zeros('l.input_scale', 'F32', [], 4), ...mask))).notices).toEqual([]);
  });

  test('an FP8 weight that lacks the scale that the others have is named', async () => {
    const { notices } = await open(
      fp8(zeros('m.weight', 'F8_E4M3', [4, 64], 1), ['m.weight_scale', 'F32', [], f32([2])]),
    );
    expect(notices[1]).toMatch(/no scale.*"l.weight"/);
  });

  test('a group index beyond the scales is an error', async () => {
    const parts = [
      zeros('l.qweight', 'I32', [1, 8], 4),
      zeros('l.qzeros', 'I32', [1, 1], 4),
      zeros('l.scales', 'F16', [1, 8], 2),
    ];
    const model = await open(safetensors([...parts, ['l.g_idx', 'I32', [8], u32(0, 0, 0, 1, 0, 0, 0, 0)]]));
    await expectFailure(model.read('l.weight'), 'INVALID_DATA', /Column 3.*group 1/);
  });
});

test.each([
  ['int4:block=32', [8, 4, 3, 3], /only 3 wide.*each scale serves only 3 values.*flat=32/],
  ['mxfp4', [8, 4, 3], /only 3 wide/],
  ['q4_0', [8, 4, 3, 3], /no block fits/],
  ['int4:flat=32', [8, 4, 3, 3], undefined],
  ['int4:flat=2', [8, 4, 3, 3], undefined],
  ['int8:axis=0', [8, 4, 3, 3], undefined],
  ['int8', [8, 4, 3, 3], undefined],
  ['int4:block=32', [8, 4, 64], undefined],
])('%s on %j says whether its blocks run along a kernel', async (scheme, shape, advice) => {
  const model = await open(safetensors([['conv.weight', 'F32', shape, bytesOf(noise(sizeOf(shape)))]]));
  const { flags } = (await analyze(model, scheme)).tensors[0];
  expect(flags.find(({ kind }) => kind === 'short-rows')?.message).toEqual(advice && expect.stringMatching(advice));
});
