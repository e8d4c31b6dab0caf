// LiteRT.js on one FULLY_CONNECTED operator, which XNNPACK runs. With int8 weights it quantizes the activations on the fly.
import { loadAndCompile, loadLiteRt, Tensor } from '@litertjs/core';
import { Builder } from 'flatbuffers';

await loadLiteRt('/node_modules/@litertjs/core/wasm/');

const [FLOAT32, INT8, FULLY_CONNECTED, FULLY_CONNECTED_OPTIONS] = [0, 9, 9, 8];

/** A table is `{ slot: value }`, whose value is `{ int8 }`, an int32, a string, a typed array, tables or a table. */
function write(builder, value) {
  if (typeof value === 'string') return builder.createString(value);
  if (ArrayBuffer.isView(value)) {
    builder.startVector(value.BYTES_PER_ELEMENT, value.length, 16);
    const bytes = new Int8Array(value.buffer, value.byteOffset, value.byteLength);
    for (const byte of bytes.toReversed()) builder.writeInt8(byte);
    return builder.endVector();
  }
  if (Array.isArray(value)) {
    const tables = value.map((table) => write(builder, table));
    builder.startVector(4, tables.length, 4);
    for (const table of tables.toReversed()) builder.addOffset(table);
    return builder.endVector();
  }
  const fields = Object.entries(value).map(([slot, field]) => {
    if (typeof field === 'number') return ['addFieldInt32', slot, field];
    return field.int8 === undefined
      ? ['addFieldOffset', slot, write(builder, field)]
      : ['addFieldInt8', slot, field.int8];
  });
  builder.startObject(8);
  for (const [add, slot, field] of fields) builder[add](Number(slot), field, null);
  return builder.endObject();
}

/** `w` is in `int8:axis=0`, or is a tensor of floats. */
export async function fullyConnected(x, w) {
  const [n] = w.shape;
  const tensor = (name, shape, int8) => ({ 0: Int32Array.from(shape), 1: { int8 }, 3: name });
  const quantization = w.scales && { 4: { 2: w.scales, 3: new BigInt64Array(n) } };
  const weights = { ...tensor('w', w.shape, w.scales ? INT8 : FLOAT32), 2: 1, ...quantization };
  const operator = {
    1: Int32Array.of(0, 1, -1),
    2: Int32Array.of(2),
    3: { int8: FULLY_CONNECTED_OPTIONS },
    4: { 3: { int8: 1 } }, // asymmetric_quantize_inputs
  };
  const graph = {
    0: [tensor('x', x.shape, FLOAT32), weights, tensor('y', [x.shape[0], n], FLOAT32)],
    1: Int32Array.of(0),
    2: Int32Array.of(2),
    3: [operator],
  };
  const operatorCode = { 0: { int8: FULLY_CONNECTED }, 2: 12, 3: FULLY_CONNECTED };
  const builder = new Builder(2 * w.data.byteLength);
  builder.finish(
    write(builder, {
      0: 3,
      1: [operatorCode],
      2: [graph],
      4: [{}, { 0: new Uint8Array(w.data.buffer, w.data.byteOffset, w.data.byteLength) }],
    }),
    'TFL3',
  );
  const model = await loadAndCompile(builder.asUint8Array().slice(), {
    accelerator: 'wasm',
    cpuOptions: { numThreads: 1 },
  });
  return {
    async run() {
      const input = new Tensor(x.data, x.shape);
      const [output] = await model.run(input);
      const data = output.toTypedArray();
      input.delete();
      output.delete();
      return data;
    },
    dispose: () => model.delete(),
  };
}
