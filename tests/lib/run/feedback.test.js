// `analyze`, `plan` and `write` with a calibration.
import { analyze, convert, open, parseAnalysis, plan, write, writtenBytes } from 'quantscope/models';
import { calibrate, evaluate } from 'quantscope/run';
import { beforeAll, describe, expect, test } from 'vitest';
import { calibrators } from '../../../dist/lib/models/importance/calibration.js';
import { removeFolder, tempFolder, writeFiles } from '../../support/folders.js';
import { HF_MODELS, hfFiles } from '../../support/hf-models.js';
import { byName, readAll, written } from '../../support/model-io.js';
import { noise } from '../../support/random.js';
import { openTiny, SMALL } from './support.js';

const idsFrom = (seed, length) => Array.from(noise(length, seed), (value) => Math.floor(Math.abs(value) * 1e4) % 256);
const SEEN = { tokens: idsFrom(1, 768), context: 32, windows: 24 };
const UNSEEN = { tokens: idsFrom(2, 768), context: 32, windows: 24 };
const LADDER = 'q4_0 q5_0 q8_0';

async function calibrated(name, sizes = SEEN, settings = {}) {
  const source = await openTiny(name, settings);
  return { source, model: await convert(source, 'gguf'), calibration: await calibrate(source, sizes) };
}

const lossOf = async (model, candidate, options) => {
  const [{ kl, cosine }] = (await evaluate(model, candidate, { ...UNSEEN, ...options })).results;
  return kl ?? 1 - cosine;
};

describe.each(['llama', 'llama-3', 'gemma3', 'gpt2', 'gpt-neox', 'bert-mean'])('%s', (name) => {
  test('loses less than with importance alone, and about what its plan predicts', async () => {
    const { model, calibration } = await calibrated(name);
    const analysis = await analyze(model, 'q5_0', { calibration });
    const { range } = await plan(model, analysis, { format: 'gguf', maxBytes: Infinity });
    const chosen = await plan(model, analysis, { format: 'gguf', maxBytes: range.min });
    const loss = await lossOf(model, chosen, { calibration });
    expect(loss).toBeLessThan(await lossOf(model, chosen, { importance: calibration.importance }));
    const [predicted, other] =
      name === 'bert-mean' ? ['predictedDrift', 'predictedKl'] : ['predictedKl', 'predictedDrift'];
    expect(chosen[other]).toBeUndefined();
    expect(chosen[predicted] / loss).toBeGreaterThan(0.5);
    // The damping hides how much feedback can do in this random GPT-2, whose inputs hardly vary.
    expect(chosen[predicted] / loss).toBeLessThan(name === 'gpt2' ? 4 : 2);
  });
});

describe('one calibration', () => {
  let source, model, calibration, analysis;
  beforeAll(async () => {
    const folder = tempFolder();
    writeFiles(folder, hfFiles(HF_MODELS.llama));
    source = await open(folder);
    [model, calibration] = [await convert(source, 'gguf'), await calibrate(source, SEEN)];
    analysis = await analyze(model, LADDER, { calibration });
    return () => removeFolder(folder);
  });
  const planned = (options, from = analysis) => plan(model, from, { format: 'gguf', ...options });

  test('later layers make up for earlier ones', async () => {
    // With fewer tokens, the gain is within the noise.
    const longer = await calibrate(model, { tokens: idsFrom(1, 3072), context: 32, windows: 96 });
    const corrected = await lossOf(model, 'q4_0', { calibration: longer });
    calibrators.get(longer).measured.corrects = false;
    expect(corrected).toBeLessThan(0.95 * (await lossOf(model, 'q4_0', { calibration: longer })));
  });

  test.each([
    'int4:block=32',
    'uint5:axis=1',
    'int5',
    'nf4',
    'mxfp4',
    'nvfp4',
    'fp6_e2m3:axis=0',
    'int4:axis=0,tile=8x8',
  ])('%s gains too, as safetensors of the usual size', async (scheme) => {
    const bytes = await written(model, scheme, { format: 'safetensors', calibration });
    expect(bytes.length).toBe(await writtenBytes(model, scheme, { format: 'safetensors', calibration }));
    const plain = await written(model, scheme, { format: 'safetensors' });
    expect(Math.abs(bytes.length - plain.length)).toBeLessThan(64);
    expect(await lossOf(source, await open(bytes))).toBeLessThan(await lossOf(source, await open(plain)));
  });

  test('the analysis and the bytes do not depend on the workers', async () => {
    const bytes = await written(model, 'q4_0', { format: 'gguf', calibration, workers: 0 });
    for (const workers of [2, 3]) {
      const again = await calibrate(source, { ...SEEN, workers });
      expect(await analyze(model, LADDER, { calibration: again, workers })).toEqual(analysis);
      expect(bytes.equals(await written(model, 'q4_0', { format: 'gguf', calibration: again, workers }))).toBe(true);
    }
  });

  test('a plan gives its exact size, and what is not rounded is as without a calibration', async () => {
    const pin = { '*.attn_q.weight': 'keep', 'blk.0.ffn_up.weight': 'fp16', 'token_embd.weight': 'bf16' };
    const { range } = await planned({ maxBytes: Infinity, pin });
    const chosen = await planned({ maxBytes: range.min, pin });
    const bytes = await written(model, chosen, { calibration });
    expect(bytes.length).toBe(chosen.bytes);
    const [ours, plain] = [await readAll(bytes), await readAll(await written(model, chosen))];
    const differing = Object.keys(plain).filter((name) => String(ours[name]) !== String(plain[name]));
    expect(differing).toEqual(chosen.tensors.filter(({ scheme }) => scheme === 'q4_0').map(({ name }) => name));
    expect(chosen.predictedKl).toBeUndefined();
    expect(chosen.notices.join()).toContain('was not analysed');
  });

  test('a saved analysis plans any size, and the smallest for a limit on KL', async () => {
    const saved = parseAnalysis(JSON.stringify(analysis));
    const { range } = await planned({ maxBytes: Infinity }, saved);
    const small = await planned({ maxBytes: range.min }, saved);
    const maxKl = small.predictedKl / 5;
    const chosen = await planned({ maxKl }, saved);
    expect(chosen).toMatchObject({ calibrated: true, maxBytes: chosen.bytes });
    expect(chosen.predictedKl).toBeLessThanOrEqual(maxKl);
    expect((await planned({ maxBytes: chosen.bytes - 1 }, saved)).predictedKl).toBeGreaterThan(maxKl);
    expect((await planned({ maxKl: 1e9 })).bytes).toBe(range.min);
  });

  test('a pin takes the prediction of its stored type, whatever its fit', async () => {
    const pinnedTo = (scheme) => planned({ maxKl: 1, pin: { 'token_embd.weight': scheme } });
    const chosen = await pinnedTo('q5_0:fit=mse');
    expect(chosen.predictedKl).toBe((await pinnedTo('q5_0')).predictedKl);
    expect(byName(chosen.tensors, 'scheme')['token_embd.weight']).toBe('q5_0:fit=mse');
    await expect(pinnedTo('q4_1')).rejects.toThrow('"token_embd.weight" is pinned to q4_1, which was not analysed');
  });

  test('the plan follows the sensitivities, and no role', async () => {
    const name = 'blk.1.attn_q.weight';
    const tensors = analysis.tensors.map((each) => ({ ...each, sensitivity: each.name === name ? 1e6 : 1e-6 }));
    const { range } = await planned({ maxBytes: Infinity });
    const chosen = await planned({ maxBytes: range.min + 4200 }, { ...analysis, tensors });
    expect(byName(chosen.tensors, 'scheme')).toMatchObject({ [name]: 'q8_0', 'blk.1.attn_v.weight': 'q4_0' });
  });

  test('a calibrated plan that is written without the calibration gets a notice', async () => {
    const notices = [];
    await written(model, await planned({ maxKl: 1 }), { onNotice: (notice) => notices.push(notice) });
    expect(notices.join()).toContain('worse than the plan predicts');
    expect((await evaluate(model, await planned({ maxKl: 1 }), SMALL)).notices.join()).toContain('worse than the plan');
  });

  test('progress never falls, and ends at 1', async () => {
    const seen = [[], []];
    const watch = (list) => ({ onProgress: ({ fraction }) => list.push(fraction) });
    await analyze(model, 'q4_0', { calibration: await calibrate(model, SMALL), ...watch(seen[0]) });
    await written(model, 'q4_0', { format: 'gguf', calibration, ...watch(seen[1]) });
    for (const fractions of seen) {
      expect(fractions).toEqual(fractions.toSorted((a, b) => a - b));
      expect(fractions.filter((each) => each > 0.1 && each < 0.7).length).toBeGreaterThan(3);
      expect(fractions.at(-1)).toBe(1);
    }
  });

  test.each([0, 2])('a signal stops it on %i workers, and the calibration still works', async (workers) => {
    const fresh = await calibrate(model, SMALL);
    const stopping = () => {
      const controller = new AbortController();
      const onProgress = ({ fraction }) => fraction > 0.3 && controller.abort();
      return { calibration: fresh, workers, signal: controller.signal, onProgress };
    };
    await expect(analyze(model, 'q4_0', stopping())).rejects.toMatchObject({ code: 'ABORTED' });
    await expect(written(model, 'q4_0', { format: 'gguf', ...stopping() })).rejects.toMatchObject({ code: 'ABORTED' });
    expect((await analyze(model, 'q4_0', { calibration: fresh })).calibration).toEqual({
      kind: 'language',
      tokens: 48,
      thin: true,
    });
  });

  test('refusals name the cause', async () => {
    const writing = (target, options) => () =>
      write(target, 'q4_0', { format: 'safetensors', calibration, ...options });
    expect(writing(source)).toThrow(/convert\(model, 'gguf'\)/);
    expect(writing(await convert(await openTiny('llama'), 'gguf'))).toThrow(/another model, or from other files/);
    expect(writing(model, { importance: calibration.importance })).toThrow(/not both/);
    expect(writing(model, { calibration: { ...calibration } })).toThrow(/that calibrate\(\) gave/);
    expect(writing(model, { calibration: await calibrate(model, { ...SMALL, importanceOnly: true }) })).toThrow(
      /importanceOnly/,
    );
    await expect(writtenBytes(model, 'adaptive:tol=0.1', { format: 'safetensors', calibration })).rejects.toThrow(
      /fixed size of grid/,
    );

    await expect(planned({ maxKl: 0 })).rejects.toThrow(/maxKl/);
    await expect(planned({ maxKl: 1, maxBytes: 1e6 })).rejects.toThrow(/not both/);
    await expect(planned({ maxKl: 1 }, await analyze(model, LADDER))).rejects.toThrow(/made with a calibration/);
    await expect(planned({ maxKl: 1e-9, pin: { '*': 'q4_0' } })).rejects.toMatchObject({ code: 'BUDGET_TOO_SMALL' });
    const tensors = analysis.tensors.map(({ sensitivity, ...rest }) => rest);
    await expect(planned({ maxKl: 1 }, { ...analysis, tensors })).rejects.toThrow(/has no sensitivity/);
  });
});

test('an embedding model has no limit on KL', async () => {
  const { model, calibration } = await calibrated('bert-mean', SMALL);
  const analysis = await analyze(model, LADDER, { calibration });
  await expect(plan(model, analysis, { format: 'gguf', maxKl: 0.1 })).rejects.toThrow(/no KL divergence/);
});

test.each([
  ['six tokens', [1, 2, 3, 4, 5, 6]],
  ['one token again and again', Array(64).fill(7)],
])('a text of %s gives a warning, and a file about as good as none does', async (_, tokens) => {
  const { model, calibration } = await calibrated('llama-3', { tokens });
  const saved = parseAnalysis(JSON.stringify(await analyze(model, LADDER, { calibration })));
  for (const { notices } of [calibration, await plan(model, saved, { format: 'gguf', maxKl: 1 })]) {
    expect(notices.join()).toContain('too short or too repetitive');
  }
  expect(await lossOf(model, 'q4_0', { calibration })).toBeLessThan(2 * (await lossOf(model, 'q4_0')));
});

test('safetensors takes entries of awkward lengths, which go out of turn', async () => {
  const { source, model, calibration } = await calibrated('gpt2', SEEN, { n_inner: 37, n_embd: 36 });
  const file = (options) => written(model, 'int3:axis=0', { format: 'safetensors', ...options }).then(open);
  expect(await lossOf(source, await file({ calibration }))).toBeLessThan(await lossOf(source, await file()));
});

test('a varied text of 1,024 tokens gets no warning', async () => {
  const { calibration } = await calibrated('llama-3', { tokens: idsFrom(3, 1024), context: 32, windows: 32 });
  expect(calibration.notices).toEqual([]);
});
