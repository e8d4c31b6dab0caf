// What a written file records about its importance matrix, and what `write` and the command line tell.
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { analyze, open, plan, readImportance, write } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { bytesOf, f32, file } from '../../support/bytes.js';
import { fromRoot } from '../../support/folders.js';
import { entry } from '../../support/gguf.js';
import { rewritten, written, writtenSafetensors } from '../../support/model-io.js';
import { ggufFile, mixedModel, weight } from '../../support/models.js';
import { safetensors } from '../../support/safetensors.js';
import { folderWith } from '../../support/vitest/files.js';
import { expectError, saying } from '../../support/vitest/matchers.js';

const LLAMA = [entry.string('general.architecture', 'llama')];
const TENSORS = { 'token_embd.weight': [9, 32], 'blk.0.attn_q.weight': [8, 32], 'blk.0.attn_norm.weight': [32] };
const fixture = (form) => fromRoot(`tests/data/imatrix/moe.${form}`);
const recordOf = ({ metadata }) =>
  Object.fromEntries(Object.entries(metadata).filter(([key]) => key.startsWith('quantize.imatrix.')));

async function noticesOf(model, scheme, options) {
  const notices = [];
  await written(model, scheme, { format: 'gguf', ...options, onNotice: (notice) => notices.push(notice) });
  return notices;
}

describe('an importance matrix', () => {
  test.each(['gguf', 'dat'])('in the form %s is recorded, without folders', async (form) => {
    const result = await rewritten(await open(ggufFile(TENSORS)), 'q4_0', {
      importance: await readImportance(fixture(form)),
    });
    expect(recordOf(result)).toEqual({
      'quantize.imatrix.file': `moe.${form}`,
      'quantize.imatrix.dataset': 'calibration.txt',
      'quantize.imatrix.entries_count': 8,
      'quantize.imatrix.chunks_count': 2,
    });
    // Weights with no file replace the whole record.
    const again = await rewritten(result, 'q4_0', { importance: { 'token_embd.weight': Array(32).fill(1) } });
    expect(recordOf(again)).toEqual({ 'quantize.imatrix.entries_count': 1 });
  });

  test.each(['m.gguf', `${'é'.repeat(200)}.gguf`])('leaves a plan its exact size, under name %#', async (name) => {
    const model = await open(ggufFile(TENSORS, LLAMA));
    const importance = await readImportance(file(name, readFileSync(fixture('gguf'))));
    const chosen = await plan(model, await analyze(model, 'q4_0', { importance }), { format: 'gguf', maxBytes: 1e9 });
    const bytes = await written(model, chosen, { importance });
    expect(bytes).toHaveLength(chosen.bytes);
    expect(recordOf(await open(bytes))['quantize.imatrix.file']).toBe(name.slice(0, 63));
    expect(await written(model, chosen)).toHaveLength(chosen.bytes);
  });

  test('that a plan did not expect is recorded only if the budget has room', async () => {
    const model = await open(ggufFile(TENSORS, LLAMA));
    const importance = await readImportance(fixture('gguf'));
    const roomy = await plan(model, await analyze(model, 'q4_0'), { format: 'gguf', maxBytes: 1e9 });
    expect(recordOf(await rewritten(model, roomy, { importance }))).toHaveProperty(['quantize.imatrix.file']);
    const tight = { ...roomy, maxBytes: roomy.bytes };
    expect(await written(model, tight, { importance })).toHaveLength(tight.bytes);
    expect(await noticesOf(model, tight, { importance })).toEqual([saying('no room')]);
  });

  test('whose rows have other lengths is called that of another model', async () => {
    const importance = await readImportance(fixture('gguf'));
    const model = await open(ggufFile({ 'blk.0.attn_q.weight': [2, 160] }, LLAMA));
    expect(() => write(model, 'q4_0', { format: 'gguf', importance })).toThrow(
      /is for another model.*attn_q.*needs 160/,
    );
  });

  test('is told of the quantized tensors that it does not cover', async () => {
    const model = await open(ggufFile(TENSORS, LLAMA));
    const importance = await readImportance(fixture('gguf'));
    const notice = 'The importance matrix does not cover 1 of the 2 quantized tensors: "token_embd.weight".';
    expect(await noticesOf(model, 'q4_0', { importance })).toEqual([notice]);
    expect(await noticesOf(model, 'fp16', { importance })).toEqual([]);
    expect(await noticesOf(model, 'q4_0')).toEqual([]);
  });
});

test.each([0, 2])('NaN and infinity in kept tensors are copied, and reported, with %i workers', async (workers) => {
  const model = await open(
    safetensors([
      weight('w', [2, 32]),
      ['nan', 'F32', [2], f32([1, Number.NaN])],
      ['half', 'F16', [2], bytesOf(Uint16Array.of(0, 0xfc00))],
      ['double', 'F64', [2], bytesOf(Float64Array.of(1, Number.NaN))],
      ['large', 'F64', [1], bytesOf(Float64Array.of(1e300))],
      ['integer', 'I32', [1], bytesOf(Int32Array.of(-1))],
    ]),
  );
  const options = { format: 'safetensors', workers };
  expect(await noticesOf(model, 'int8', options)).toEqual([
    saying('from "nan", "half", "double". '),
    saying('Only quantscope'),
  ]);
  expect((await (await open(await writtenSafetensors(model, 'int8'))).read('nan')).data[1]).toBeNaN();
  expect(await noticesOf(await open(mixedModel()), 'keep', options)).toEqual([]);
  expectError(() => write(model, 'int8', { ...options, onNotice: 1 }), 'INVALID_ARGUMENT', /onNotice/);
});

describe('the command line', () => {
  const run = (cwd, line) =>
    spawnSync(process.execPath, [fromRoot('dist/lib/cli/main.js'), 'quantize', ...line.split(' ')], {
      cwd,
      encoding: 'utf8',
    });

  test('prints the warnings, even when quiet', () => {
    const broken = { ...TENSORS, 'output_norm.weight': { shape: [1], data: Float32Array.of(Number.NaN) } };
    const folder = folderWith({
      'm.gguf': ggufFile(broken, [entry.string('general.architecture', 'flux')]),
      'i.gguf': readFileSync(fixture('gguf')),
    });
    const { status, stderr } = run(folder, 'm.gguf -s q4_0 --imatrix i.gguf -o out.gguf -q');
    expect(status).toBe(0);
    expect(stderr).toMatch(
      /^Warning: .*"flux".*\nWarning: .*"token_embd.weight".*\nWarning: NaN.*"output_norm.weight".*\n$/,
    );
  });

  test.each(['m.tflite', 'm.ORT --format gguf', 'm.pt', 'm.npz', 'm.gguf.gz'])('refuses -o %s', (output) => {
    const folder = folderWith({ 'in.gguf': ggufFile(TENSORS, LLAMA) });
    expect(run(folder, `in.gguf -s q8_0 -o ${output}`)).toMatchObject({
      status: 2,
      stderr: saying('does not write .'),
    });
    expect(readdirSync(folder)).toEqual(['in.gguf']);
  });

  test('names the first part in the exported command', () => {
    const part = (index) =>
      ggufFile({ [`w${index}.weight`]: [2, 32] }, [
        ...LLAMA,
        entry.u16('split.no', index),
        entry.u16('split.count', 2),
      ]);
    const folder = folderWith({ 'd/m-00001-of-00002.gguf': part(0), 'd/m-00002-of-00002.gguf': part(1) });
    const sourceIn = (given) => run(folder, `${given} --max-size 1MB --tensor-types t.txt`).stdout.split(' ').at(-3);
    expect(sourceIn('d/m-00002-of-00002.gguf')).toBe('d/m-00001-of-00002.gguf');
    expect(sourceIn('d')).toBe(join(folder, 'd/m-00001-of-00002.gguf'));
  });

  test('refuses to export what llama-quantize would, before it writes anything', () => {
    const folder = folderWith({ 'm.gguf': ggufFile(TENSORS, [...LLAMA, entry.string('general.type', 'adapter')]) });
    const result = run(folder, 'm.gguf --max-size 1MB --save-analysis a.json --tensor-types t.txt -o out.gguf');
    expect(result).toMatchObject({ status: 1, stdout: '', stderr: saying('takes no adapters') });
    expect(readdirSync(folder)).toEqual(['m.gguf']);
  });
});

test('safetensors output says that only quantscope decodes it, unless every tensor is plain', async () => {
  const [model, told] = [await open(mixedModel()), []];
  const quantized = await writtenSafetensors(model, 'int8', { onNotice: (...args) => told.push(args) });
  expect(told).toEqual([[saying('Only quantscope decodes'), true]]);
  const options = { format: 'safetensors' };
  expect(await noticesOf(await open(quantized), 'keep', options)).toEqual([saying('Only quantscope decodes')]);
  expect(await noticesOf(await open(quantized), 'bf16', options)).toEqual([]);
});
