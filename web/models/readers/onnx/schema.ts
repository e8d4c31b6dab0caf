// The numbers that onnx.proto gives to fields and to types.

export const MODEL = { irVersion: 1, producer: 2, producerVersion: 3, graph: 7, opset: 8, metadata: 14, function: 25 };
export const OPSET = { domain: 1, version: 2 };
export const GRAPH = { node: 1, initializer: 5, input: 11, output: 12, sparse: 15 };
export const FUNCTION = { node: 7 };
export const NODE = { input: 1, output: 2, name: 3, op: 4, attribute: 5, domain: 7, metadata: 9 };
export const ATTRIBUTE = {
  ...{ name: 1, float: 2, int: 3, tensor: 5, graph: 6, floats: 7, ints: 8, tensors: 10, graphs: 11 },
  ...{ type: 20, sparse: 22, sparses: 23 },
};
export const TENSOR = {
  ...{ dims: 1, type: 2, floats: 4, int32s: 5, int64s: 7, name: 8, raw: 9, doubles: 10, uint64s: 11 },
  ...{ external: 13, location: 14 },
};

/** The domain of ONNX Runtime's own operators. */
export const RUNTIME_DOMAIN = 'com.microsoft';

/** By their number, under safetensors' names where it has them. */
export const DTYPES: readonly string[] = [
  ...['', 'F32', 'U8', 'I8', 'U16', 'I16', 'I32', 'I64', 'STRING', 'BOOL', 'F16', 'F64', 'U32', 'U64', 'C64', 'C128'],
  ...['BF16', 'F8_E4M3', 'F8_E4M3FNUZ', 'F8_E5M2', 'F8_E5M2FNUZ', 'U4', 'I4', 'F4', 'F8_E8M0', 'U2', 'I2'],
];
