import { openAsBlob } from 'node:fs';
import { load } from 'quantscope';
import { analyze, open } from 'quantscope/models';
import { describe, expect, onTestFinished, test } from 'vitest';
import { bytesOf, f32 } from '../../support/bytes.js';
import { gguf } from '../../support/gguf.js';
import { tensorNamed } from '../../support/model-io.js';
import { mixedModel, weight } from '../../support/models.js';
import { uniform } from '../../support/random.js';
import { safetensors } from '../../support/safetensors.js';
import { serveFiles } from '../../support/server.js';
import { openOnDisk, pathOf } from '../../support/vitest/files.js';
import { expectFailure } from '../../support/vitest/matchers.js';

const qs = await load();
const kinds = ({ flags }) => flags.map(({ kind }) => kind);

describe('results', () => {
  test('each tensor has the figures that stats and compare give, and the whole is plain JSON', async () => {
    const model = await open(mixedModel());
    const schemes = ['int8', 'uint4:block=16', 'fixed8', 'adaptive:tol=0.01', 'nvfp4', 'int4:fit=p99'];
    const analysis = await analyze(model, schemes);
    expect(analysis.tensors.map(({ name }) => name)).toEqual(model.tensors.map(({ name }) => name));
    for (const { name, stats, reports } of analysis.tensors) {
      const x = await model.read(name);
      expect({ stats, reports }).toEqual({ stats: qs.stats(x), reports: qs.compare(x, schemes) });
    }
    expect(JSON.parse(JSON.stringify(analysis))).toStrictEqual(analysis);
  });

  test('a total is the error of the quantized tensors taken together', async () => {
    const model = await open(mixedModel());
    const [total] = (await analyze(model, 'int4')).totals;
    let [signal, noise, count] = [0, 0, 0];
    for (const name of ['wide', 'narrow', 'odd']) {
      const x = await model.read(name);
      for (const [i, y] of qs.dequantize(qs.quantize(x, 'int4')).data.entries()) {
        [signal, noise, count] = [signal + x.data[i] ** 2, noise + (x.data[i] - y) ** 2, count + 1];
      }
    }
    expect(total).toMatchObject({ quantized: 3, kept: 4, unfit: 0, bytes: 1540 + 292 + 57 + 1024 + 256 + 12 });
    expect(total.sqnrDb).toBeCloseTo(10 * Math.log10(signal / noise), 6);
    expect(total.rmse).toBeCloseTo(Math.sqrt(noise / count), 9);
  });

  test('results do not depend on the workers or the kind of source', async () => {
    const bytes = safetensors([weight('big', [600, 512]), weight('small', [8, 32]), weight('bias', [5])]);
    const path = pathOf(bytes);
    const run = async (source, workers) => analyze(await open(source), 'int8 keep q4_0 int4:axis=1', { workers });
    const expected = await run(bytes, 0);
    expect(await run(path, 1)).toStrictEqual(expected);
    expect(await run(path, 3)).toStrictEqual(expected);
    expect(await run(bytes, 2)).toStrictEqual(expected);
    expect(await run(await openAsBlob(path), 2)).toStrictEqual(expected);
  });

  test('a remote tensor is fetched once, however many passes it takes', async () => {
    const bytes = safetensors([weight('w', [2048, 512])]);
    const { origin, log, close } = await serveFiles(() => bytes);
    onTestFinished(close);
    const model = await open(`${origin}/m.safetensors`);
    log.bytes = 0;
    expect(await analyze(model, 'int8 q8_0', { workers: 2 })).toEqual(await analyze(await open(bytes), 'int8 q8_0'));
    expect(log.bytes).toBe(2048 * 512 * 4);
  });

  test('importance weights the error, by the mean over experts', async () => {
    const model = await open(safetensors([weight('experts', [2, 4, 32]), weight('other', [4, 32])]));
    const [first, second] = [Array(32).fill(1).fill(9, 16), Array(32).fill(3)];
    const analysis = await analyze(model, 'q4_0', { importance: new Map([['experts', [...first, ...second]]]) });
    const importance = Array(32).fill(2).fill(6, 16);
    expect(analysis.weighted).toBe(true);
    expect(analysis.tensors[0].reports).toEqual(qs.compare(await model.read('experts'), 'q4_0', { importance }));
    expect(analysis.tensors[1].reports[0]).not.toHaveProperty('weightedRmse');
  });
});

describe('what is kept', () => {
  const reasons = async (source) => (await analyze(await open(source), [])).tensors.map(({ kept }) => kept);

  test('vectors, norms, integers and empty tensors, beside matrices', async () => {
    expect(await reasons(mixedModel())).toEqual([
      undefined,
      undefined,
      undefined,
      'vector',
      'norm',
      'integer',
      'empty',
    ]);
  });

  test('nothing in a file that has only a vector, or only integers', async () => {
    expect(await reasons({ text: '1 2 3' })).toEqual([undefined]);
    expect(await reasons(safetensors([['pixels', 'U8', [2, 2], [1, 2, 3, 4]]]))).toEqual([undefined]);
  });

  test('in GGUF, what llama.cpp needs as it is, and what cannot be decoded', async () => {
    const values = f32(uniform(64));
    const model = await open(
      gguf([
        ['blk.0.attn_q.weight', 0, [2, 32], values],
        ['blk.0.ffn_gate_inp.weight', 0, [2, 32], values],
        ['blk.0.ffn_up.weight', 99, [2, 256], Buffer.alloc(132)],
        ['blk.0.ffn_down.weight', 16, [2, 256], Buffer.alloc(132)],
      ]),
    );
    const { tensors, totals } = await analyze(model, 'q8_0');
    expect(tensors.map(({ kept }) => kept)).toEqual([undefined, 'role', 'unreadable', undefined]);
    expect(tensors[2]).toMatchObject({
      stats: null,
      flags: [{ kind: 'unreadable' }],
      reports: [{ code: 'UNSUPPORTED' }],
    });
    expect(model.notices).toEqual([expect.stringContaining('sizes leave it out')]);
    expect(totals[0].bytes).toBe(68 + 256 + 544);
  });
});

describe('flags', () => {
  test("a shape that a format cannot take gets llama.cpp's fallback, and counts at that size", async () => {
    const analysis = await analyze(await open(mixedModel()), 'q4_k int8:axis=2');
    expect(analysis.tensors.slice(0, 3).map(({ reports }) => reports[0].fallback)).toEqual([undefined, 'q5_0', 'fp16']);
    expect(tensorNamed(analysis, 'narrow').flags).toMatchObject([
      { kind: 'fallback', scheme: 'q4_k', fallback: 'q5_0' },
      { kind: 'unfit', scheme: 'int8:axis=2' },
    ]);
    expect(kinds(tensorNamed(analysis, 'bias'))).toEqual([]);
    expect(analysis.totals).toMatchObject([
      { fallbacks: 2, bytes: 12 * 144 + 18 * 22 + 210 + 1292 },
      { quantized: 1, unfit: 2 },
    ]);
  });

  test('NaN and infinity are counted, and the other tensors are still measured', async () => {
    const spoil = (values) => values.set([Number.NaN, 0, Number.NEGATIVE_INFINITY], 300_000);
    const model = await openOnDisk([weight('bad', [1024, 320], spoil), weight('good', [4, 32])]);
    const { tensors, totals } = await analyze(model, 'int8 q8_0 keep', { workers: 2 });
    expect(tensors[0].flags).toMatchObject([{ kind: 'non-finite', count: 2 }]);
    expect(tensors[0].stats).toEqual(qs.stats(await model.read('bad')));
    expect(tensors[0].reports).toMatchObject([{ code: 'NON_FINITE' }, { code: 'NON_FINITE' }, { maxError: 0 }]);
    expect(totals[0]).toMatchObject({ quantized: 1, unfit: 1, bytes: 1024 * 320 * 4 + 132, worst: 'good' });
  });

  test('values too large for f32 spoil only their own tensor', async () => {
    const huge = ['huge', 'F64', [1, 2], bytesOf(Float64Array.of(1, 1e300))];
    const { tensors } = await analyze(await open(safetensors([huge, weight('good', [4, 32])])), 'int8');
    expect(tensors.map(({ reports }) => reports[0].code)).toEqual(['OVERFLOW', undefined]);
  });

  test('an outlier column and an outlier row are named', async () => {
    const column = (values) => {
      for (let row = 0; row < 40; row++) values[row * 64 + 17] = 30;
    };
    const row = (values) => values.fill(-50, 64 * 3, 64 * 4);
    const model = await open(safetensors([weight('a', [40, 64], column), weight('b', [40, 64], row)]));
    const [a, b] = (await analyze(model, [])).tensors;
    expect(a.flags).toMatchObject([{ kind: 'outliers', axis: 'columns', count: 1, channels: [17] }]);
    expect(b.flags).toMatchObject([
      { axis: 'rows', channels: [3], message: expect.stringMatching(/row 3 peaks at 5\d/) },
    ]);
  });
});

describe('sample', () => {
  const source = safetensors([weight('big', [2000, 256]), weight('stack', [3, 400, 64]), weight('tiny', [4, 32])]);

  test('errors are labelled estimates, and sizes are exact', async () => {
    const model = await open(source);
    const schemes = 'q4_k int4:axis=0 uint8:tile=7x24 int8:flat=100';
    const [whole, sampled] = [await analyze(model, schemes), await analyze(model, schemes, { sample: 60 })];
    expect(sampled).toMatchObject({ estimate: true, sample: { rows: 60, seed: 0 } });
    expect(sampled.tensors.map(({ estimate, stats }) => [estimate, stats.count])).toEqual([
      [true, 60 * 256],
      [true, 60 * 64],
      [undefined, 128],
    ]);
    expect(sampled.tensors[0].reports[2].padding).toBeCloseTo(whole.tensors[0].reports[2].padding, 12);
    for (const [index, { bytes, sqnrDb }] of whole.totals.entries()) {
      expect(sampled.totals[index]).toMatchObject({ bytes, estimate: true });
      expect(Math.abs(sampled.totals[index].sqnrDb - sqnrDb)).toBeLessThan(0.3);
    }
    expect(JSON.stringify(whole)).not.toContain('estimate');
  });

  test('the seed chooses the rows, and a share of 1 is everything', async () => {
    const model = await open(source);
    const run = async (sample, workers) => (await analyze(model, 'int8', { sample, workers })).tensors;
    expect(await run({ share: 0.05, seed: 7 }, 2)).toEqual(await run({ share: 0.05, seed: 7 }, 0));
    expect(await run({ share: 0.05, seed: 8 })).not.toEqual(await run({ share: 0.05, seed: 7 }));
    expect(await run({ share: 1 })).toEqual(await run(false));
    expect((await run(true))[0].stats.count).toBe(2 ** 18);
  });

  test('no row is taken twice, and an outlier row keeps its own number', async () => {
    const numbered = (values) => {
      for (let row = 0; row < 64; row++) values.fill(row, row * 8, row * 8 + 8);
    };
    const late = (values) => values.fill(99, 8 * 60);
    const model = await open(safetensors([weight('a', [64, 8], numbered), weight('b', [64, 8], late)]));
    for (let seed = 0; seed < 10; seed++) {
      const [a, b] = (await analyze(model, [], { sample: { rows: 45, seed } })).tensors;
      expect(a.stats.histogram.counts.filter(Boolean)).toEqual(Array(45).fill(8));
      expect(Math.min(...b.flags[0].channels)).toBeGreaterThanOrEqual(60);
    }
  });
});

describe.each([0, 2])('with %i workers', (workers) => {
  const layers = () => openOnDisk(Array.from({ length: 12 }, (_, i) => weight(`layer${i}`, [64, 256])));

  test('progress rises to 1 and brings each tensor once', async () => {
    const events = [];
    const { tensors } = await analyze(await layers(), 'int8', { workers, onProgress: (event) => events.push(event) });
    const fractions = events.map(({ fraction }) => fraction);
    expect(fractions).toEqual(fractions.toSorted((a, b) => a - b));
    expect(events.at(-1)).toMatchObject({ fraction: 1, tensorsDone: 12, tensorCount: 12 });
    expect(events.filter(({ tensor }) => tensor)).toHaveLength(12);
    expect(new Set(events.flatMap(({ tensor }) => tensor ?? []))).toEqual(new Set(tensors));
  });

  test('a signal stops the work, and the model stays usable', async () => {
    const [model, controller] = [await layers(), new AbortController()];
    let finished = 0;
    const onProgress = ({ tensor }) => tensor && ++finished === 2 && controller.abort();
    await expectFailure(analyze(model, 'int8', { workers, onProgress, signal: controller.signal }), 'ABORTED', /abort/);
    await expectFailure(analyze(model, 'int8', { workers, signal: controller.signal }), 'ABORTED', /abort/);
    expect((await analyze(model, 'int8')).totals[0].quantized).toBe(12);
    expect(finished).toBe(2);
  });

  test('closing the model stops the work', async () => {
    const model = await layers();
    const onProgress = ({ tensor }) => tensor && model.close();
    await expectFailure(analyze(model, 'int8', { workers, onProgress }), 'DISPOSED', /closed/);
  });
});

test.each([
  ['int99', {}, 'INVALID_SCHEME', /int99/],
  ['int8', { workers: -1 }, 'INVALID_ARGUMENT', /workers/],
  ['int8', { worker: 1 }, 'INVALID_ARGUMENT', /"worker"/],
  ['int8', { onProgress: 1 }, 'INVALID_ARGUMENT', /onProgress/],
  ['int8', { sample: 0 }, 'INVALID_ARGUMENT', /sample/],
  ['int8', { sample: 2.5 }, 'INVALID_ARGUMENT', /sample\.rows/],
  ['int8', { importance: { wide: [1, 2] } }, 'INVALID_ARGUMENT', /"wide".* 2 values.* needs 256/],
  ['int8', { importance: { odd: Array(7).fill(-1) } }, 'INVALID_ARGUMENT', /"odd"\]\[0\]/],
  ['int8', { importance: { other: [1] } }, 'INVALID_ARGUMENT', /another model/],
])('%s with %j is refused', async (schemes, options, code, message) => {
  await expectFailure(analyze(await open(mixedModel()), schemes, options), code, message);
});
