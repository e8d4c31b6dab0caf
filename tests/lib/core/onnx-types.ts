import type { InferenceSession, TypedTensor } from 'onnxruntime-common';
import type { Quantscope } from 'quantscope';

export function measure(qs: Quantscope, outputs: InferenceSession.ReturnType, floats: TypedTensor<'float32'>) {
  return [qs.stats(outputs.logits), qs.quantize(floats, 'int8')];
}
