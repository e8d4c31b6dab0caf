import { join } from 'node:path';
import { zipSync } from 'fflate';
import { load } from 'quantscope';
import { open } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { readValues } from '../../../dist/lib/models/tensors/chunks.js';
import { contentsOf } from '../../../dist/lib/models/tensors/contents.js';
import { counting } from '../../support/arrays.js';
import { bytesOf, f32, file, u32, u64 } from '../../support/bytes.js';
import { gguf, ggufArray, ggufEntry, ggufPart, ggufString } from '../../support/gguf.js';
import { readAll, valuesOf } from '../../support/model-io.js';
import { npy } from '../../support/npy.js';
import { folderWith } from '../../support/vitest/files.js';
import { expectFailure } from '../../support/vitest/matchers.js';

const qs = await load();

describe('GGUF', () => {
  test.each([1, 8, 24, 4096])('alignment %i', async (alignment) => {
    const bytes = gguf(
      [
        ['a', 24, [3], [1, 2, 255]],
        ['b', 0, [1, 2], f32([4, 5])],
      ],
      [],
      { alignment, version: 2 },
    );
    expect(await readAll(bytes)).toEqual({ a: [1, 2, -1], b: [4, 5] });
    expect((await open(bytes)).tensors[1].shape).toEqual([1, 2]);
  });

  test('metadata of every type is plain JSON, and is kept as stored', async () => {
    const tokens = ['\ufeffa', '', 'é', ...counting(3000).map(String)];
    const entries = [
      ggufEntry('__proto__', 1, Buffer.of(255)),
      ggufEntry('flag', 7, Buffer.of(1)),
      ggufEntry('real', 6, f32([0.5])),
      ggufEntry('wide', 9, ggufArray(10, [u64(7), u64(2n ** 64n - 1n)])),
      ggufEntry('tokens', 9, ggufArray(8, tokens.map(ggufString))),
      ggufEntry('nested', 9, ggufArray(9, [ggufArray(5, [u32(-2)]), ggufArray(0, [])])),
    ];
    const model = await open(new Blob([gguf([], entries)]));
    expect(Object.values(model.metadata)).toEqual([-1, true, 0.5, [7, '18446744073709551615'], tokens, [[-2], []]]);
    expect(contentsOf(model).gguf.entries.map(({ bytes }) => Buffer.from(bytes).toString('hex'))).toEqual(
      entries.map((bytes) => bytes.toString('hex')),
    );
  });

  const x = { data: Float32Array.from(counting(768), (i) => Math.cos(i * i)), shape: [3, 256] };
  const types = {
    q4_0: 2,
    q4_1: 3,
    q5_0: 6,
    q5_1: 7,
    q8_0: 8,
    q2_k: 10,
    q3_k: 11,
    q4_k: 12,
    q5_k: 13,
    q6_k: 14,
    iq4_nl: 20,
    iq4_xs: 23,
  };
  test.each(Object.entries(types))('%s is decoded, or given as stored', async (scheme, type) => {
    const q = qs.quantize(x, scheme);
    const model = await open(gguf([['w', type, q.shape, q.data]]));
    expect(await model.readQuantized('w')).toEqual(q);
    expect(await valuesOf(model, 'w', { rows: [1, 3] })).toEqual([...qs.dequantize(q).data.subarray(256)]);
  });

  test('an unknown type is listed and explained, and the rest are read', async () => {
    const model = await open(
      gguf([
        ['b', 99, [4], [1]],
        ['c', 26, [1], u32(7)],
      ]),
    );
    expect(model.tensors.map(({ dtype }) => dtype)).toEqual(['TYPE_99', 'I32']);
    expect(model.notices).toEqual([expect.stringMatching(/"b".*99/)]);
    await expectFailure(model.read('b'), 'UNSUPPORTED', /"b".*type 99/);
    await expectFailure(model.readQuantized('c'), 'UNSUPPORTED', /"c".*I32/);
    expect(await valuesOf(model, 'c')).toEqual([7]);
  });

  test('a split model opens from any part, and names a missing one', async () => {
    const parts = counting(3).map((i) => [`m-0000${i + 1}-of-00003.gguf`, ggufPart(i, 3)]);
    const folder = folderWith(Object.fromEntries(parts));
    const files = parts.map((part) => file(...part));
    for (const source of [join(folder, parts[1][0]), folder, files.toReversed(), parts.map(([, bytes]) => bytes)]) {
      expect(Object.entries(await readAll(source))).toEqual([
        ['t0', [0]],
        ['t1', [1]],
        ['t2', [2]],
      ]);
    }
    await expectFailure(open([files[0], files[2]]), 'NOT_FOUND', /missing: m-00002-of-00003.gguf/);
    await expectFailure(open([ggufPart(0, 2), ggufPart(1, 3)]), 'INVALID_FILE', /part 2 of 3/);
  });
});

describe('NumPy', () => {
  test.each([1, 2, 3])('version %i', async (version) => {
    expect(await readAll(file('w.npy', npy('<f4', [2], f32([1, 2]), { version })))).toEqual({ w: [1, 2] });
  });

  test.each([
    ['i2', Int16Array.of(-2, 300), [-2, 300]],
    ['u4', Uint32Array.of(70000, 1), [70000, 1]],
    ['i8', BigInt64Array.of(-5n, 2n ** 40n), [-5, 2 ** 40]],
    ['f2', Uint16Array.of(0x3c00, 0xc100), [1, -2.5]],
    ['f8', Float64Array.of(0.25, -3), [0.25, -3]],
  ])('%s in either byte order', async (type, elements, expected) => {
    const big = Buffer.from(bytesOf(elements))[`swap${8 * elements.BYTES_PER_ELEMENT}`]();
    expect(await readAll(npy(`<${type}`, [2], bytesOf(elements)))).toEqual({ tensor: expected });
    expect(await readAll(npy(`>${type}`, [2], big))).toEqual({ tensor: expected });
  });

  test('Fortran order is turned, in any rank', async () => {
    const model = await open(npy('|u1', [2, 3, 2], Buffer.from(counting(12)), { fortran: true }));
    expect(await valuesOf(model, 'tensor')).toEqual([0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11]);
    expect(await valuesOf(model, 'tensor', { rows: [2, 4] })).toEqual([4, 10, 1, 7]);
    const complex = await open(npy('<c8', [2, 2], f32(counting(8)), { fortran: true }));
    expect(await valuesOf(complex, 'tensor')).toEqual([0, 1, 4, 5, 2, 3, 6, 7]);
  });

  // From numpy.savez_compressed, with Python's zipfile made to use the records that it otherwise needs only past 4 GiB.
  test('a Zip64 archive', async () => {
    expect(await readAll(new URL('../../data/open/zip64.npz', import.meta.url))).toEqual({ a: [0, 1, 2], b: [0, 1] });
  });

  test.each([0, 6])('an archive at compression level %i skips what is not numbers', async (level) => {
    const large = counting(600_000);
    const members = {
      'w.npy': npy('<f4', [600, 1000], f32(large)),
      'flag.npy': npy('|b1', [], Buffer.of(1)),
      'objects.npy': npy('|O', [1], Buffer.of(0x80, 4)),
      'notes.txt': Buffer.from('hello'),
    };
    const model = await open(new Blob([zipSync(members, { level })]));
    expect(bytesOf((await model.read('w')).data).equals(f32(large))).toBe(true);
    const backwards = await readValues(contentsOf(model).tensors[0], {
      rows: [
        [500, 501],
        [2, 3],
      ],
    });
    expect([...backwards]).toEqual([...counting(1000, 500_000), ...counting(1000, 2000)]);
    expect(await model.read('flag')).toEqual({ data: Float32Array.of(1), shape: [] });
    expect(model.notices).toEqual([expect.stringMatching(/notes.txt/), expect.stringMatching(/"objects".*pickled/)]);
  });
});
