import { appendFileSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { load } from 'quantscope';
import { open } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { readChunks, readStored, readValues } from '../../../dist/lib/models/tensors/chunks.js';
import { contentsOf } from '../../../dist/lib/models/tensors/contents.js';
import { forWorker } from '../../../dist/lib/models/tensors/tensor.js';
import { counting } from '../../support/arrays.js';
import { bytesOf, f32, file } from '../../support/bytes.js';
import { readAll, valuesOf } from '../../support/model-io.js';
import { rawSafetensors, safetensors } from '../../support/safetensors.js';
import { folderWith } from '../../support/vitest/files.js';
import { expectFailure } from '../../support/vitest/matchers.js';

const qs = await load();
const small = safetensors([['w', 'F32', [2, 3], f32(counting(6))]], { format: 'pt' });

describe('sources', () => {
  test('every kind gives the same model, whatever its name', async () => {
    const path = join(folderWith({ 'weights.bin': small }), 'weights.bin');
    const inside = Buffer.concat([Buffer.of(9), small]).subarray(1);
    const dataUrl = `data:application/octet-stream;base64,${small.toString('base64')}`;
    const views = [
      inside,
      new DataView(inside.buffer, inside.byteOffset, inside.length),
      Uint8Array.from(small).buffer,
    ];
    for (const source of [
      path,
      pathToFileURL(path),
      [path],
      file('x.csv', small),
      new Blob([small]),
      dataUrl,
      ...views,
    ]) {
      const model = await open(source);
      expect(model.tensors).toEqual([{ name: 'w', shape: [2, 3], dtype: 'F32', byteLength: 24 }]);
      expect([model.metadata, model.notices]).toEqual([{ format: 'pt' }, []]);
      expect(await model.read('w')).toEqual({ data: Float32Array.from(counting(6)), shape: [2, 3] });
    }
  });

  test('wrong arguments are named', async () => {
    for (const source of [undefined, 5, {}, [1, 2], ''])
      await expectFailure(open(source), 'INVALID_ARGUMENT', /source/);
    await expectFailure(open('1,2\n3,4'), 'INVALID_ARGUMENT', /\{ text \}/);
    await expectFailure(open([]), 'INVALID_ARGUMENT', /empty/);
    await expectFailure(open(small, { sgnal: 1 }), 'INVALID_ARGUMENT', /sgnal/);
    await expectFailure(open('no-such.gguf'), 'NOT_FOUND', /no-such.gguf/);
    await expectFailure(open(folderWith({ 'a.md': 'a' })), 'NOT_FOUND', /holds no safetensors/);
    const model = await open(small);
    await expectFailure(model.read('v'), 'NOT_FOUND', /"v".*"w"/);
    for (const rows of [[1, 3], [1, 0], [-1, 1], [0.5, 1], 1]) {
      await expectFailure(model.read('w', { rows }), 'INVALID_ARGUMENT', /rows/);
    }
  });

  test('a signal and close() each stop a read', async () => {
    await expectFailure(open(small, { signal: AbortSignal.abort() }), 'ABORTED', /aborted/);
    const model = await open(new Blob([small]));
    await expectFailure(model.read('w', { signal: AbortSignal.abort() }), 'ABORTED', /aborted/);
    const pending = model.read('w');
    model.close();
    model.close();
    await expectFailure(pending, 'DISPOSED', /closed/);
    await expectFailure(model.read('w'), 'DISPOSED', /closed/);
  });

  test('a file that changes after it was opened is not read', async () => {
    const path = join(folderWith({ a: small }), 'a');
    const model = await open(path);
    writeFileSync(path, Buffer.alloc(small.length));
    utimesSync(path, 1, 1);
    await expectFailure(model.read('w'), 'IO', /"w".*changed/);
  });

  test('nor is one that changes in the middle of a tensor', async () => {
    const bytes = safetensors([['w', 'F32', [2 ** 21], Buffer.alloc(2 ** 23)]]);
    const path = join(folderWith({ bytes }), 'bytes');
    const [tensor] = contentsOf(await open(path)).tensors;
    async function readWhileWriting() {
      for await (const _ of readChunks(tensor)) {
        writeFileSync(path, Buffer.alloc(bytes.length, 1));
        utimesSync(path, 1, 1);
      }
    }
    await expectFailure(readWhileWriting(), 'IO', /changed/);
  });

  test('a tensor beyond 4 GiB is read from its own place', async () => {
    const gap = 5 * 2 ** 30;
    const header = rawSafetensors({
      before: { dtype: 'U8', shape: [5, 2 ** 30], data_offsets: [0, gap] },
      w: { dtype: 'F32', shape: [2], data_offsets: [gap, gap + 8] },
    });
    const path = join(folderWith({ sparse: header }), 'sparse');
    truncateSync(path, header.length + gap);
    appendFileSync(path, f32([7, 8]));
    expect(await valuesOf(await open(path), 'w')).toEqual([7, 8]);
  });

  test('__proto__ is only a name', async () => {
    const tensors = ['__proto__', 'constructor'].map((name, i) => [name, 'F32', [1], f32([i])]);
    const model = await open(safetensors(tensors, JSON.parse('{"__proto__": "x"}')));
    expect(Object.entries(model.metadata)).toEqual([['__proto__', 'x']]);
    expect([await valuesOf(model, '__proto__'), await valuesOf(model, 'constructor')]).toEqual([[0], [1]]);
    await expectFailure(model.read('toString'), 'NOT_FOUND', /toString/);
  });
});

describe('values', () => {
  test('rows run along the last axis, and may start inside a byte', async () => {
    const model = await open(
      safetensors([
        ['cube', 'I16', [2, 2, 2], bytesOf(Int16Array.from(counting(8)))],
        ['nibbles', 'F4', [2, 3], [0x21, 0x43, 0x65]],
      ]),
    );
    expect(await model.read('cube', { rows: [1, 3] })).toEqual({ data: Float32Array.of(2, 3, 4, 5), shape: [2, 2] });
    expect((await model.read('cube', { rows: [4, 4] })).shape).toEqual([0, 2]);
    expect(await valuesOf(model, 'nibbles', { rows: [1, 2] })).toEqual([2, 3, 4]);
  });

  test('complex numbers gain an axis, and an unknown dtype stops only its own tensor', async () => {
    const model = await open(
      safetensors([
        ['z', 'C64', [2], f32([1, 2, 3, 4])],
        ['new', 'F3', [8], [1, 2, 3]],
      ]),
    );
    expect(await model.read('z')).toEqual({ data: Float32Array.of(1, 2, 3, 4), shape: [2, 2] });
    expect(model.notices.join()).toMatch(/"new".*"F3"/);
    await expectFailure(model.read('new'), 'UNSUPPORTED', /"new".*"F3"/);
  });

  test('an F64 that f32 cannot hold is an error, not infinity', async () => {
    const wide = safetensors([['w', 'F64', [2], bytesOf(Float64Array.of(1, 1e300))]]);
    await expectFailure(readAll(wide), 'OVERFLOW', /"w".*index 1 /);
  });

  test('a large tensor comes in bounded chunks, also to a worker', async () => {
    const expected = Int32Array.from(counting(1_500_000));
    const bytes = safetensors([
      ['a', 'U8', [3], [1, 2, 3]],
      ['w', 'I32', [1500, 1000], bytesOf(expected)],
    ]);
    for (const source of [bytes, new Blob([bytes]), join(folderWith({ bytes }), 'bytes')]) {
      const [first, tensor] = contentsOf(await open(source)).tensors.map((each) => structuredClone(forWorker(each)));
      expect(first.data.location.bytes?.buffer.byteLength ?? 3).toBe(3);
      const lengths = [];
      for await (const chunk of readChunks(tensor)) lengths.push(chunk.bytes.length);
      expect(Math.max(...lengths)).toBe(2 ** 20);
      const picked = await readValues(tensor, {
        rows: [
          [1100, 1500],
          [7, 7],
          [3, 4],
        ],
      });
      expect(bytesOf(picked).equals(f32([...counting(400_000, 1_100_000), ...counting(1000, 3000)]))).toBe(true);
      const pieces = [];
      for await (const piece of readStored(tensor)) pieces.push(piece);
      expect(Buffer.concat(pieces).equals(bytesOf(expected))).toBe(true);
    }
  });
});

describe('FP8 scales', () => {
  const ONE = 0x38;
  const size = (shape) => shape.reduce((a, b) => a * b, 1);
  const scaled = (shape, scaleShape, scaleName = 'l.weight_scale') =>
    safetensors([
      ['l.weight', 'F8_E4M3', shape, Buffer.alloc(size(shape), ONE)],
      [scaleName, 'F32', scaleShape, f32(counting(size(scaleShape), 2))],
    ]);
  const config = (settings) => file('config.json', JSON.stringify({ quantization_config: settings }));

  async function check(source, expected, scheme) {
    const model = await open(source);
    expect(bytesOf((await model.read('l.weight')).data).equals(f32(expected))).toBe(true);
    const q = await model.readQuantized('l.weight');
    expect(q.scheme).toBe(scheme);
    expect(bytesOf(qs.dequantize(q).data).equals(f32(expected))).toBe(true);
    return model;
  }

  test.each(['l.weight_scale', 'l.weight_scale_inv', 'l.scale_weight'])('%s multiplies', async (name) => {
    await check(scaled([2, 2], [], name), [2, 2, 2, 2], 'fp8_e4m3');
  });

  test('for each row, channel or expert', async () => {
    await check(scaled([2, 2], [2]), [2, 2, 3, 3], 'fp8_e4m3:axis=0');
    await check(scaled([2, 2], [2, 1]), [2, 2, 3, 3], 'fp8_e4m3:axis=0');
    await check(scaled([2, 2, 1], [2, 1, 1]), [2, 2, 3, 3], 'fp8_e4m3:axis=0');
    await check(scaled([2, 2, 2], [2, 2, 1]), [2, 2, 3, 3, 4, 4, 5, 5], 'fp8_e4m3:block=2');
  });

  test('for each 128×128 block, with short blocks at the edges', async () => {
    const at = (i) => 2 + 8 * Math.floor(i / 1000 / 128) + Math.floor((i % 1000) / 128);
    const model = await check(scaled([300, 1000], [3, 8]), counting(300_000).map(at), 'fp8_e4m3:block=128x128');
    expect(await valuesOf(model, 'l.weight', { rows: [255, 257] })).toEqual(counting(2000, 255_000).map(at));
  });

  test('config.json gives another block, and without it none is guessed', async () => {
    const [weights, expected] = [scaled([3, 3], [2, 2]), [2, 2, 3, 2, 2, 3, 4, 4, 5]];
    const stated = config({ weight_block_size: [2, 2] });
    await check([weights, stated], expected, 'fp8_e4m3:block=2x2');
    const grouped = config({ config_groups: { group_0: { weights: { block_structure: [2, 2] } } } });
    await check([grouped, weights], expected, 'fp8_e4m3:block=2x2');
    const folder = folderWith({ 'm.safetensors': weights, 'config.json': await stated.text() });
    await check(join(folder, 'm.safetensors'), expected, 'fp8_e4m3:block=2x2');
    await expectFailure(readAll(weights), 'UNSUPPORTED', /"l.weight".*\[2, 2\].*config.json/);
  });
});

describe('shards', () => {
  const index = (map) => JSON.stringify({ metadata: { total_size: 5 }, weight_map: map });
  const [A, B, INDEX] = ['m-00001-of-00002.safetensors', 'm-00002-of-00002.safetensors', 'm.safetensors.index.json'];
  const files = {
    [A]: safetensors([['w', 'F8_E4M3', [1], [0x38]]]),
    [B]: safetensors([['w_scale', 'F32', [], f32([3])]]),
    [INDEX]: index({ w: A, w_scale: B }),
    'README.md': '# Model 7',
    'pytorch_model.bin': Buffer.of(0x80, 2, 0, 0),
  };
  const dropped = (names) => names.map((name) => file(name, files[name]));

  test('open from the index, the folder or all the files, with a scale in another shard', async () => {
    const folder = folderWith(files);
    for (const source of [join(folder, INDEX), folder, dropped(Object.keys(files)), dropped([A, B, 'README.md'])]) {
      expect(await readAll(source)).toEqual({ w: [3], w_scale: [3] });
    }
    expect((await open(dropped(Object.keys(files)))).notices[0]).toMatch(/model: pytorch_model.bin.$/);
    const edited = `\ufeff// edited\r\n${files[INDEX].replace('}}', ',},}')}\r\n`;
    const utf16 = file(INDEX, Buffer.from(edited, 'utf16le'));
    expect(await readAll([utf16, ...dropped([A, B])])).toEqual({ w: [3], w_scale: [3] });
  });

  test('bytes with no names are matched to the index by what they hold', async () => {
    expect(await readAll([files[B], Buffer.from(files[INDEX]), new Blob([files[A]])])).toEqual({
      w: [3],
      w_scale: [3],
    });
    await expectFailure(open([files[B], Buffer.from(files[INDEX])]), 'NOT_FOUND', /missing: m-00001/);
  });

  test('one alone opens with a notice, and a gap is an error', async () => {
    expect((await open(dropped([A]))).notices).toEqual([expect.stringMatching(/one of 2 shards/)]);
    const gapped = [file('m-00001-of-00003.safetensors', files[A]), file('m-00003-of-00003.safetensors', files[B])];
    await expectFailure(open(gapped), 'NOT_FOUND', /missing: m-00002-of-00003/);
    await expectFailure(open([...dropped([A, B]), file(INDEX, '')]), 'INVALID_FILE', /index.json: it is empty/);
    await expectFailure(open(file(INDEX, files[INDEX].slice(0, -2))), 'INVALID_FILE', /index.json: .*truncated/);
    await expectFailure(open(dropped([INDEX, A])), 'NOT_FOUND', /missing: m-00002.*together/);
    await expectFailure(open([file('a', small), file('b', small)]), 'INVALID_FILE', /b: tensor "w" is also in a/);
  });

  test.each([
    [{ other: A }, 'INVALID_FILE', /lacks tensor "other"/],
    [{ w: 7 }, 'INVALID_FILE', /"w" must map/],
    [{ w: `../${A}` }, 'INVALID_FILE', /outside its folder/],
    [{ w: `/${A}` }, 'INVALID_FILE', /outside its folder/],
    [{ w: 'pytorch_model.bin' }, 'UNSUPPORTED', /pickle/],
  ])('the index %j is refused', async (map, code, message) => {
    await expectFailure(open(folderWith({ ...files, [INDEX]: index(map) })), code, message);
  });
});

describe('what quantscope saved', () => {
  const x = { data: Float32Array.from(counting(80 * 512), (i) => Math.sin(i * i)), shape: [80, 512] };
  const schemes = [
    ...qs.formats().map(({ name }) => (name === 'adaptive' ? 'adaptive:tol=0.01' : name)),
    'uint3:block=5x7',
    'int4:tile=8x128,scale=f16',
    'int5:mode=minmax,axis=1',
  ];

  test.each(schemes)('%s reads back', async (scheme) => {
    const q = qs.quantize(x, scheme);
    const { data } = qs.dequantize(q);
    const model = await open(qs.serialize(q));
    expect([model.tensors.map(({ shape }) => shape), model.metadata]).toEqual([[[80, 512]], {}]);
    expect(model.tensors[0].byteLength).toBe(qs.compare(x, [scheme])[0].bytes);
    expect(bytesOf((await model.read('tensor')).data).equals(bytesOf(data))).toBe(true);
    const again = await model.readQuantized('tensor');
    expect(bytesOf(qs.dequantize(again).data).equals(bytesOf(data))).toBe(true);
    const tensor = structuredClone(forWorker(contentsOf(model).tensors[0]));
    const picked = await readValues(tensor, {
      rows: [
        [63, 65],
        [65, 66],
        [1, 2],
      ],
    });
    expect([...picked]).toEqual([...data.subarray(63 * 512, 66 * 512), ...data.subarray(512, 1024)]);
  });
});
