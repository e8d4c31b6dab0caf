// Every type of llama.cpp, against what gguf-py made of the same bytes (tests/data/ggml).
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { load } from 'quantscope';
import { open } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { f32 } from '../../support/bytes.js';
import { fromRoot } from '../../support/folders.js';
import { gguf } from '../../support/gguf.js';
import { rewritten, valuesOf, written } from '../../support/model-io.js';
import { expectFailure, expectSame } from '../../support/vitest/matchers.js';

const qs = await load();
const { blocks, types } = JSON.parse(readFileSync(fromRoot('tests/data/ggml/types.json'), 'utf8'));
const NAME = 'blk.0.ffn_up.weight';

/** The bytes that make.py drew. */
function drawn({ name, blockBytes, finiteScales }) {
  const bytes = createHash('shake256', { outputLength: blocks * blockBytes })
    .update(name)
    .digest();
  for (let i = 1; finiteScales && i < bytes.length; i += 2) if ((bytes[i] & 0x7c) === 0x7c) bytes[i] ^= 0x40;
  return bytes;
}

/** A NaN's sign and payload are not part of its value. */
function digestOf(values) {
  const bits = new Uint32Array(values.slice().buffer);
  for (let i = 0; i < values.length; i++) if (Number.isNaN(values[i])) bits[i] = 0x7fc00000;
  return createHash('sha256').update(bits).digest('hex');
}

describe.each(types)('$name', (type) => {
  const { name, id, blockValues, blockBytes, sha256 } = type;
  const bytes = drawn(type);
  const openBlocks = (data, rows) =>
    open(gguf([[NAME, id, [rows, (data.length / blockBytes / rows) * blockValues], data]]));

  test('has its true size, and is copied', async () => {
    const model = await openBlocks(bytes, 8);
    expect(model.notices).toEqual([]);
    expect(model.tensors).toMatchObject([{ dtype: name, byteLength: bytes.length }]);
    const file = await written(model, 'keep', { format: 'gguf' });
    expect(file.subarray(-bytes.length).equals(bytes)).toBe(true);
    expect((await open(file)).tensors).toEqual(model.tensors);
  });

  if (!sha256) return;
  test('decodes to the recorded bits, whole and by rows', async () => {
    const model = await openBlocks(bytes, 8);
    const { data, shape } = await model.read(NAME);
    expect(digestOf(data)).toBe(sha256);
    expect(digestOf((await model.read(NAME, { rows: [3, 5] })).data)).toBe(
      digestOf(data.subarray(3 * shape[1], 5 * shape[1])),
    );
  });

  if (/^I\d/.test(name)) return;
  test('is requantized from its values', async () => {
    const { data } = await (await openBlocks(bytes, 8)).read(NAME);
    const tame = [...Array(blocks).keys()].filter((block) =>
      data.subarray(block * blockValues, (block + 1) * blockValues).every((value) => Math.abs(value) < 1e4),
    );
    const some = tame
      .slice(0, 512 / blockValues)
      .map((block) => bytes.subarray(block * blockBytes, (block + 1) * blockBytes));
    const model = await openBlocks(Buffer.concat(some), 2);
    const [scheme, dtype] = name === 'Q8_0' ? ['q4_0', 'Q4_0'] : ['q8_0', 'Q8_0'];
    const result = await rewritten(model, scheme);
    expect(result.tensors).toMatchObject([{ dtype, shape: [2, 256] }]);
    expectSame((await result.read(NAME)).data, qs.dequantize(qs.quantize(await model.read(NAME), scheme)).data);
  });
});

test("a weight's .scale is announced, and applied neither on reading nor twice on writing", async () => {
  const ones = Buffer.alloc(64, 0x38);
  const model = await open(
    gguf([
      [NAME, 43, [2, 32], ones],
      ['blk.0.ffn_up.scale', 0, [1], f32([0.25])],
    ]),
  );
  expect(model.notices).toEqual([expect.stringMatching(/as stored.*\.scale.*"blk\.0\.ffn_up\.weight"/)]);
  const result = await rewritten(model, 'fp16');
  expect(await valuesOf(result, NAME)).toEqual(Array(64).fill(1));
  expect(await valuesOf(result, 'blk.0.ffn_up.scale')).toEqual([0.25]);
});

test('FP8 is read from GGUF, but is not offered for writing it', async () => {
  const model = await open(gguf([[NAME, 0, [2, 32], Buffer.alloc(256)]]));
  await expectFailure(written(model, 'fp8_e4m3', { format: 'gguf' }), 'INVALID_SCHEME', /Use one of (?!.*fp8).*q8_0/);
});
