// What `evaluate` measures, and on which tokens.
import { analyze, assign, convert, open, plan } from 'quantscope/models';
import { calibrate, evaluate } from 'quantscope/run';
import { describe, expect, test } from 'vitest';
import { runBatches } from '../../../dist/lib/run/batches.js';
import { prepare } from '../../../dist/lib/run/job.js';
import { bytesOf } from '../../support/bytes.js';
import { HF_MODELS, hfFiles, hfTensors } from '../../support/hf-models.js';
import { writtenSafetensors } from '../../support/model-io.js';
import { folderWith } from '../../support/vitest/files.js';
import { saying } from '../../support/vitest/matchers.js';
import { asGguf, idsOf, openTiny, SMALL } from './support.js';

/** The tiny models are untrained. */
const RANDOM = saying('hardly predicts this text');

const sum = (values) => values.reduce((total, value) => total + value, 0);
const mean = (values) => sum(values) / values.length;
const near = (value) => ({
  asymmetricMatch: (found) => Math.abs(found / value - 1) < 1e-4,
  toString: () => `${value}`,
});
const cutInto = (values, length) =>
  Array.from({ length: values.length / length }, (_, i) => [...values.slice(i * length, (i + 1) * length)]);
const figuresOf = ({ label: _, ...figures }) => figures;

/** A model's logits or embeddings, from a pass of its own over SMALL. */
async function outputsOf(model, firstScored) {
  const { signal } = new AbortController();
  const { network } = await prepare(model, 'a model', signal);
  const batch = { networks: [network], windows: cutInto(SMALL.tokens, 16).map((ids) => Int32Array.from(ids)) };
  const running = { workers: 0, signal, onFraction() {} };
  const values = [];
  for await (const [{ outputs }] of runBatches('compare', batch, () => ({ firstScored, keepsLogits: true }), running)) {
    values.push(...outputs);
  }
  return values;
}

function logSoftmax(logits) {
  const total = Math.log(sum(logits.map(Math.exp)));
  return logits.map((logit) => logit - total);
}

describe('the figures', () => {
  // The logits of the second are made in three stretches.
  test.each([288, 4500])('follow from the logits, with a vocabulary of %i', async (size) => {
    const model = await openTiny('llama', { vocab_size: size });
    const other = await asGguf(model, 'q4_0');
    const [p, q] = await Promise.all(
      [model, other].map(async (m) => cutInto(await outputsOf(m, 8), size).map(logSoftmax)),
    );
    const targets = cutInto(SMALL.tokens, 16).flatMap((ids) => ids.slice(9));
    const kls = p.map((row, at) => sum(row.map((log, id) => Math.exp(log) * (log - q[at][id]))));
    const perplexity = (rows) => Math.exp(-mean(rows.map((row, at) => row[targets[at]])));
    const top = (row) => row.indexOf(Math.max(...row));
    const sorted = kls.toSorted((a, b) => b - a);
    const changes = sorted.slice(0, 5).map((kl) => {
      const at = kls.indexOf(kl);
      const [window, position] = [Math.floor(at / 7), 8 + (at % 7)];
      const text = SMALL.tokens.slice(16 * window, 16 * window + position + 1).join(' ');
      return {
        window,
        position,
        kl: near(kl),
        text,
        next: `${targets[at]}`,
        originalTop: `${top(p[at])}`,
        top: `${top(q[at])}`,
      };
    });

    const evaluation = await evaluate(model, other, SMALL);
    expect(evaluation).toMatchObject({ version: 1, kind: 'language', tokens: 21, windows: 3, context: 16 });
    expect(evaluation.perplexity).toEqual(near(perplexity(p)));
    expect(evaluation.results[0]).toMatchObject({
      label: 'other.gguf',
      bytes: sum(other.tensors.map(({ byteLength }) => byteLength)),
      kl: near(mean(kls)),
      klError: near(Math.sqrt(sum(kls.map((kl) => (kl - mean(kls)) ** 2)) / 20 / 21)),
      // 0.99 × 20 = 19.8 places up from the least.
      kl99: near(0.8 * sorted[0] + 0.2 * sorted[1]),
      perplexity: near(perplexity(q)),
      sameTop: mean(p.map((row, at) => Number(top(row) === top(q[at])))),
      changes,
    });
    expect(JSON.parse(JSON.stringify(evaluation))).toEqual(evaluation);
  });

  test('of an embedding model follow from its embeddings', async () => {
    const model = await openTiny('bert-mean');
    const other = await asGguf(model, 'q4_0');
    const [a, b] = [cutInto(await outputsOf(model, 0), 64), cutInto(await outputsOf(other, 0), 64)];
    const gaps = a.map((x, i) => 1 - sum(x.map((v, j) => v * b[i][j])) / Math.hypot(...x) / Math.hypot(...b[i]));
    const { kind, tokens, results } = await evaluate(model, other, SMALL);
    const [{ cosine, worstCosine, changes, kl }] = results;
    expect([kind, tokens, kl]).toEqual(['embedding', 48, undefined]);
    expect([1 - cosine, 1 - worstCosine]).toEqual([near(mean(gaps)), near(Math.max(...gaps))]);
    expect(changes[0].window).toBe(gaps.indexOf(Math.max(...gaps)));
  });

  test('show a state that is a tenth too large as 20 dB, from its layer on', async () => {
    const model = HF_MODELS['bert-mean'];
    const tensors = hfTensors(model).map(([name, dtype, shape, bytes]) => {
      const scale = name.startsWith('encoder.layer.1.output.LayerNorm') ? 1.1 : 1;
      return [name, dtype, shape, bytesOf(new Float32Array(Uint8Array.from(bytes).buffer).map((x) => x * scale))];
    });
    const other = await open(folderWith(hfFiles(model, tensors)));
    const { results } = await evaluate(await openTiny('bert-mean'), other, SMALL);
    expect(results[0].layers).toEqual([{ sqnrDb: null }, { sqnrDb: near(20) }]);
  });

  test.each(Object.keys(HF_MODELS))('of %s against itself are exact', async (name) => {
    const model = await openTiny(name);
    const { results, perplexity } = await evaluate(model, model, SMALL);
    const exact = HF_MODELS[name].pooling
      ? { cosine: 1, worstCosine: 1 }
      : { kl: 0, klError: 0, kl99: 0, sameTop: 1, perplexity };
    expect(results[0]).toMatchObject({ ...exact, changes: [] });
    expect(new Set(results[0].layers.map(({ sqnrDb }) => sqnrDb))).toEqual(new Set([null]));
  });
});

describe('a candidate', () => {
  /** A plan that uses more than one scheme. */
  async function mixed(model, schemes, format) {
    const analysis = await analyze(model, schemes);
    const { range } = await plan(model, analysis, { format, maxBytes: Infinity });
    return plan(model, analysis, { format, maxBytes: range.min + 20_000 });
  }

  async function expectAlike(model, candidates, options) {
    const [file, ...others] = (await evaluate(model, candidates, { ...SMALL, ...options })).results;
    expect(file.kl).toBeGreaterThan(0);
    for (const other of others) expect(figuresOf(other)).toEqual(figuresOf(file));
    return file.kl;
  }

  test.each(['llama', 'gpt2'])('of %s gives what its GGUF file does', async (name) => {
    const model = await openTiny(name);
    const gguf = await convert(model, 'gguf');
    const plain = await expectAlike(model, [await asGguf(model, 'q4_0'), 'q4_0', await assign(gguf, 'q4_0')]);
    const planned = await mixed(gguf, 'q4_0 q8_0', 'gguf');
    expect(await expectAlike(model, [await asGguf(model, planned), planned])).toBeLessThan(plain);
    const { importance } = await calibrate(model, SMALL);
    const weighted = await expectAlike(model, [await asGguf(model, 'q4_0', { importance }), 'q4_0'], { importance });
    expect(weighted).not.toBe(plain);
  });

  test.each(['llama', 'gpt2'])(
    'of %s gives what its safetensors file does, with or without its folder',
    async (name) => {
      const model = await openTiny(name);
      const bytes = await writtenSafetensors(model, 'int4:block=32');
      const files = [await openTiny(name, {}, { 'model.safetensors': bytes }), await open(bytes)];
      await expectAlike(model, [...files, 'int4:block=32', await assign(model, 'int4:block=32')]);
      const planned = await mixed(model, 'int4 int8', 'safetensors');
      await expectAlike(model, [await open(await writtenSafetensors(model, planned)), planned]);
    },
  );

  test('may be a scheme that GGUF cannot hold, when the original is GGUF', async () => {
    const model = await asGguf(await openTiny('llama'), 'fp16');
    await expectAlike(model, [await open(await writtenSafetensors(model, 'int4:axis=0')), 'int4:axis=0']);
  });

  test('does not depend on the others, or on the workers', async () => {
    const model = await openTiny('gemma3', { num_hidden_layers: 1 });
    const options = { tokens: idsOf(2400), context: 48, windows: 50 };
    const [alone, ...pooled] = await Promise.all(
      [0, 1, 3].map((workers) => evaluate(model, ['q8_0', 'q4_0'], { ...options, workers })),
    );
    expect(pooled).toEqual([alone, alone]);
    expect((await evaluate(model, 'q4_0', options)).results).toEqual([alone.results[1]]);
  });

  test.each([
    [
      'a fallback',
      () => openTiny('llama'),
      'q4_k',
      '16 of the 16 quantized tensors do not suit q4_k, so those are in q5_0',
    ],
    ['a quantized original', async () => asGguf(await openTiny('llama'), 'q8_0'), 'q4_0', 'already quantized (Q8_0)'],
    ['a lost sliding window', () => openTiny('mistral', { sliding_window: 8 }), 'q4_0', 'no sliding window'],
  ])('comes with a notice of %s', async (_, opened, scheme, words) => {
    expect((await evaluate(await opened(), scheme, SMALL)).notices).toContainEqual(saying(words));
  });
});

describe('the text', () => {
  const TEXT = 'Quick brown foxes jump over a lazy dog, and wake him up.';
  /** The byte tokenizer's ids are the bytes, and TEXT lacks its one merge. */
  const bytes = [...Buffer.from(TEXT)];
  const sizes = { context: 16, windows: 3 };

  test('is cut into windows, which start with BOS only if the model does', async () => {
    const perplexityOf = async (model, options) => (await evaluate(model, [], { ...sizes, ...options })).perplexity;
    const plain = await openTiny('llama');
    expect(await perplexityOf(plain, { text: TEXT })).toBe(await perplexityOf(plain, { tokens: bytes }));
    const tokenizer = JSON.parse(hfFiles(HF_MODELS.llama)['tokenizer.json']);
    const single = [{ SpecialToken: { id: '<|end|>', type_id: 0 } }, { Sequence: { id: 'A', type_id: 0 } }];
    const tokens = { '<|end|>': { id: '<|end|>', ids: [257], tokens: ['<|end|>'] } };
    tokenizer.post_processor = { type: 'TemplateProcessing', single, pair: single, special_tokens: tokens };
    const marked = await openTiny('llama', {}, { 'tokenizer.json': JSON.stringify(tokenizer) });
    const withBos = [257, ...bytes].map((id, at) => (at % 16 === 0 ? 257 : id));
    expect(await perplexityOf(marked, { text: TEXT })).toBe(await perplexityOf(plain, { tokens: withBos }));
  });

  test('is shown where it changed most', async () => {
    const { results } = await evaluate(await openTiny('llama'), 'q4_0', { text: TEXT, ...sizes });
    expect(results[0].changes).toHaveLength(5);
    for (const { window, position, text, next } of results[0].changes) {
      expect(text + next).toBe(TEXT.slice(16 * window, 16 * window + position + 2));
    }
  });

  test("is bundled, and fills eight windows of the model's context if that is under 512", async () => {
    const evaluation = await evaluate(await openTiny('llama'), []);
    expect(evaluation).toMatchObject({ windows: 8, context: 256, tokens: 8 * 127, results: [], notices: [RANDOM] });
  });

  test.each([
    [40, { windows: 2, context: 16, tokens: 14 }, 'fills 2 windows of 16, not 3 of 16'],
    [9, { windows: 1, context: 9, tokens: 4 }, 'fills 1 window of 9, not 3 of 16'],
  ])('of %i tokens is too short, and says so', async (length, extent, words) => {
    const evaluation = await evaluate(await openTiny('llama'), [], { ...sizes, text: TEXT.slice(0, length) });
    expect(evaluation).toMatchObject({ ...extent, notices: [saying(words), RANDOM] });
  });

  test('is split into sentences for an embedding model', async () => {
    const { windows, results, notices } = await evaluate(await openTiny('bert-cls'), 'q4_0', {
      text: 'One cat. Two dogs!\n---\nWhy?',
    });
    expect([windows, notices]).toEqual([3, [saying('pooler'), saying('less certain')]]);
    expect(results[0].changes.map(({ text }) => text).sort()).toEqual(['One cat.', 'Two dogs!', 'Why?']);
  });

  const wide = (text) => Buffer.from(text, 'utf16le');
  test.each([
    ['UTF-8', (text) => Buffer.from(text)],
    ['UTF-8 with a mark and CRLF', (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`)],
    ['UTF-16', (text) => wide(`\ufeff${text}`)],
    ['UTF-16, big-endian', (text) => wide(`\ufeff${text}`).swap16()],
    ['UTF-32', (text) => bytesOf(Uint32Array.from(`\ufeff${text}`, (char) => char.codePointAt(0)))],
  ])('may be a file in %s', async (_, encode) => {
    const [model, text] = [await openTiny('llama'), '你好世界你好世界，café\nand a second line\n'];
    expect(await evaluate(model, [], { text: encode(text) })).toEqual(await evaluate(model, [], { text }));
  });
});

test('a notice names a setting that differs, and a text that repeats itself', async () => {
  const [mean, first] = [await openTiny('bert-mean'), await openTiny('bert-cls')];
  const noticesOf = async (...given) => (await evaluate(...given)).notices.join();
  expect(await noticesOf(mean, first, SMALL)).toContain('differs from the original in its settings (pooling)');
  expect(await noticesOf(mean, await asGguf(mean, 'q8_0'), SMALL)).not.toContain('differs');
  const options = { text: 'ab ab '.repeat(100), context: 32, windows: 4 };
  expect(await noticesOf(await openTiny('llama'), [], options)).toMatch(/only \d different tokens among 128/);
});

test('passages spell out the text with the figures of each token or sentence', async () => {
  const [model, text] = [await openTiny('llama'), 'The quick brown fox jumps over the lazy dog, and runs far away.'];
  const resultOf = async (...given) => (await evaluate(...given)).results[0];
  const { passages, kl, sameTop, changes } = await resultOf(model, 'q4_0', { text, passages: true });
  const [[lead, ...scored]] = passages;
  expect([lead.kl, passages[0].map((piece) => piece.text).join('')]).toEqual([undefined, text]);
  expect(mean(scored.map((piece) => piece.kl))).toEqual(near(kl));
  expect(scored.filter(({ top }) => top === undefined).length / scored.length).toBe(sameTop);
  expect(scored.find((piece) => piece.kl === changes[0].kl).text).toBe(changes[0].next);

  const wide = await resultOf(model, 'q4_0', { text: `${text}你好世界`, passages: true });
  expect(wide.passages[0].slice(-4).map((piece) => piece.text)).toEqual([...'你好世界']);
  expect(Math.max(...wide.passages[0].slice(1).map((piece) => piece.kl))).toBe(wide.changes[0].kl);

  const embedded = await resultOf(await openTiny('bert-cls'), 'q4_0', { text: 'One cat. Two dogs!', passages: true });
  expect(embedded.passages.flat().map((piece) => piece.text)).toEqual(['One cat.', 'Two dogs!']);
  expect(Math.min(...embedded.passages.flat().map((piece) => piece.cosine))).toBe(embedded.worstCosine);
  expect(await resultOf(model, 'q4_0', { text })).not.toHaveProperty('passages');
  await expect(evaluate(model, [], { passages: 1 })).rejects.toThrow('passages must be true or false');
});

test('a notice says where few tokens are scored, or the tokenizer does not know the text', async () => {
  const [model, encoder] = [await openTiny('llama'), await openTiny('bert-cls')];
  expect((await evaluate(model, 'q4_0', SMALL)).notices).toEqual([saying('Only 21 tokens were scored')]);
  expect((await evaluate(model, 'q4_0', { tokens: idsOf(256), context: 256, windows: 1 })).notices).toEqual([]);
  const noticesOn = async (text) => (await evaluate(encoder, 'q4_0', { text })).notices.join();
  expect(await noticesOn('ሰላም ለዓለም እንዴት ናችሁ ዛሬ')).toMatch(/does not know \d+% of the text's tokens/);
  expect(await noticesOn('One cat. Two dogs!')).not.toContain('does not know');
});

test.each(['', 'a', 'ab', 'abcd'])(
  'no character is cut where scoring starts or a change is shown, after "%s"',
  async (start) => {
    const text = `${start}孩子们在草地上跑来跑去玩得很开心🙂`;
    const [{ passages, changes }] = (await evaluate(await openTiny('llama'), 'q4_0', { text, passages: true })).results;
    expect(passages[0].map((piece) => piece.text).join('')).toBe(text);
    for (const change of changes) expect(text).toContain(change.text + change.next);
  },
);

test('a model that lacks a tensor is named', async () => {
  const files = hfFiles(HF_MODELS.llama);
  const config = JSON.stringify({ ...HF_MODELS.llama.config, num_hidden_layers: 9 });
  const broken = await open(folderWith({ ...files, 'config.json': config }));
  await expect(evaluate(await openTiny('llama'), broken, SMALL)).rejects.toThrow(
    /^Cannot run (?!the original).*it lacks/,
  );
  await expect(evaluate(broken, [], SMALL)).rejects.toThrow(/^Cannot run the original: it lacks/);
});

test.each(['_orig_mod.', 'state_dict.module.'])(
  'a checkpoint whose names start with %s is the same model',
  async (start) => {
    const tensors = hfTensors(HF_MODELS.llama).map(([name, ...rest]) => [start + name, ...rest]);
    const wrapped = await open(folderWith(hfFiles(HF_MODELS.llama, tensors)));
    const [plain, resultsOf] = [
      await openTiny('llama'),
      async (model) => (await evaluate(model, 'q4_0', SMALL)).results,
    ];
    expect((await evaluate(plain, wrapped, SMALL)).results[0].kl).toBe(0);
    expect(await resultsOf(wrapped)).toEqual(await resultsOf(plain));
  },
);
