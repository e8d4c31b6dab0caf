// Where a safetensors file's entries lie, and what it costs to write a stack of experts.
import { Worker } from 'node:worker_threads';
import { load } from 'quantscope';
import { open } from 'quantscope/models';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { arrange } from '../../../dist/lib/models/writers/aligned.js';
import { bytesOf } from '../../support/bytes.js';
import { bf16Bits } from '../../support/halves.js';
import { readAll, writtenSafetensors } from '../../support/model-io.js';
import { weight } from '../../support/models.js';
import { uniform } from '../../support/random.js';
import { safetensors } from '../../support/safetensors.js';
import { expectFailure, expectSame } from '../../support/vitest/matchers.js';

const qs = await load();
const headerOf = (file) => JSON.parse(file.subarray(8, 8 + file.readUInt32LE(0)));

function misaligned(file) {
  const { __metadata__, ...entries } = headerOf(file);
  const width = (dtype) => Number(/\d+/.exec(dtype)?.[0] ?? 8) / 8;
  const start = 8 + file.readUInt32LE(0);
  return Object.keys(entries).filter((name) => (start + entries[name].data_offsets[0]) % width(entries[name].dtype));
}

describe('safetensors entries', () => {
  const source = safetensors([
    ['mask', 'BOOL', [3], Uint8Array.of(1, 0, 1)],
    weight('odd', [3, 7]),
    ['half', 'BF16', [3], bytesOf(bf16Bits([1, 2, 3]))],
    weight('even', [5, 32]),
    weight('bias', [3]),
    ['ids', 'I64', [1], bytesOf(BigInt64Array.of(7n))],
    weight('last', [3, 3]),
  ]);

  test.each(['int8', 'uint3:axis=0,scale=f16', 'nvfp4', 'q8_0', 'fp16', 'adaptive:tol=0.1', 'keep'])(
    'are aligned in %s, and stay so when copied',
    async (scheme) => {
      expect(misaligned(source)).not.toEqual([]);
      const model = await open(source);
      const progress = [];
      const file = await writtenSafetensors(model, scheme, { onProgress: (step) => progress.push(step) });
      expect(misaligned(file)).toEqual([]);
      expect(progress.at(-1)).toEqual({ fraction: 1, tensorsDone: 7, tensorCount: 7 });
      const expected = await readAll(source);
      for (const name of ['odd', 'even', 'last']) {
        const used = scheme === 'q8_0' && name !== 'even' ? 'fp16' : scheme;
        expected[name] = [...qs.dequantize(qs.quantize(await model.read(name), used)).data];
      }
      expect(Object.entries(await readAll(file))).toEqual(Object.entries(expected));
      const copy = await writtenSafetensors(await open(file), 'keep');
      expect(misaligned(copy)).toEqual([]);
      expect(await readAll(copy)).toEqual(expected);
    },
  );

  test('wait in memory if they are small, and are otherwise made again', () => {
    const slotOf = (bytes) => ({
      entries: [
        { dtype: 'U8', byteLength: bytes },
        { dtype: 'F32', byteLength: 4 },
      ],
    });
    const [small, large] = [slotOf(1001), slotOf(2 ** 27 + 1)];
    expect(arrange([small, large]).passes.map(({ slot }) => slot)).toEqual([small, large, large]);
  });

  test('of a tensor that is made twice are the same bytes', async () => {
    const side = 2 ** 13 + 1;
    const codes = Buffer.alloc(side ** 2, Uint8Array.of(1, 2, 3, 4, 5, 6, 7));
    const q = { scheme: 'int8', shape: [side, side], data: new Uint8Array(codes), scales: Float32Array.of(0.5) };
    const file = await writtenSafetensors(await open(qs.serialize(q)), 'keep');
    expect(misaligned(file)).toEqual([]);
    const back = qs.deserialize(file);
    expect([codes.equals(back.data), back.scales]).toEqual([true, q.scales]);
  });

  test.each([
    [undefined, 'pt'],
    [{ format: 'np' }, 'pt'],
    [{ format: 'mlx' }, 'mlx'],
  ])('come with a format that Transformers takes: %j', async (metadata, format) => {
    const file = await writtenSafetensors(await open(safetensors([weight('w', [2, 2])], metadata)), 'bf16');
    expect(headerOf(file).__metadata__.format).toBe(format);
  });
});

describe('a stack of experts in memory, each with its own importance', () => {
  // A matrix is no whole share of a chunk that is read.
  const shape = [24, 50, 256];
  const weights = uniform(24 * 256).map((value) => value ** 4);
  const options = { workers: 2, importance: { experts: weights } };

  test('is sent to a worker once', async () => {
    const source = safetensors([weight('experts', shape)]);
    const model = await open(source);
    const post = vi.spyOn(Worker.prototype, 'postMessage');
    onTestFinished(() => post.mockRestore());
    const file = await writtenSafetensors(model, 'q4_k', options);
    const bytesIn = (value) =>
      ArrayBuffer.isView(value)
        ? value.byteLength
        : Object.values(typeof value === 'object' ? (value ?? {}) : {}).reduce((sum, part) => sum + bytesIn(part), 0);
    expect(bytesIn(post.mock.calls) / source.length).toBeCloseTo(1, 1);

    const { data } = await (await open(file)).readQuantized('experts');
    for (let expert = 0; expert < 24; expert++) {
      const rows = await model.read('experts', { rows: [50 * expert, 50 * expert + 50] });
      const importance = weights.subarray(256 * expert, 256 * expert + 256);
      expectSame(data.subarray(7200 * expert, 7200 * expert + 7200), qs.quantize(rows, 'q4_k', { importance }).data);
    }
  });

  test.each(['q4_0', 'q8_0', 'iq4_xs', 'q6_k', 'bf16'])('has its NaN placed, in %s', async (scheme) => {
    const model = await open(
      safetensors([weight('experts', shape, (values) => values.fill(Number.NaN, 25_607, 25_608))]),
    );
    await expectFailure(writtenSafetensors(model, scheme, options), 'NON_FINITE', /counting from row 100, .*\b7\b/);
  });
});
