import { readdirSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { gzipSync, zipSync } from 'fflate';
import { load } from 'quantscope';
import { open } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { counting } from '../../support/arrays.js';
import { f32, file, u32, u64 } from '../../support/bytes.js';
import { gguf, ggufArray, ggufEntry, ggufString } from '../../support/gguf.js';
import { readAll } from '../../support/model-io.js';
import { npy } from '../../support/npy.js';
import { floats, node, onnx, tensor } from '../../support/onnx.js';
import { GRAPHS } from '../../support/onnx-graphs.js';
import { rawSafetensors, safetensors } from '../../support/safetensors.js';
import { torchSample } from '../../support/torch.js';
import { expectFailure } from '../../support/vitest/matchers.js';

const qs = await load();
const BAD = 'INVALID_FILE';
const LIMIT = 'LIMIT_EXCEEDED';
const entry = (shape, offsets) => ({ dtype: 'F32', shape, data_offsets: offsets });
const patched = (bytes, at, patch) => Buffer.concat([bytes.subarray(0, at), patch, bytes.subarray(at + patch.length)]);
const array = npy('<f4', [64], f32(counting(64)));
const archive = Buffer.from(zipSync({ 'w.npy': array }, { mtime: '2020-01-01' }));
const directory = archive.lastIndexOf('PK\x01\x02');
const model = gguf([['w', 0, [8], f32(counting(8))]]);
const QUANTIZED_ONNX = onnx({
  nodes: [
    node('com.microsoft.MatMulNBits', 'x w s z', 'y', { K: 20, N: 2, bits: 4, block_size: 16 }),
    node('DequantizeLinear', 'v s', 'd', { axis: 0, block_size: 2 }),
    node('MatMul', 'y d', 'out'),
  ],
  initializers: [
    ...[tensor('w', 'U8', [2, 2, 8], new Uint8Array(32)), tensor('z', 'U8', [2, 1], new Uint8Array(2))],
    ...[floats('s', [2, 2], counting(4)), tensor('v', 'I4', [4, 2], new Uint8Array(4))],
  ],
});
const nested = (depth) => (depth === 0 ? ggufArray(0, []) : ggufArray(9, [nested(depth - 1)]));

test.each(
  [
    ['m.gguf', 'version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 99\n', BAD, /LFS pointer.*99-byte/],
    ['m.safetensors', '\n<html><head><title>502 Bad Gateway</title>', BAD, /HTML.*502 Bad Gateway/],
    ['m.gguf', '{"error": "Access denied"}', BAD, /text.*Access denied/],
    ['m.npy', '404: Not Found', BAD, /text.*Not Found/],
    ['m.gguf', Buffer.alloc(4096), BAD, /unfinished download/],
    ['m.pt', zipSync({ 'm/data.pkl': Buffer.of(0x80, 2) }), BAD, /data.pkl ends early/],
    ['m.pt', Buffer.of(1, 2, 3, 0, 0xff), BAD, /does not start as a file of that type/],
    ['m.bin', Buffer.of(1, 2, 3, 0, 0xff), 'UNSUPPORTED', /not a safetensors, GGUF, PyTorch/],
    ['m.zip', zipSync({ 'a.txt': Buffer.of(1) }), 'UNSUPPORTED', /only "a.txt". Unpack/],
    ['m.bin', Buffer.of(0x80, 2, 0x8a, 10), 'UNSUPPORTED', /pickle.*save_file/],
    ['m.npy', npy('|O', [1], Buffer.of(0x80)), 'UNSUPPORTED', /pickled/],
    ['m.csv.gz', gzipSync(Buffer.from('1')), 'UNSUPPORTED', /gzip/],
    ['m.xlsx', zipSync({ 'xl/workbook.xml': Buffer.of(1) }), 'UNSUPPORTED', /Save the sheet as CSV/],
    ['m.png', Buffer.from('\x89PNG\r\n\x1a\n\0\0\0\rIHDR', 'latin1'), 'UNSUPPORTED', /not a safetensors/],
    ['m.safetensors', patched(rawSafetensors({}), 0, u64(2n ** 62n)), LIMIT, /header claims/],
    ['m', patched(rawSafetensors({}), 0, u64(9e7)), BAD, /truncated.*90000000/],
    ['m', rawSafetensors({ w: entry([2 ** 38], [0, 2 ** 40]) }), BAD, /truncated inside tensor "w"/],
    ['m', rawSafetensors({ w: entry([2 ** 40, 2 ** 40], [0, 4]) }, f32([1])), BAD, /"w".*range holds 4/],
    ['m', rawSafetensors({ w: entry([0, 2 ** 50, 2 ** 50], [0, 0]) }), BAD, /"w".*impossible shape/],
    ['m', rawSafetensors({ w: entry([-1], [0, 0]) }), BAD, /"w".*shape/],
    ['m', rawSafetensors({ a: entry([1], [0, 4]), b: entry([1], [2, 6]) }, Buffer.alloc(6)), BAD, /"b" overlaps/],
    ['m', rawSafetensors({ a: entry([1], [4, 8]) }, Buffer.alloc(8)), BAD, /"a" follows a gap/],
    ['m', rawSafetensors({ __metadata__: { a: 1 } }), BAD, /"a" must be a string/],
    ['m', rawSafetensors(`{"a":${'['.repeat(1e5)}`), LIMIT, /nesting/],
    ['m', rawSafetensors(`{"a":[${'[],'.repeat(3.1e6)}`), LIMIT, /1000000 tensors/],
    ['m', patched(model, 4, u32(1)), 'UNSUPPORTED', /version 1/],
    ['m', patched(model, 4, u32(3).reverse()), 'UNSUPPORTED', /big-endian/],
    ['m', patched(model, 8, u64(2 ** 40)), LIMIT, /1099511627776 tensors/],
    ['m', patched(model, 24, u64(2 ** 40)), BAD, /truncated or damaged: the name of tensor 1/],
    ['m', gguf([['w', 0, [2 ** 20, 2 ** 20], []]]), BAD, /"w" is truncated/],
    ['m', gguf([['w', 8, [33], Buffer.alloc(68)]]), BAD, /"w".*whole blocks of 32/],
    [
      'm',
      gguf([
        ['a', 0, [9], [0]],
        ['b', 0, [1], f32([1])],
      ]),
      BAD,
      /"a" overlaps tensor "b"/,
    ],
    [
      'm',
      gguf([
        ['a', 24, [1], [0]],
        ['a', 24, [1], [0]],
      ]),
      BAD,
      /"a" occurs twice/,
    ],
    ['m', gguf([], [ggufEntry('general.alignment', 4, u32(0))]), BAD, /alignment/],
    ['m', gguf([], [ggufEntry('k', 9, Buffer.concat([u32(0), u64(2 ** 40)]))]), LIMIT, /metadata values.*"k"/],
    ['m', gguf([], [ggufEntry('k', 9, nested(40))]), LIMIT, /nesting/],
    ['m', npy('<f4', [2 ** 30, 2 ** 10], f32([1])), BAD, /truncated.*4398046511104 bytes/],
    ['m', Buffer.concat([array, array]), BAD, /more than one array/],
    ['m', patched(archive, directory + 24, u32(2 ** 31)), BAD, /claims that \d+ bytes unzip to 2147483648/],
    ['m', patched(archive, directory + 24, u32(100)), BAD, /unzips to more/],
    ['m', patched(archive, directory + 16, u32(1)), BAD, /"w.npy".*checksum/],
    ['m', '['.repeat(1e5), BAD, /row 1/],
    ['m', `${'['.repeat(100)}1`, LIMIT, /nesting/],
    ['m', '1\n'.repeat(2_000_001), LIMIT, /lines/],
    ['m', '1,'.repeat(20_000_001), LIMIT, /cells/],
  ].map(([name, content, code, message]) => [message, file(name, content), code]),
)('open refuses a file with %s', (message, source, code) => expectFailure(open(source), code, message));

const corpus = new URL('../../data/conformance/files/', import.meta.url);
const x = { data: Float32Array.from(counting(128), Math.sin), shape: [2, 64] };
const BINARY = {
  safetensors: safetensors(
    [
      ['w', 'F8_E4M3', [2, 2], [1, 2, 3, 4]],
      ['w_scale', 'BF16', [2], [0, 63, 0, 64]],
    ],
    { a: 'b' },
  ),
  saved: qs.serialize(qs.quantize(x, 'uint4:block=16')),
  adaptive: qs.serialize(qs.quantize(x, 'adaptive:tol=0.01')),
  gguf: gguf(
    [
      ['w', 8, [2, 64], Buffer.concat([qs.quantize(x, 'q8_0').data], 136)],
      ['v', 0, [8], f32(counting(8))],
    ],
    [ggufEntry('tokens', 9, ggufArray(8, ['a', 'bc'].map(ggufString)))],
  ),
  npy: array,
  npz: archive,
  torch: torchSample('views.pt'),
};

test.each(Object.keys(BINARY))('%s cut at any byte is refused', async (kind) => {
  const bytes = BINARY[kind];
  for (let length = 9; length < bytes.length; length++) {
    await expectFailure(open(bytes.subarray(0, length)), BAD, /truncated/);
  }
});

test("PyTorch's older form, cut at any byte after its magic number, is refused", async () => {
  const bytes = torchSample('views-legacy.bin');
  for (let length = 14; length < bytes.length; length++) {
    await expectFailure(open(bytes.subarray(0, length)), BAD, /truncated/);
  }
});

describe('seeded mutations end in values or in a specific error', () => {
  const samples = {
    ...BINARY,
    fortran: npy('>f4', [8, 8], f32(counting(64)), { fortran: true }),
    ...Object.fromEntries(
      ['training.ckpt', 'module-4.pt', 'script.pt', 'others.pt', 'views-legacy.bin', 'module-legacy.pt'].map((name) => [
        name,
        torchSample(name),
      ]),
    ),
    ...Object.fromEntries(
      readdirSync(corpus, { withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map(({ name }) => [name, readFileSync(new URL(name, corpus))]),
    ),
    // Small enough for the edits to reach the nodes.
    onnx: GRAPHS.decoder.make({ width: 2 }),
    'quantized.onnx': QUANTIZED_ONNX,
    records: Buffer.from('[{"a": 1, "e": [1, 2]}, {"a": 2, "e": tensor([3., 4.], dtype=x)}]'),
  };
  const pieces = [
    u32(0),
    u32(-1),
    u64(2 ** 53),
    u64(2 ** 31),
    ...'[ ] { } " , ; \n - e 9 . # ('.split(' '),
    '99999999999',
    '\t',
  ];
  const edit = fc.record({
    // Headers come first, so early positions are the likelier.
    at: fc.oneof(fc.nat(200), fc.nat(5000)),
    removed: fc.constantFrom(undefined, undefined, 0, 1, 7),
    inserted: fc.oneof(fc.uint8Array({ maxLength: 2 }), fc.constantFrom(...pieces)),
  });
  function apply(bytes, { at, removed, inserted }) {
    const [start, patch] = [at % (bytes.length + 1), Buffer.from(inserted)];
    return Buffer.concat([bytes.subarray(0, start), patch, bytes.subarray(start + (removed ?? patch.length))]);
  }
  const EXPECTED = [BAD, LIMIT, 'UNSUPPORTED', 'NOT_FOUND', 'OVERFLOW', 'INVALID_DATA'];

  test.each(Object.keys(samples))('%s', (name) =>
    fc.assert(
      fc.asyncProperty(fc.array(edit, { minLength: 1, maxLength: 3 }), async (edits) => {
        const bytes = edits.reduce(apply, samples[name]);
        const outcome = await readAll(bytes).catch((error) => error);
        if (outcome instanceof Error) expect(EXPECTED, outcome.stack + outcome.cause?.stack).toContain(outcome.code);
        else expect(Object.values(outcome).flat().length).toBeLessThanOrEqual(8 * bytes.length);
      }),
      { seed: 1, numRuns: Number(process.env.MUTATIONS ?? 200) },
    ),
  );
});
