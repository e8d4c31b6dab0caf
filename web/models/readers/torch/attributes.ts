// PyTorch saves a subclass of Parameter or Tensor as a plain tensor and its attributes, and the class is lost. Libraries
// such as bitsandbytes keep a weight's scales there.
import { is, type Value } from './pickle.js';

/** The types that are too wide for codes, though codes may be stored in the bytes of floats. */
const WIDE = /^(B?F16|F32|[FIUC]64|BOOL)$/;
const OF_PACKING = /quant|scale|zero|absmax|^scb$/i;
const SURELY_OF_PACKING = /quant_?state|absmax|scale/i;

/** Whether a tensor of this type holds codes, which mean nothing without these attributes. */
export function holdsCodes(dtype: string, attributes: readonly [string, Value][]): boolean {
  return attributes.some(([key, value]) =>
    WIDE.test(dtype)
      ? SURELY_OF_PACKING.test(key) && is(value, 'instance')
      : OF_PACKING.test(key) || is(value, 'instance'),
  );
}

export const SCALES_IN_ATTRIBUTES =
  "It is packed, and its scales are in Python attributes, which are never loaded. Save the model's state_dict() instead.";
