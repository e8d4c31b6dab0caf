// What a PyTorch file holds that cannot be read must not go missing from a written file without a word.
import { analyze, checkWritable, open, outline, parseAnalysis } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { f32 } from '../../support/bytes.js';
import { readAll, writtenSafetensors } from '../../support/model-io.js';
import { call, dict, integer, text, torchSample, torchZip, tuple, view } from '../../support/torch.js';
import { expectFailure, saying } from '../../support/vitest/matchers.js';

const FLOATS = view([2, 1], [1, 1]);
const BYTES = view([8, 1], [1, 1]).replace('FloatStorage', 'ByteStorage');
/** Its storage is said to have two elements. */
const SCALES = view([2], [1], { key: '1' }).replace(`${integer(0)}tQ`, `${integer(2)}tQ`);
const [CODES, BOTH] = [{ 'data/0': f32([1, 2]) }, { 'data/0': f32([1, 2]), 'data/1': f32([3, 4]) }];

const object = (fields) => `${call('library', 'Thing')}${dict(fields)}b`;
const parameter = (tensor, state) => call('torch._utils', '_rebuild_parameter_with_state', tensor, '\x89', '}', state);
const subclass = (tensor, state) => {
  const [, rebuild, args] = /^(c.*?\n.*?\n)(.*)R$/s.exec(tensor);
  return call('torch._tensor', '_rebuild_from_type_v2', rebuild, 'clibrary\nTensor\n', args, state);
};

describe.each([
  ['a Parameter', parameter],
  ['a subclass of Tensor', subclass],
])('%s', (_, wrap) => {
  test.each([
    ['a quant_state', BYTES, dict({ quant_state: object({ absmax: SCALES }) }), BOTH],
    ['codes in the bytes of floats', FLOATS, dict({ quant_state: object({ absmax: SCALES }) }), BOTH],
    ['scales that have moved to its module', BYTES, dict({ SCB: 'N' }), CODES],
    ['a tensor of any name in a slot', BYTES, tuple('N', dict({ table: SCALES })), BOTH],
    ['a scale that is a number', BYTES, dict({ scale: integer(3) }), CODES],
  ])('with %s gets no figures, and is not written', async (_, tensor, state, records) => {
    const model = await open(torchZip(dict({ weight: wrap(tensor, state) }), records));
    expect(model.notices).toContainEqual(saying('"weight" cannot be decoded. It is packed'));
    expect(outline(model)).toMatchObject({ values: null, quantized: true });
    expect((await analyze(model, 'int8')).tensors[0]).toMatchObject({ kept: 'unreadable', stats: null });
    await expectFailure(writtenSafetensors(model, 'int8'), 'UNSUPPORTED', /"weight" cannot be written.*state_dict/);
  });

  test('with plain attributes is read', async () => {
    const state = dict({ _is_hf_initialized: '\x88', quant_state: 'N' });
    const model = await open(torchZip(dict({ weight: wrap(FLOATS, state) }), CODES));
    expect([model.notices, checkWritable(model, 'safetensors')]).toEqual([[], []]);
    expect(await readAll(await writtenSafetensors(model, 'fp32'))).toEqual({ weight: [1, 2] });
  });
});

test('a buffer that a module does not save is named once, and is no loss', async () => {
  const module = object({
    ...{ _parameters: dict({ weight: FLOATS }), _buffers: dict({ cache: SCALES }), _modules: '}' },
    _non_persistent_buffers_set: tuple(text('cache')),
  });
  const model = await open(torchZip(module, BOTH));
  expect([model.notices, checkWritable(model, 'safetensors')]).toEqual([[saying('state_dict(): "cache"')], []]);
});

test.each([
  ['inside an object', object({ w: SCALES }), /\(8 bytes\), which are inside Python objects/],
  ['of a wrapping class', call('torch._utils', '_rebuild_wrapper_subclass', SCALES), /\(8 bytes\), such as "other"/],
  ['that PyTorch quantized', call('torch._utils', '_rebuild_qtensor', SCALES), /\(8 bytes\), such as "other"/],
])('a tensor %s gets a warning before writing', async (_, other, warning) => {
  const model = await open(torchZip(dict({ weight: FLOATS, other }), BOTH));
  expect(checkWritable(model, 'safetensors')).toEqual([expect.stringMatching(warning)]);
});

test('a saved analysis keeps the notices from opening', async () => {
  const model = await open(torchSample('training.ckpt'));
  const analysis = await analyze(model, 'int8');
  expect(model.notices).toContainEqual(saying("optimiser's state"));
  expect(parseAnalysis(JSON.stringify(analysis)).notices).toEqual(model.notices);
  expect(() => parseAnalysis({ ...analysis, notices: [1] })).toThrow(/notices\[0\] must be a string/);
});
