import { join } from 'node:path';
import { diff, open, outline } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { counting } from '../../support/arrays.js';
import { f32, file } from '../../support/bytes.js';
import { withScratch, writeFiles } from '../../support/folders.js';
import { HF_MODELS } from '../../support/hf-models.js';
import { byName, readAll, valuesOf, written } from '../../support/model-io.js';
import { external, field, floats, graph, int64s, integer, node, onnx, tensor, varint } from '../../support/onnx.js';
import { exportedFolder, GRAPHS } from '../../support/onnx-graphs.js';
import { serveFiles } from '../../support/server.js';
import { expectFailure } from '../../support/vitest/matchers.js';

const holding = (...initializers) => onnx({ initializers });
const packed = (number, values) => [field(number, values.map(varint))];
const bytes = (...values) => Uint8Array.of(...values);

test('every way of storing numbers is read', async () => {
  const stored = {
    raw: ['F32', Float32Array.of(1, -2, 3), [1, -2, 3]],
    floats: ['F32', [field(4, f32([1, -2, 3]))], [1, -2, 3]],
    split: ['F32', [field(4, f32([1, -2])), varint(8 * 4 + 5), f32([3])], [1, -2, 3]],
    doubles: ['F64', [field(10, new Uint8Array(Float64Array.of(0.5, 2, -4).buffer))], [0.5, 2, -4]],
    halves: ['F16', packed(5, [0x3c00, 0xc000, 0]), [1, -2, 0]],
    brains: ['BF16', packed(5, [0x3f80, 0xc000, 0]), [1, -2, 0]],
    small: ['I8', packed(5, [-128, 5, 127]), [-128, 5, 127]],
    loose: ['I16', [-300, 5, 300].map((value) => integer(5, value)), [-300, 5, 300]],
    long: ['I64', packed(7, [-1, 2n ** 63n - 1n, 7]), [-1, 2 ** 63, 7]],
    unsigned: ['U32', packed(11, [2 ** 32 - 256, 0, 1]), [2 ** 32 - 256, 0, 1]],
    flags: ['BOOL', packed(5, [1, 0, 1]), [1, 0, 1]],
    nibbles: ['I4', bytes(0x7f, 0x08), [-1, 7, -8]],
    listedNibbles: ['U4', packed(5, [0x7f, 0x08]), [15, 7, 8]],
    eighths: ['F8_E4M3', bytes(0x38, 0xc0, 0), [1, -2, 0]],
    fourths: ['F4', bytes(0xc2, 0x07), [1, -2, 6]],
  };
  const tensors = Object.entries(stored).map(([name, [dtype, data]]) => tensor(name, dtype, [3], data));
  const source = holding(...tensors, tensor('words', 'STRING', [1], [field(6, 'skipped')]));
  expect(await readAll(source)).toEqual(
    Object.fromEntries(Object.entries(stored).map(([name, row]) => [name, row[2]])),
  );
});

test('constants are listed in any graph, but for single numbers and shapes', async () => {
  const constant = (name, value) => node('Constant', '', name, { value: { tensor: value } });
  const branch = (values) => ({ graph: graph({ nodes: [constant('c', floats('', [2], values))] }) });
  const nodes = [
    ...[constant('one', floats('', [], [1])), constant('shape', int64s('', [0, -1]))],
    node('Constant', '', 'list', { value_ints: counting(9) }),
    node('If', 'flag', 'y', { then_branch: branch([1, 2]), else_branch: branch([3, 4]) }),
  ];
  expect(await readAll(onnx({ nodes }))).toEqual({ list: counting(9), c: [1, 2], 'c#2': [3, 4] });
});

test.each([
  ['its node', { name: '/encoder/layer.0/output/dense/MatMul' }, 'encoder.layer.0.output.dense.weight'],
  ['a list in a list', { name: '/layer1/layer1.0/down/down.0/MatMul' }, 'layer1.0.down.0.weight'],
  [
    'its module',
    { more: field(9, field(1, 'pkg.torch.onnx.name_scopes'), field(2, "['', 'a', 'a.b', 'linear']")) },
    'a.b.weight',
  ],
  ['its bias', { name: 'MatMul_3' }, 'fc.weight'],
])('a weight is named from %s, outputs first', async (_, settings, name) => {
  const initializers = [floats('onnx::MatMul_7', [2, 3], [1, 2, 3, 4, 5, 6]), floats('fc.bias', [3], [0, 0, 0])];
  const nodes = [node('MatMul', 'x onnx::MatMul_7', 't', settings), node('Add', 'fc.bias t', 'y')];
  const model = await open(onnx({ initializers, nodes }));
  expect(model.tensors[0]).toEqual({ name, shape: [3, 2], dtype: 'F32', byteLength: 24 });
  expect(await valuesOf(model, name)).toEqual([1, 4, 2, 5, 3, 6]);
});

test.each(['bert-mean', 'gpt2', 'llama'])('an export of %s is identical to its safetensors', async (name) => {
  const { files, safetensors } = exportedFolder(HF_MODELS[name]);
  const models = [await open(safetensors), await open(files['onnx/model.onnx'])];
  const roles = models.map((model) => outline(model).tensors.flatMap(({ role }) => role ?? []));
  expect(roles[1]).toEqual(roles[0]);
  if (name !== 'gpt2') expect((await diff(...models, { workers: 0 })).match).toBe('identical');
});

describe('quantized weights', () => {
  const parts = [tensor('w_quantized', 'I8', [2, 2], Int8Array.of(1, 2, 3, 4)), floats('s', [2], [1, 10])];

  test.each([
    ['QLinearMatMul', 'x - - w_quantized s', {}, [1, 3, 20, 40]],
    ['com.microsoft.QGemm', 'x - - w_quantized s', { transB: 1 }, [1, 2, 30, 40]],
    ['QLinearConv', 'x - - w_quantized s', {}, [1, 2, 30, 40]],
  ])("%s's are decoded, and a diff says that it rounds activations", async (op, inputs, settings, values) => {
    const model = await open(onnx({ initializers: parts, nodes: [node(op, inputs, 'y', settings)] }));
    expect(await valuesOf(model, 'w')).toEqual(values);
    const { match, notices } = await diff(await open(holding(floats('w', [2, 2], values))), model);
    expect(match).toBe('identical');
    expect(notices.join()).toMatch(/other model also rounds activations \(Q/);
  });

  test('without a constant scale they are not taken for values', async () => {
    const model = await open(
      onnx({ initializers: parts, nodes: [node('MatMulInteger', 'x w_quantized', 'y', { name: '/fc/MatMul' })] }),
    );
    await expectFailure(model.read('fc.weight'), 'UNSUPPORTED', /MatMulInteger reads it. Its scale was not found/);
  });

  test.each(Object.keys(GRAPHS))('those of our own %s differ by rounding alone', async (name) => {
    const original = await open(GRAPHS[name].make({}));
    const ours = await open(await written(original, 'uint4:block=32', { format: 'onnx', workers: 0 }));
    const { match, notices, onlyInOriginal } = await diff(original, ours, { workers: 0 });
    expect([match, onlyInOriginal]).toEqual(['rounded', []]);
    expect(notices.join()).not.toMatch(/activations/);
    await expectFailure(written(ours, 'keep', { format: 'safetensors' }), 'UNSUPPORTED', /without the ONNX graph/);
  });
});

describe('external data', () => {
  const pointing = (settings) => holding(tensor('w', 'F32', [2], external(settings)));
  const model = pointing({ location: './data/m.bin', offset: 4, length: 8 });
  const data = f32([9, 1, 2]);

  test('is found on disk, or among the given files', () =>
    withScratch(async (folder) => {
      writeFiles(folder, { 'model.onnx': model, 'data/m.bin': data });
      expect(await readAll(folder)).toEqual({ w: [1, 2] });
      expect(await readAll([file('m.bin', data), file('model.onnx', model)])).toEqual({ w: [1, 2] });
    }));

  test.each(['../m.bin', '/m.bin', 'a/../../m.bin', '..\\m.bin', 'C:m.bin'])('is refused at %s', (location) =>
    withScratch(async (folder) => {
      writeFiles(folder, { 'inner/model.onnx': pointing({ location }), 'm.bin': data });
      await expectFailure(open(join(folder, 'inner/model.onnx')), 'INVALID_FILE', /outside its folder/);
    }),
  );

  test('must be there, and whole', async () => {
    await expectFailure(open(model), 'NOT_FOUND', /data file "data\/m.bin" is missing/);
    await expectFailure(
      open([file('m.bin', f32([1, 2])), model]),
      'INVALID_FILE',
      /should reach byte 12 for tensor "w"/,
    );
  });
});

test('opening reads little of a large file', async () => {
  const large = holding(...counting(4).map((i) => floats(`w${i}`, [2 ** 20], new Float32Array(2 ** 20))));
  const { origin, log, close } = await serveFiles((path) => (path === '/m.onnx' ? large : undefined));
  const { tensors } = await open(`${origin}/m.onnx`).finally(close);
  expect(Object.keys(byName(tensors, 'shape'))).toHaveLength(4);
  expect(log.bytes).toBeLessThan(large.length / 20);
});

const nested = (depth) => ({
  nodes: depth > 0 ? [node('If', '', '', { then_branch: { graph: graph(nested(depth - 1)) } })] : [],
});
const whole = holding(floats('w', [64], counting(64)));

test.each([
  [whole.subarray(0, 100), 'INVALID_FILE', /truncated: it should reach byte \d+, but has 100/],
  [whole.subarray(0, -4), 'INVALID_FILE', /no operator set. It may be cut short/],
  [Buffer.of(8, 7, 0x12, 0), 'INVALID_FILE', /one graph, but this has 0/],
  [Buffer.of(1, 2, 3, 0, 0xff), 'INVALID_FILE', /not valid ONNX at byte 0/],
  [holding(floats('w', [2 ** 40, 2 ** 40], [1])), 'INVALID_FILE', /"w" is F32.*but it has 4/],
  [holding(floats('w', [-1], [])), 'INVALID_FILE', /"w".*impossible/],
  [holding(floats('w', [], [1]), floats('w', [], [2])), 'INVALID_FILE', /defines "w" twice/],
  [holding(floats('w', new Array(40).fill(1), [1])), 'LIMIT_EXCEEDED', /axes/],
  [onnx(nested(40)), 'LIMIT_EXCEEDED', /nesting/],
])('a damaged file is refused (%#)', (content, code, message) =>
  expectFailure(open(file('m.onnx', content)), code, message),
);
