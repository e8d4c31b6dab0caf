// Cases made with reference implementations, on every kernel path that Node has.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { load } from 'quantscope';
import { open } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { maxError, rmse } from '../../support/arrays.js';
import { byName, rewritten } from '../../support/model-io.js';
import { expectSame } from '../../support/vitest/matchers.js';

const dataPath = (name) => fileURLToPath(new URL(`../../data/${name}`, import.meta.url));
const TYPES = { float32: Float32Array, int32: Int32Array, int16: Int16Array, int8: Int8Array, uint8: Uint8Array };

/** An array is a JSON list, { TYPE: base64 }, or { TYPE: null, fill, length }. */
function array(spec) {
  if (Array.isArray(spec)) return spec.map(Number);
  const [[type, encoded]] = Object.entries(spec);
  if (encoded === null) return new TYPES[type](spec.length).fill(spec.fill);
  return new TYPES[type](Uint8Array.from(Buffer.from(encoded, 'base64')).buffer);
}

const same = (actual, spec, what) =>
  expectSame(actual, actual instanceof Float32Array ? Float32Array.from(array(spec)) : array(spec), what);

const OPS = {
  quantize(qs, { input, shape, scheme, options, expect: wanted }) {
    const data = Float32Array.from(array(input));
    const x = { data, shape: shape ?? [data.length] };
    const q = qs.quantize(x, scheme, options);
    const got = { ...q, codes: qs.codes(q), values: qs.dequantize(q).data };
    const checks = {
      dataLength: (length) => expect(q.data.length).toBe(length),
      maxError: (most) => expect(maxError(data, got.values)).toBeLessThanOrEqual(most),
      rmseAtMost: (most) => expect(rmse(data, got.values)).toBeLessThanOrEqual(most * (1 + 1e-6)),
      report(figures) {
        const [report] = qs.compare(x, [scheme]);
        for (const [key, value] of Object.entries(figures))
          expect(Math.abs(report[key] - value), key).toBeLessThanOrEqual(1e-6);
      },
      error() {},
    };
    for (const [key, value] of Object.entries(wanted)) (checks[key] ?? ((spec) => same(got[key], spec, key)))(value);
  },
  decode(qs, { scheme, shape, data, expect: wanted }) {
    same(qs.dequantize({ scheme, shape, data: array(data) }).data, wanted.values);
  },
  matmulInt8(qs, { a, b, expect: wanted }) {
    const y = qs.matmulInt8({ ...a, data: array(a.data) }, { ...b, data: array(b.data) });
    if (!wanted.error) same(y.data, wanted.values);
  },
  async open(_, { files, expect: wanted }) {
    const model = await open(files.map((name) => dataPath(`conformance/files/${name}`)));
    if (wanted.error) for (const { name } of model.tensors) await model.read(name);
    for (const [name, { shape, values }] of Object.entries(wanted.tensors ?? {})) {
      const tensor = await model.read(name === '*' ? model.tensors[0].name : name);
      expect(tensor.shape).toEqual(shape);
      if (!wanted.within) same(tensor.data, values, name);
      else {
        // `within` is a share of the largest value.
        const expected = array(values);
        expect(tensor.data).toHaveLength(expected.length);
        expect(maxError(tensor.data, expected)).toBeLessThanOrEqual(
          wanted.within * Math.max(...expected.map(Math.abs)),
        );
      }
    }
    if ('count' in wanted) expect(model.tensors).toHaveLength(wanted.count);
    if (wanted.notice) expect(model.notices.join(' ')).toMatch(new RegExp(wanted.notice, 'i'));
  },
  async write(_, { files, scheme, expect: wanted }) {
    const { tensors } = await rewritten(await open(files.map((name) => dataPath(`conformance/files/${name}`))), scheme);
    expect(byName(tensors, 'dtype')).toMatchObject(wanted.dtypes);
  },
};

const GROUPS = ['conformance/integers', 'conformance/schemes', 'conformance/kernels', 'references/cases'];

describe.each([
  ...GROUPS.flatMap((group) => [
    [group, 'simd'],
    [group, 'scalar'],
  ]),
  ['conformance/files', 'auto'],
  ['conformance/checkpoints', 'auto'],
])('%s, %s', (group, kernels) => {
  test.each(JSON.parse(readFileSync(dataPath(`${group}.json`), 'utf8')))('$name', async (each) => {
    const run = async () => OPS[each.op](await load({ kernels }), each);
    if (!each.expect.error) return run();
    await expect(run()).rejects.toMatchObject({
      name: 'QuantscopeError',
      message: expect.stringMatching(new RegExp(each.expect.error, 'i')),
    });
  });
});
