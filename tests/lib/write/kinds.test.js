// What a GGUF file's kind of model decides: the kept tensors, the label, the warnings and the exported command.
import { analyze, assign, checkWritable, exportPlan, open, plan, planSchemes } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { entry } from '../../support/gguf.js';
import { bf16Bits } from '../../support/halves.js';
import { byName, rewritten, written } from '../../support/model-io.js';
import { ggufFile } from '../../support/models.js';
import { noise } from '../../support/random.js';
import { expectError, saying } from '../../support/vitest/matchers.js';

const strings = (values) => Object.entries(values).map(([key, value]) => entry.string(key, value));
const ofKind = (architecture, more = {}) => strings({ 'general.architecture': architecture, ...more });
const ADAPTER = ofKind('llama', { 'general.type': 'adapter' });
const matrices = (names) => Object.fromEntries(names.split(' ').map((name) => [`${name}.weight`, [4, 64]]));

async function planOf(source, options, pin = []) {
  const model = await open(source);
  return plan(model, await analyze(model, 'q8_0', options), { format: 'gguf', maxBytes: 1e9, pin });
}

describe('kept tensors', () => {
  test.each([
    [
      ofKind('clip', { 'clip.projector_type': 'gemma3' }),
      'mm.input_projection mm.a.input_projection v.position_embd v.sam.blk.0.attn.pos_h a.blk.0.conv_dw a.blk.0.conv_pw1',
      'v.blk.0.ffn_up mm.0 a.blk.0.attn_q a.gen.vae.out',
    ],
    [ofKind('clip', { 'clip.gen.audio.projector_type': 'voxcpm2_gen' }), 'a.gen.vae.out', 'a.blk.0.attn_q'],
    [ofKind('qwen2moe'), 'blk.0.ffn_gate_inp_shexp blk.0.engram_gate blk.0.indexer.proj', 'blk.0.ffn_gate_shexp'],
    [ofKind('glm5-next'), 'blk.0.attn_k_b blk.0.hc_attn_fn blk.0.ssm_beta', 'blk.0.attn_q_b'],
    [ofKind('deepseek2'), 'blk.0.indexer.k_proj', 'blk.0.attn_k_b blk.0.attn_gate'],
    [ofKind('limite'), 'blk.0.attn_gate', 'blk.0.attn_q'],
    [ofKind('lfm2'), 'blk.0.shortconv.conv', 'blk.0.shortconv.in_proj'],
  ])('of kind %#', async (metadata, kept, quantized) => {
    const model = await open(ggufFile(matrices(`${kept} ${quantized}`), metadata));
    const { tensors } = await rewritten(model, 'q8_0');
    const inType = (type) => tensors.flatMap(({ name, dtype }) => (dtype === type ? name.slice(0, -7) : [])).join(' ');
    expect([inType('F32'), inType('Q8_0')]).toEqual([kept, quantized]);
    expect((await analyze(model, 'q8_0')).totals[0].kept).toBe(kept.split(' ').length);
  });

  test("a projector's kernels are not narrowed, but its experts are quantized", async () => {
    const tensors = {
      'mm.0.weight': [8, 4, 2, 2],
      'a.blk.0.conv_dw.weight': [64, 9],
      'v.blk.0.ffn_up_exps.weight': [2, 4, 32],
    };
    const result = await rewritten(await open(ggufFile(tensors, ofKind('clip'))), 'q8_0');
    expect(result.tensors.map(({ dtype }) => dtype)).toEqual(['F32', 'F32', 'Q8_0']);
  });

  test("an adapter's matrices follow the weight that they adapt", async () => {
    const tensors = {
      'blk.0.attn_q.weight.lora_a': [8, 256],
      'blk.0.attn_q.weight.lora_b': [64, 8],
      'blk.0.ffn_gate_inp.weight.lora_a': [8, 512],
    };
    const result = await rewritten(await open(ggufFile(tensors, ADAPTER)), 'q8_0');
    expect(result.tensors.map(({ dtype }) => dtype)).toEqual(['Q8_0', 'F16', 'F32']);
    expect(result.metadata['general.file_type']).toBe(7);
  });
});

describe('the label', () => {
  test('stays on a file whose types do not change', async () => {
    const q4k = { shape: [2, 256], type: 12, data: new Uint8Array(288) };
    const model = await open(ggufFile({ 'w.weight': q4k }, [entry.u32('general.file_type', 15)]));
    expect((await rewritten(model, 'keep')).metadata['general.file_type']).toBe(15);
  });

  test('follows the kept tensors if there are no others', async () => {
    const model = await open(ggufFile({ table: { shape: [2, 32], type: 30, data: bf16Bits(noise(64)) } }));
    expect((await rewritten(model, 'q8_0')).metadata['general.file_type']).toBe(32);
  });
});

describe('a fallback that saves nothing', () => {
  // 1e6 is beyond fp16.
  const bf16 = { shape: [40, 72], type: 30, data: bf16Bits(noise(2880).with(0, 1e6)) };
  const q40 = { shape: [4, 32], type: 2, data: new Uint8Array(72).fill(17) };
  const source = ggufFile({ 'a.weight': bf16, 'b.weight': q40, 'c.weight': [4, 72], 'd.weight': [4, 256] }, [], 1);
  const storedBytes = ({ tensors }) => tensors.reduce((sum, { byteLength }) => sum + byteLength, 0);

  test.each(['gguf', 'safetensors'])('is left out of the totals, assignments, plans and %s files', async (format) => {
    const model = await open(source);
    expect((await assign(model, 'q4_k')).tensors.map(({ scheme }) => scheme)).toEqual(['keep', 'keep', 'fp16', 'q4_k']);
    const result = await open(await written(model, 'q4_k', { format }));
    for (const name of ['a.weight', 'b.weight']) expect(await result.read(name)).toEqual(await model.read(name));
    for (const sample of [false, 2]) {
      const analysis = await analyze(model, 'q4_k', { sample });
      expect(analysis.totals[0]).toMatchObject({ bytes: storedBytes(result), kept: 2, fallbacks: 1, unfit: 0 });
      expect(analysis.tensors[0].reports[0]).toMatchObject({ fallback: 'keep', bytes: 5760, maxError: 0 });
      expect(analysis.tensors[0].flags).toContainEqual(expect.objectContaining({ message: saying('type is kept') }));
      for (const pin of [{}, { '*': 'q4_k' }, { '*': 'q5_k' }]) {
        const chosen = await plan(model, analysis, { format, maxBytes: 1e9, pin });
        expect(byName(chosen.tensors, 'scheme')).toMatchObject({ 'a.weight': 'keep', 'b.weight': 'keep' });
        expect(chosen.notices).toEqual([saying('already quantized')]);
        expect(await written(model, chosen)).toHaveLength(chosen.bytes);
      }
    }
  });

  test('is not confused with a scheme that was asked for', async () => {
    const model = await open(source);
    expect((await assign(model, 'fp16')).tensors[0].scheme).toBe('fp16');
    expect((await assign(model, 'Q8_0')).tensors[1].scheme).toBe('q8_0');
  });
});

test('an unknown kind of model gets a warning, for GGUF output', async () => {
  const modelOf = (metadata) => open(ggufFile(matrices('w'), metadata));
  const flux = await modelOf(ofKind('flux'));
  expect(checkWritable(flux, 'gguf')).toEqual([saying('does not know the architecture "flux"')]);
  expect(checkWritable(flux, 'safetensors')).toEqual([]);
  const projector = await modelOf(ofKind('clip', { 'clip.audio.projector_type': 'new' }));
  expect(checkWritable(projector, 'gguf')).toEqual([saying('projector type "new"')]);
  expect(checkWritable(await modelOf(ofKind('qwen3')), 'gguf')).toEqual([]);
  const notices = [];
  await rewritten(await modelOf([]), 'q8_0', { onNotice: (notice) => notices.push(notice) });
  expect(notices).toEqual([saying('names no architecture')]);
});

describe('exportPlan', () => {
  const LLAMA = ofKind('llama');
  const iq2 = { 'blk.0.attn_q.weight': { shape: [2, 256], type: 16, data: new Uint8Array(132) } };
  const nan = { 'output_norm.weight': { shape: [1], data: Float32Array.of(Number.NaN) } };
  const part = (index) =>
    new File(
      [ggufFile(matrices(`w${index}`), [...LLAMA, entry.u16('split.no', index), entry.u16('split.count', 2)])],
      `part${index}.gguf`,
    );

  test.each([
    ['adapters', ggufFile(matrices('w'), ADAPTER)],
    ['projectors', ggufFile(matrices('w'), ofKind('clip'))],
    ['architecture "flux"', ggufFile(matrices('w'), ofKind('flux'))],
    ['general.architecture', ggufFile(matrices('w'))],
    ['general.alignment', ggufFile(matrices('w'), LLAMA, 64)],
    ['"output_norm.weight"', ggufFile({ ...matrices('w'), ...nan }, LLAMA)],
    ['parts of a split model', [part(0), part(1)]],
  ])('refuses, naming %s', async (reason, source) => {
    const chosen = JSON.parse(JSON.stringify(await planOf(source)));
    expect(chosen.notExportable).toContain(reason);
    expectError(() => exportPlan(chosen), 'UNSUPPORTED', saying(reason));
  });

  test('needs an importance matrix to keep an IQ2 tensor', async () => {
    const source = ggufFile({ ...matrices('w'), ...iq2 }, LLAMA);
    const [importance, kept] = [{ 'w.weight': Array(64).fill(1) }, [['blk.0.attn_q.weight', 'keep']]];
    expect((await planOf(source, {}, kept)).notExportable).toContain('importance matrix');
    expect((await planOf(source, { importance }, kept)).notExportable).toBeUndefined();
  });

  test('names the first part, and holds the kept matrices to their types', async () => {
    const model = await open(ggufFile(matrices('blk.0.ffn_gate_inp_shexp'), ofKind('qwen2moe')));
    const chosen = await plan(model, await analyze(model, planSchemes('gguf')), { format: 'gguf', maxBytes: 1e9 });
    const { argv, tensorTypes } = exportPlan(chosen, { source: 'a-00002-of-00009/m-00002-of-00003.gguf' });
    expect(argv.at(-3)).toBe('a-00002-of-00009/m-00001-of-00003.gguf');
    expect(tensorTypes).toBe('^blk\\.0\\.ffn_gate_inp_shexp\\.weight$=f32\n');
  });
});
