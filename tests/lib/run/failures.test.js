// Refusals, NaN, progress, cancellation, and what is left behind.
import { getEventListeners } from 'node:events';
import { readdirSync } from 'node:fs';
import { assign, open } from 'quantscope/models';
import { calibrate, checkRunnable, evaluate } from 'quantscope/run';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { contentsOf } from '../../../dist/lib/models/tensors/contents.js';
import { bytesOf } from '../../support/bytes.js';
import { entry } from '../../support/gguf.js';
import { HF_MODELS, hfFiles, hfTensors } from '../../support/hf-models.js';
import { ggufFile } from '../../support/models.js';
import { folderWith } from '../../support/vitest/files.js';
import { expectFailure } from '../../support/vitest/matchers.js';
import { idsOf, openTiny, SMALL } from './support.js';

const llama = (settings, files) => openTiny('llama', settings, files);
const ggufOf = (architecture, ...settings) =>
  open(ggufFile({ 'token_embd.weight': [4, 32] }, [entry.string('general.architecture', architecture), ...settings]));
const LLAMA_SIZES = [
  'embedding_length',
  'feed_forward_length',
  'context_length',
  'block_count',
  'attention.head_count',
];
const sized = [
  ...LLAMA_SIZES.map((key) => entry.u32(`llama.${key}`, 2)),
  entry.u32('llama.rope.dimension_count', 0),
  entry.f32('llama.attention.layer_norm_rms_epsilon', 1e-5),
];

function useTemporaryFolder() {
  const folder = folderWith({});
  vi.stubEnv('TMPDIR', folder);
  onTestFinished(() => vi.unstubAllEnvs());
  return () => readdirSync(folder);
}

describe('before any progress', () => {
  async function expectRefused(runs, options, code, message) {
    const onProgress = vi.fn();
    for (const run of runs) await expectFailure(run({ ...options, onProgress }), code, message);
    expect(onProgress).not.toHaveBeenCalled();
  }
  const comparing = (model, candidates) =>
    [evaluate, checkRunnable].map((run) => (options) => run(model, candidates, options));
  const allOf = (model) => [...comparing(model, 'q8_0'), (options) => calibrate(model, options)];

  test.each([
    ['an unknown architecture', () => ggufOf('mamba'), 'UNSUPPORTED', /"mamba".*use:\n {2}llama-perplexity/],
    [
      'an unknown setting',
      () => ggufOf('llama', ...sized, entry.u32('llama.expert_count', 8)),
      'UNSUPPORTED',
      /expert_count is 8/,
    ],
    ['missing tensors', () => ggufOf('llama', ...sized), 'INVALID_FILE', /token_embd/],
    [
      'an unknown folder',
      () => llama({ model_type: 'mamba', architectures: ['MambaForCausalLM'] }),
      'UNSUPPORTED',
      /convert_hf_to_gguf.*\n {2}llama-quantize.*\n {2}llama-perplexity/,
    ],
    [
      'weights without their folder',
      () => open(hfFiles(HF_MODELS.llama)['model.safetensors']),
      'NOT_FOUND',
      /config\.json/,
    ],
  ])('%s is refused', async (_, opened, code, message) => expectRefused(allOf(await opened()), SMALL, code, message));

  test.each([
    [{ context: 257 }, 'INVALID_ARGUMENT', /257 tokens is beyond the model's, which is 256/],
    [{ context: 5 }, 'INVALID_ARGUMENT', /context/],
    [{ windows: 0 }, 'INVALID_ARGUMENT', /windows/],
    [{ window: 2 }, 'INVALID_ARGUMENT', /window/],
    [{ text: 'Hi' }, 'INVALID_ARGUMENT', /has 2 tokens/],
    [{ text: '' }, 'INVALID_ARGUMENT', /has 0 tokens/],
    [{ text: 7 }, 'INVALID_ARGUMENT', /text/],
    [{ text: Uint8Array.from(idsOf(400)) }, 'INVALID_FILE', /binary/],
    [{ text: Buffer.from('Un café, sans sucre', 'latin1') }, 'INVALID_FILE', /not valid UTF-8/],
    [{ text: 'Some words', tokens: idsOf(9) }, 'INVALID_ARGUMENT', /not both/],
    [{ tokens: [...idsOf(9), 288] }, 'INVALID_ARGUMENT', /tokens\[9\]/],
  ])('wrong options are refused (%#)', async (options, code, message) =>
    expectRefused(allOf(await llama()), options, code, message),
  );

  const swapped = {
    'tokenizer.json': hfFiles(HF_MODELS.llama)['tokenizer.json'].replace('"a":97,"b":98', '"b":97,"a":98'),
  };
  test.each([
    ['a longer vocabulary', () => llama({ vocab_size: 300 }), 'INVALID_ARGUMENT', /300 tokens, not 288/],
    ['other tokens', () => llama({}, swapped), 'INVALID_ARGUMENT', /token 97 is "b", not "a"/],
    ['more layers', () => llama({ num_hidden_layers: 3 }), 'INVALID_ARGUMENT', /3 layers, not 2/],
    ['other shapes', () => llama({ intermediate_size: 64 }), 'INVALID_ARGUMENT', /ffn_.*has the shape/],
    ['a shorter context', () => llama({ max_position_embeddings: 8 }), 'INVALID_ARGUMENT', /context is 8 tokens/],
    ['no such scheme', () => 'int99', 'INVALID_SCHEME', /int99/],
    ["another model's plan", async () => assign(await openTiny('gpt2'), 'int8'), 'INVALID_ARGUMENT', /another model/],
  ])('a candidate with %s is refused', async (_, make, code, message) =>
    expectRefused(comparing(await llama(), ['q8_0', await make()]), SMALL, code, message),
  );

  test("importance with GGUF's names is refused for a scheme that GGUF cannot hold", async () => {
    const model = await llama();
    const { importance } = await calibrate(model, SMALL);
    await expectRefused(
      comparing(model, 'int4'),
      { ...SMALL, importance },
      'INVALID_ARGUMENT',
      /int4 is written as safetensors/,
    );
  });

  test('an embedding model needs a candidate', async () => {
    await expectFailure(evaluate(await openTiny('bert-mean'), [], SMALL), 'INVALID_ARGUMENT', /no figure of its own/);
  });
});

test.each([
  ['NaN in a weight', 'mlp.up_proj', Number.NaN, /In broken, NaN or infinity begins in the tensor blk\.1\.ffn_up/],
  [
    'an overflow',
    'post_attention_layernorm',
    1e25,
    /In broken, NaN or infinity begins in the input of blk\.1\.ffn_down/,
  ],
])('%s names its layer', async (_, part, value, message) => {
  const tensors = hfTensors(HF_MODELS.mistral);
  const row = tensors.find(([name]) => name === `model.layers.1.${part}.weight`);
  row[3] = bytesOf(new Float32Array(row[3].length / 4).fill(value));
  const files = Object.entries(hfFiles(HF_MODELS.mistral, tensors)).map(([name, bytes]) => [`broken/${name}`, bytes]);
  const [model, broken] = [await openTiny('mistral'), await open(`${folderWith(Object.fromEntries(files))}/broken`)];
  const left = useTemporaryFolder();
  for (const workers of [0, 2])
    await expectFailure(evaluate(model, ['q8_0', broken], { ...SMALL, workers }), 'NON_FINITE', message);
  await expectFailure(calibrate(broken, SMALL), 'NON_FINITE', /blk\.1\./);
  expect(left()).toEqual([]);
});

test('progress rises to 1 through both stages, and the temporary files go', async () => {
  const [model, seen, listeners] = [await openTiny('llama'), [], process.listenerCount('exit')];
  const left = useTemporaryFolder();
  // Every reading of the clock is a second later.
  let now = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => 1000 * ++now);
  onTestFinished(() => clock.mockRestore());
  await evaluate(model, ['q8_0', 'int4'], {
    ...SMALL,
    onProgress: (each) => seen.push({ ...each, files: left().length }),
  });
  const fractions = seen.map(({ fraction }) => fraction);
  expect(fractions).toEqual(fractions.toSorted((a, b) => a - b));
  expect([...new Set(seen.map(({ stage }) => stage))]).toEqual(['quantizing', 'running']);
  expect(seen.at(-1)).toEqual({ fraction: 1, stage: 'running', secondsLeft: 0, files: 2 });
  expect(seen.at(-10).secondsLeft).toBeGreaterThan(0);
  expect([left(), process.listenerCount('exit')]).toEqual([[], listeners]);
});

describe.each([0, 2])('with %i workers', (workers) => {
  test.each(['quantizing', 'running'])('a signal stops %s, and the model still works', async (when) => {
    const [model, controller] = [await openTiny('llama'), new AbortController()];
    const left = useTemporaryFolder();
    const onProgress = ({ stage }) => stage === when && controller.abort();
    await expectFailure(
      evaluate(model, 'q8_0', { ...SMALL, workers, onProgress, signal: controller.signal }),
      'ABORTED',
      /./,
    );
    expect(left()).toEqual([]);
    expect((await evaluate(model, 'q8_0', SMALL)).results[0].kl).toBeGreaterThan(0);
  });

  test('closing a candidate or the model stops the run', async () => {
    const [model, other] = [await openTiny('llama'), await openTiny('llama')];
    await expectFailure(
      evaluate(model, other, { ...SMALL, workers, onProgress: () => other.close() }),
      'DISPOSED',
      /closed/,
    );
    await expectFailure(calibrate(model, { ...SMALL, workers, onProgress: () => model.close() }), 'DISPOSED', /closed/);
  });
});

test('a run leaves nothing attached to its models', async () => {
  const [model, other] = [await llama(), await llama()];
  const listeners = () => [model, other].flatMap((each) => getEventListeners(contentsOf(each).closed, 'abort'));
  const before = listeners();
  await evaluate(model, [other, 'q8_0'], SMALL);
  await calibrate(model, SMALL);
  expect(listeners()).toEqual(before);
});

test('a temporary folder that cannot be written is named', async () => {
  const model = await openTiny('llama');
  useTemporaryFolder();
  vi.stubEnv('TMPDIR', `${process.env.TMPDIR}/missing`);
  await expectFailure(evaluate(model, 'q8_0', SMALL), 'IO', /temporary file in .*missing/);
});
