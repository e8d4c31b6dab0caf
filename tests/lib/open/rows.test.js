// Reading a tensor in consecutive ranges of rows takes no more work than reading it whole.
import { readFileSync } from 'node:fs';
import { zipSync } from 'fflate';
import { load } from 'quantscope';
import { open } from 'quantscope/models';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { loadModelsEngine } from '../../../dist/lib/core/engine/models-engine.js';
import { keepCursors, withCursor } from '../../../dist/lib/models/sources/cursors.js';
import { bytesOf } from '../../support/bytes.js';
import { fromRoot } from '../../support/folders.js';
import { npy } from '../../support/npy.js';
import { dict, torchZip, view } from '../../support/torch.js';
import { expectFailure } from '../../support/vitest/matchers.js';

const qs = await load();
const [ROWS, COLUMNS, STEP] = [600, 512, 25];
const shape = [ROWS, COLUMNS];
const values = Float32Array.from({ length: ROWS * COLUMNS }, (_, i) => Math.sin(i));
const turned = bytesOf(values.map((_, i) => values[(i % ROWS) * COLUMNS + Math.floor(i / ROWS)]));
const plain = npy('<f4', shape, bytesOf(values));
const fortran = npy('<f4', shape, turned, { fortran: true });
const saved = (scheme) => {
  const q = qs.quantize({ data: values, shape }, scheme);
  return [qs.serialize(q), qs.dequantize(q).data];
};
const FILES = {
  'a compressed .npz': [zipSync({ 'w.npy': plain }), values],
  'Fortran order': [fortran, values],
  'big-endian Fortran order': [npy('>f4', shape, Buffer.from(turned).swap32(), { fortran: true }), values],
  'compressed Fortran order': [zipSync({ 'w.npy': fortran }), values],
  'a transposed PyTorch tensor': [torchZip(dict({ w: view(shape, [1, ROWS]) }), { 'data/0': turned }), values],
  'our own int4': saved('int4:block=32'),
  'our own adaptive': saved('adaptive:tol=0.01'),
};

/** Opens the bytes as a Blob, and counts those that are read from it afterwards. */
async function openCounted(bytes) {
  const blob = new Blob([bytes]);
  const model = await open(blob);
  const slice = vi.spyOn(blob, 'slice');
  const rows = async (start, end, tensor = 0) =>
    bytesOf((await model.read(model.tensors[tensor].name, { rows: [start, end] })).data);
  return { model, rows, bytesRead: () => slice.mock.calls.reduce((sum, [start, end]) => sum + end - start, 0) };
}

const rowsOf = (all, start, end) => bytesOf(all.subarray(start * COLUMNS, end * COLUMNS));

describe.each(Object.entries(FILES))('%s', (_, [bytes, all]) => {
  test('is read once, and then let go', async () => {
    const { rows, bytesRead } = await openCounted(bytes);
    for (const pass of [1, 2]) {
      for (let at = 0; at < ROWS; at += STEP) {
        expect((await rows(at, at + STEP)).equals(rowsOf(all, at, at + STEP))).toBe(true);
      }
      expect(bytesRead() / bytes.length).toBeCloseTo(pass, 1);
    }
  });

  test('gives the right rows in any order, and to reads that run together', async () => {
    const { rows } = await openCounted(bytes);
    const check = async (at) => expect((await rows(at, at + 3)).equals(rowsOf(all, at, at + 3))).toBe(true);
    const starts = [300, 301, 5, 590, 0, 597, 200];
    for (const at of starts) await check(at);
    await Promise.all(starts.map(check));
    await check(400);
  });

  test("outlives an earlier read's signal, and ends with the model", async () => {
    const { model, rows } = await openCounted(bytes);
    const controller = new AbortController();
    await model.read(model.tensors[0].name, { rows: [0, 1], signal: controller.signal });
    controller.abort();
    expect((await rows(1, 500)).equals(rowsOf(all, 1, 500))).toBe(true);
    model.close();
    await expectFailure(rows(500, 501), 'DISPOSED', /closed/);
  });
});

test("a GPTQ weight's transposed codes are read once", async () => {
  const stored = readFileSync(fromRoot('tests/data/packed/gptq/model.safetensors'));
  const blob = new Blob([stored]);
  const model = await open(blob);
  const slice = vi.spyOn(blob, 'slice');
  for (let row = 0; row < 32; row += 2) await model.read('int8_shuffled.weight', { rows: [row, row + 2] });
  const lengths = slice.mock.calls.map(([start, end]) => end - start);
  const { byteLength } = model.tensors.find(({ name }) => name === 'int8_shuffled.weight');
  expect(lengths.filter((length) => length === byteLength)).toHaveLength(1);
});

test('two compressed arrays are read side by side, each once', async () => {
  const bytes = zipSync({ 'x.npy': plain, 'y.npy': plain });
  const { rows, bytesRead } = await openCounted(bytes);
  for (let at = 0; at < ROWS; at += STEP) for (const tensor of [0, 1]) await rows(at, at + STEP, tensor);
  expect(bytesRead() / bytes.length).toBeCloseTo(1, 1);
});

test('our own files decode each slab once, and close deletes the decoder', async () => {
  const { prototype } = (await loadModelsEngine()).call((wasm) => wasm.SlabDecoder);
  const [next, deleted] = [vi.spyOn(prototype, 'next'), vi.spyOn(prototype, 'delete')];
  onTestFinished(() => vi.restoreAllMocks());
  const { model, rows } = await openCounted(FILES['our own int4'][0]);
  for (let at = 0; at < ROWS; at += STEP) await rows(at, at + STEP);
  expect(next.mock.results.reduce((sum, { value }) => sum + value.length, 0)).toBe(values.length);
  await rows(0, 1);
  expect(deleted).toHaveBeenCalledTimes(1);
  model.close();
  expect(deleted).toHaveBeenCalledTimes(2);
});

test('a model keeps three cursors, and none after a failure or once it is closed', async () => {
  const [location, closing, released] = [{}, new AbortController(), []];
  keepCursors([{ data: { location } }], closing.signal);
  async function read(name, meanwhile = () => {}) {
    const begin = () => ({ release: () => released.push(name) });
    function* pieces() {
      yield meanwhile();
      return true;
    }
    for await (const _ of withCursor(location, { name }, begin, pieces));
  }
  for (const name of 'abcd') await read(name);
  await expect(read('failed', () => JSON.parse(''))).rejects.toThrow(SyntaxError);
  expect(released).toEqual(['a', 'failed']);
  await read('late', () => closing.abort());
  expect(released).toEqual(['a', 'failed', 'b', 'c', 'd', 'late']);
});
