/** Quantizes, multiplies and analyses a file. The package is passed in, since each host imports it in its own way. */
export async function check({ load, QuantscopeError }, { analyze, open }, file) {
  const qs = await load();
  const weights = qs.quantize({ data: Float32Array.of(63.5, -32, 0.5, 0, 16, -63.5), shape: [2, 3] }, 'int8');
  const codes = qs.codes(weights);
  const a = { data: Int8Array.of(1, 2, 3, 2, 1, 1), shape: [2, 3] };
  const product = qs.matmulInt8(a, { data: Int8Array.from(codes), shape: [2, 3] }).data;

  const model = await open(file);
  const { tensors } = await analyze(model, 'int8 q4_0', { workers: 1 });
  const [compared] = qs.compare(await model.read(tensors[0].name), 'int8');
  model.close();
  // The text reader is a lazy chunk with a library in it.
  const table = await open({ text: 'a,b\n"1",2\n3,4\n' });

  let refusal;
  try {
    qs.quantize([1], 'int99');
  } catch (error) {
    refusal = error instanceof QuantscopeError && error.code;
  }
  return {
    codes: [...codes],
    scale: weights.scales[0],
    product: [...product],
    tensors: tensors.length,
    int8Bytes: tensors[0].reports[0].bytes,
    analysedRmse: tensors[0].reports[0].rmse,
    comparedRmse: compared.rmse,
    text: [...(await table.read(table.tensors[0].name)).data],
    refusal,
  };
}
