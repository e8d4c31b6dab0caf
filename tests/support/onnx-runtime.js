// Runs an ONNX file in ONNX Runtime Web's WebAssembly build.
import * as current from 'onnxruntime-web';

/** The first output for each set of inputs, which are the arguments of tensors by name. */
export async function runOnnx(bytes, feeds, options, { env, InferenceSession, Tensor } = current) {
  env.wasm.numThreads = 1;
  const session = await InferenceSession.create(bytes, { logSeverityLevel: 3, ...options });
  try {
    const outputs = [];
    for (const feed of feeds) {
      const inputs = Object.entries(feed).map(([name, given]) => [name, new Tensor(...given)]);
      outputs.push((await session.run(Object.fromEntries(inputs)))[session.outputNames[0]].data);
    }
    return outputs;
  } finally {
    await session.release();
  }
}
