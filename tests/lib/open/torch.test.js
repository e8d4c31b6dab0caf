import { unzipSync, zipSync } from 'fflate';
import { analyze, open } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { counting } from '../../support/arrays.js';
import { f32, file } from '../../support/bytes.js';
import { byName, readAll, valuesOf, writtenSafetensors } from '../../support/model-io.js';
import { npy } from '../../support/npy.js';
import { call, dict, integer, text, torchSample, torchZip, view } from '../../support/torch.js';
import { folderWith } from '../../support/vitest/files.js';
import { expectFailure } from '../../support/vitest/matchers.js';

const expected = JSON.parse(torchSample('expected.json'));
const sample = (name) => file(name, torchSample(name));
const noticesOf = async (name) => (await open(sample(name))).notices;
const valuesIn = (name) => Object.fromEntries(Object.entries(expected[name]).map(([key, { values }]) => [key, values]));

const dtypeOf = (type) =>
  type
    .replace(/^bfloat/, 'BF')
    .replace(/^(f|i|u|c)[a-z]+/, '$1')
    .replace(/fnu?$/, '')
    .toUpperCase();

describe('files that PyTorch wrote', () => {
  test.each(Object.keys(expected))('%s has the names, types, shapes and values that PyTorch gives', async (name) => {
    const tensors = Object.entries(expected[name]).map(([key, { type, shape }]) => [key, dtypeOf(type), shape]);
    const model = await open(sample(name));
    expect(model.tensors.map(({ name, dtype, shape }) => [name, dtype, shape])).toEqual(tensors);
    expect(await readAll(sample(name))).toEqual(valuesIn(name));
  });

  test.each(['state.pt', 'views.pt', 'views-legacy.bin', 'script.pt'])('%s needs no notice', async (name) =>
    expect(await noticesOf(name)).toEqual([]),
  );

  test('pairs of FP4 values are listed singly', async () => {
    const model = await open(sample('fp4.pt'));
    expect(model.tensors).toEqual([{ name: 'pairs', dtype: 'F4', shape: [1, 4], byteLength: 2 }]);
    expect(await valuesOf(model, 'pairs')).toEqual([0.5, 1, 6, -6]);
  });

  test('a training checkpoint says what it skipped, and what is not weights', async () => {
    expect(await noticesOf('training.ckpt')).toEqual([
      expect.stringMatching(/plain values: "epoch", "optimizer_states.0.param_groups.0.lr"/),
      expect.stringMatching(/"hyper_parameters" \(omegaconf.*"args" \(argparse.Namespace\), "best" \(numpy.*"counts"/),
      '20 bytes of tensor data in training.ckpt belong to nothing that is listed.',
      expect.stringMatching(/"optimizer_states.0.state".*not weights.*72 bytes/),
    ]);
  });

  test('a whole module names the tensors that its state dict lacks', async () => {
    expect((await noticesOf('module.pt'))[0]).toMatch(/state_dict\(\): "0.cache", "0.mask"/);
  });

  test('tensors that cannot be read are named, each with its reason', async () => {
    const reasons = [/sparse.*"sparse", "csr"/, /dequantize.*"quantized"/, /no values: "meta"/, /complex128.*"wide"/];
    expect(await noticesOf('others.pt')).toEqual(
      [...reasons, /resolve_conj.*"conjugate", "negated"/, /belong to nothing/].map((r) => expect.stringMatching(r)),
    );
  });

  test('tied and expanded tensors have their full size, and a notice says by how much totals grow', async () => {
    const model = await open(sample('tied.pt'));
    expect(byName(model.tensors, 'byteLength')).toEqual({ embed: 96, head: 96, row: 24, expanded: 48 });
    expect(model.notices).toEqual([expect.stringMatching(/\("embed", "head", "row"\), "expanded".* 156 bytes more/)]);
  });

  test.each(['views.pt', 'big-endian.pt', 'tied.pt'])('%s is written out in row-major order', async (name) => {
    const model = await open(sample(name));
    expect(await readAll(await writtenSafetensors(model, 'fp16'))).toEqual(valuesIn(name));
  });

  test('workers measure views as they do dense copies', async () => {
    const values = counting(4096).map(Math.sin);
    const turned = counting(4096).map((i) => values[(i % 64) * 64 + (i >> 6)]);
    const body = dict({ a: view([64, 64], [1, 64], { offset: 1 }), b: view([64, 64], [64, 1], { key: '1' }) });
    const model = await open(torchZip(body, { 'data/0': f32([9, ...values]), 'data/1': f32(turned) }));
    const [a, b] = (await analyze(model, ['int4:axis=0'], { workers: 1 })).tensors;
    expect(a.reports).toHaveLength(1);
    expect(a.reports).toEqual(b.reports);
  });
});

describe('zip files are told apart by their content', () => {
  const records = unzipSync(torchSample('views.pt'));
  const array = npy('<f4', [2], f32([1, 2]));

  test.each([
    ['a checkpoint named .npz', file('m.npz', torchSample('views.pt')), valuesIn('views.pt')],
    ['a checkpoint that was zipped again', zipSync({ 'notes.txt': Buffer.of(1), ...records }), valuesIn('views.pt')],
    ['arrays named .pt', file('m.pt', zipSync({ 'w.npy': array })), { w: [1, 2] }],
    ['arrays behind a name of PyTorch', zipSync({ 'a/version': Buffer.of(1), 'w.npy': array }), { w: [1, 2] }],
  ])('%s', async (_, source, values) => expect(await readAll(source)).toEqual(values));

  test('a folder opens its checkpoint', async () => {
    const folder = folderWith({ 'pytorch_model.bin': torchSample('state.pt'), 'results.csv': '1,2' });
    expect(await readAll(folder)).toEqual(valuesIn('state.pt'));
  });
});

test('a call is only named, and keys that JavaScript treats specially are ordinary', async () => {
  const body = dict({ run: call('builtins', 'print', text('hello')), ['__proto__']: dict({ kind: view([1], [1]) }) });
  const model = await open(torchZip(body, { 'data/0': f32([5]) }));
  expect(await valuesOf(model, '__proto__.kind')).toEqual([5]);
  expect(model.notices).toEqual([expect.stringMatching(/never loaded: "run" \(builtins.print\)/)]);
});

test("Python 2's OrderedDict, which is made from a list of pairs, opens", async () => {
  const body = call('collections', 'OrderedDict', `](](U\x01w${view([1], [1])}ee`);
  expect(await readAll(torchZip(body, { 'data/0': f32([5]) }))).toEqual({ w: [5] });
});

test('a file without tensors says so', async () => {
  const { tensors, notices } = await open(file('training_args.bin', torchZip(call('transformers', 'Arguments'))));
  expect([tensors, notices[0]]).toEqual([[], 'training_args.bin holds no tensors that can be read.']);
});

const [BAD, LIMIT] = ['INVALID_FILE', 'LIMIT_EXCEEDED'];
const doubled = (times) => '2\x86'.repeat(times);

test.each(
  [
    [/"0" contains itself/, BAD, ']q\x00h\x00a'],
    [/"a" contains itself/, BAD, `}q\x00${text('a')}h\x00s`],
    [/uses of the pickle's objects/, LIMIT, `]${doubled(30)}`],
    [/uses of the pickle's objects/, LIMIT, `(${'K\x01'.repeat(1e5)}t${doubled(20)}`],
    [/characters of names/, LIMIT, `}${text('k'.repeat(1e6))}${view([1], [1])}${doubled(10)}s`],
    [/levels of nesting/, LIMIT, `]${'\x85'.repeat(1e6)}`],
    [/pickle instructions/, LIMIT, 'N0'.repeat(4.1e6)],
    [/bytes in views of 16 stored bytes/, LIMIT, view([2 ** 20, 2 ** 20], [0, 0])],
    [/33 axes/, LIMIT, view(Array(33).fill(1), Array(33).fill(1))],
    [/impossible shape/, BAD, view([0, 2 ** 50, 2 ** 50], [1, 1, 1])],
    [/"w" reaches byte 20 of a storage that has 16/, BAD, dict({ w: view([2, 2], [2, 1], { offset: 1 }) })],
    [/"w" reaches byte 24/, BAD, dict({ w: view([2], [5]) })],
    [/"w" has no valid/, BAD, dict({ w: view([2], [-1], { offset: 1 }) })],
    [/"w" has no valid/, BAD, dict({ w: view([2, 2], [1]) })],
    [/"data\/7" of tensor "w" is missing/, BAD, dict({ w: view([1], [1], { key: '7' }) })],
    [/"a.b" occurs twice/, BAD, dict({ 'a.b': view([1], [1]), a: dict({ b: view([1], [1]) }) })],
    [/object 9, which it has not defined/, BAD, 'h\x09'],
    [/a value is missing/, BAD, `${integer(1)}(\x85`],
    [/instruction 0xff is unknown/, BAD, '\xff'],
    [/ends early/, BAD, '\x8e\xff\xff\xff\xff\xff\xff\xff\x7f'],
    [/protocol 6/, 'UNSUPPORTED', '\x80\x06N'],
    [/byte order "middle"/, BAD, 'N', { byteorder: Buffer.from('middle') }],
    [/several pickles/, 'UNSUPPORTED', 'N', { 'other/data.pkl': Buffer.of(0) }],
  ].map(([message, code, body, records]) => [
    message,
    code,
    () => torchZip(body, { 'data/0': f32(counting(4)), ...records }),
  ]),
)('a checkpoint is refused with %s', (message, code, make) => expectFailure(open(make()), code, message));

test('two objects saved to one file in the older form are refused', () => {
  const bytes = torchSample('views-legacy.bin');
  return expectFailure(open(Buffer.concat([bytes, bytes])), BAD, /more than one saved object/);
});
