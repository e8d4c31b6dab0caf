// ONNX Runtime Web on one-operator models. The package exports no way to write a model, so this encodes the few
// protobuf fields that one needs.
import * as ort from 'onnxruntime-web/wasm';

ort.env.wasm.numThreads = 1;

const ELEMENT = { float32: 1, uint8: 2, int8: 3, int32: 6 };
const typeOf = (array) => array.constructor.name.replace('Array', '').toLowerCase();

function varint(value) {
  const bytes = [];
  for (; value > 127; value >>>= 7) bytes.push(value | 128);
  return Uint8Array.of(...bytes, value);
}

/** A message is `{ fieldNumber: value }`, and an array is a repeated field. */
function encode(message) {
  const parts = [];
  for (const [field, values] of Object.entries(message)) {
    for (const value of [values].flat()) {
      if (typeof value === 'number') {
        parts.push(varint(field * 8), varint(value));
      } else {
        const payload = typeof value === 'string' || ArrayBuffer.isView(value) ? new Blob([value]) : encode(value);
        parts.push(varint(field * 8 + 2), varint(payload.size), payload);
      }
    }
  }
  return new Blob(parts);
}

const valueInfo = (name, type) => ({ 1: name, 2: { 1: { 1: ELEMENT[type] } } });

async function session(operator, x, { constants = [], outputs, attributes = {}, domain = '' }) {
  const initializers = constants.map(({ data, shape }, i) => ({
    1: shape,
    2: ELEMENT[typeOf(data)],
    8: `c${i}`,
    9: data,
  }));
  const results = outputs.map((type, i) => valueInfo(`y${i}`, type));
  const node = {
    1: ['x', ...initializers.map((tensor) => tensor[8])],
    2: results.map((result) => result[1]),
    4: operator,
    5: Object.entries(attributes).map(([name, whole]) => ({ 1: name, 3: whole, 20: 2 })),
    7: domain,
  };
  const graph = { 1: node, 2: operator, 5: initializers, 11: valueInfo('x', typeOf(x.data)), 12: results };
  const operatorSets = [
    { 1: '', 2: 21 },
    { 1: 'com.microsoft', 2: 1 },
  ];
  const model = new Uint8Array(await encode({ 1: 10, 7: graph, 8: operatorSets }).arrayBuffer());
  const loaded = await ort.InferenceSession.create(model);
  return {
    run: async () => (await loaded.run({ x: new ort.Tensor(x.data, x.shape) })).y0.data,
    dispose: () => loaded.release(),
  };
}

function transposed({ data, shape: [n, k] }) {
  const turned = new data.constructor(n * k);
  for (let i = 0; i < n * k; i++) turned[(i % k) * n + Math.floor(i / k)] = data[i];
  return { data: turned, shape: [k, n] };
}

/** `b` is int8, [n, k]. */
export const matMulInteger = (a, b) => session('MatMulInteger', a, { constants: [transposed(b)], outputs: ['int32'] });

export const matMul = (x, w) => session('MatMul', x, { constants: [transposed(w)], outputs: ['float32'] });

/** `w` is in `int4:block=32`. The operator stores each code plus 8, and accuracy level 4 lets it use int8. */
export function matMulNBits(x, w) {
  const [N, K] = w.shape;
  return session('MatMulNBits', x, {
    domain: 'com.microsoft',
    attributes: { K, N, bits: 4, block_size: 32, accuracy_level: 4 },
    constants: [
      { data: w.data.map((pair) => pair ^ 0x88), shape: [N, K / 32, 16] },
      { data: w.scales, shape: [w.scales.length] },
    ],
    outputs: ['float32'],
  });
}

export const dynamicQuantizeLinear = (x) =>
  session('DynamicQuantizeLinear', x, { outputs: ['uint8', 'float32', 'uint8'] });
