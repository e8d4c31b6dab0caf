// quantscope decodes the quantized weights of other tools to the values that ONNX Runtime Web computes with.
import { open } from 'quantscope/models';
import { expect, test } from 'vitest';
import { sizeOf } from '../support/arrays.js';
import { floats, node, onnx, TYPES, tensor } from '../support/onnx.js';
import { transposed } from '../support/onnx-graphs.js';
import { runOnnx } from '../support/onnx-runtime.js';
import { uniform } from '../support/random.js';
import { relativeError } from './support.js';

const [N, K] = [6, 40];
const BYTES = { U4: 0.5, I4: 0.5, U16: 2 };
let seed = 0;
const codes = (name, dtype, shape) => {
  const bytes = uniform(Math.ceil(sizeOf(shape) * (BYTES[dtype] ?? 1)), 97 * ++seed);
  return tensor(
    name,
    dtype,
    shape,
    Uint8Array.from(bytes, (value) => 128 + 127 * value),
  );
};
const scales = (name, shape) =>
  floats(
    name,
    shape,
    uniform(sizeOf(shape), 97 * ++seed).map((value) => 0.02 + value / 100),
  );
const parts = (dtype, shape, groups) => [codes('w', dtype, shape), scales('s', groups), codes('z', dtype, groups)];
const ms = (op) => `com.microsoft.${op}`;

const IDENTITY = Float32Array.from({ length: K * K }, (_, i) => Number(i % (K + 1) === 0));
/** Each makes the graph give the weight. A product gives it inputs first. */
const SHOWN = {
  product: { inputs: { x: ['F32', K, K] }, feed: { x: ['float32', IDENTITY, [K, K]] }, turned: true },
  table: { inputs: { x: ['I32', N] }, feed: { x: ['int32', Int32Array.of(0, 1, 2, 3, 4, 5), [N]] } },
  plain: { inputs: {}, feed: {} },
};
const dequantize = (settings) => node('DequantizeLinear', 'w s z', 'y', settings);
const beforeProduct = (settings) => [node('DequantizeLinear', 'w s z', 'd', settings), node('MatMul', 'x d', 'y')];
const nBits = (inputs, bits) => node(ms('MatMulNBits'), inputs, 'y', { K, N, bits, block_size: 16 });
const gather = (inputs, bits) => node(ms('GatherBlockQuantized'), inputs, 'y', { bits, block_size: 16 });

const CASES = {
  'one scale': ['plain', parts('U16', [N, K], []), [dequantize()]],
  'a middle axis': ['plain', parts('I8', [3, 4, 5], [4]), [dequantize()]],
  'blocks along a middle axis': ['plain', parts('U4', [3, 7, 5], [3, 2, 5]), [dequantize({ block_size: 4 })]],
  'blocks along odd rows': ['plain', parts('I4', [3, 7], [3, 2]), [dequantize({ axis: -1, block_size: 4 })]],
  'a product by columns': ['product', parts('I8', [K, N], [N]), beforeProduct()],
  'a product in blocks': ['product', parts('U8', [K, N], [3, N]), beforeProduct({ axis: 0, block_size: 16 })],
  'a product in 4 bits': ['product', parts('I4', [K, N], [3, N]), beforeProduct({ axis: 0, block_size: 16 })],
  'codes that are transposed first': [
    'product',
    parts('I8', [N, K], [N]),
    [node('Transpose', 'w', 't'), node('DequantizeLinear', 't s z', 'd'), node('MatMul', 'x d', 'y')],
  ],
  MatMulInteger: [
    'product',
    parts('I8', [K, N], [N]),
    [
      ...[node('DynamicQuantizeLinear', 'x', 'q xs xz'), node('MatMulInteger', 'q w xz z', 'sums')],
      ...[node('Cast', 'sums', 'c', { to: TYPES.F32 }), node('Mul', 'xs s', 'both'), node('Mul', 'c both', 'y')],
    ],
  ],
  DynamicQuantizeMatMul: ['product', parts('U8', [K, N], []), [node(ms('DynamicQuantizeMatMul'), 'x w s z', 'y')]],
  'MatMulNBits in 2 bits': ['product', [codes('w', 'U8', [N, 3, 4]), scales('s', [N, 3])], [nBits('x w s', 2)]],
  'MatMulNBits with flat parts': [
    'product',
    [codes('w', 'U8', [N, 3, 8]), scales('s', [3 * N]), codes('z', 'U8', [2 * N])],
    [nBits('x w s z', 4)],
  ],
  'MatMulNBits with float zero points': [
    'product',
    [codes('w', 'U8', [N, 3, 8]), scales('s', [N, 3]), floats('z', [N, 3], uniform(3 * N))],
    [nBits('x w s z', 4)],
  ],
  'a table that is gathered first': [
    'table',
    parts('U8', [N, K], []),
    [node('Gather', 'w x', 'g'), node('DequantizeLinear', 'g s z', 'y')],
  ],
  'a table of 4-bit elements': ['table', parts('U4', [N, K], [N, 3]), [gather('w x s z', 4)]],
  'a table of signed ones': ['table', parts('I4', [N, K], [N, 3]).slice(0, 2), [gather('w x s', 4)]],
  'a table of bytes': ['table', [codes('w', 'U8', [N, K / 2]), scales('s', [N, 3])], [gather('w x s', 4)]],
};

test.each(Object.keys(CASES))('%s', async (name) => {
  const [kind, initializers, nodes] = CASES[name];
  const { inputs, feed, turned } = SHOWN[kind];
  const bytes = onnx({ initializers, nodes, inputs, outputs: { y: 'F32' } }, { opset: 21, ir: 10, runtime: true });
  const [expected] = await runOnnx(bytes, [feed], { graphOptimizationLevel: 'disabled' });
  const { data, shape } = await (await open(bytes)).read('w');
  if (kind !== 'plain') expect(shape).toEqual([N, K]);
  expect(relativeError(turned ? transposed(data, N, K) : data, expected)).toBeLessThan(1e-6);
});
