// The one rule for which tensors stay as they are stored. Totals and written files both follow it, so they agree.
import { sizeOf } from '../../core/arguments.js';
import type { Contents } from '../tensors/contents.js';
import { holdsReals } from '../tensors/dtypes.js';
import type { StoredTensor } from '../tensors/tensor.js';
import type { KeepReason } from '../types/analysis.js';
import { isKeptInGguf } from './gguf-floats.js';
import { kindOf } from './gguf-kinds.js';
import { ARCHITECTURES, isNorm } from './table.js';

/** Those of the known architectures, and the names that any model gives to its positions and masks. */
const BUFFERS = [
  ...new Set(ARCHITECTURES.flatMap(({ conversion }) => conversion?.buffers ?? [])),
  /(^|\.)((position|token_type)_ids|causal_mask|inv_freq)$|\.crossattention\.(masked_)?bias$/,
];

/** The tensors that a model computes rather than learns. In a file with nothing else, they are the data. */
export function buffersIn({ gguf, tensors }: Contents): Set<StoredTensor> {
  const buffers = gguf ? [] : tensors.filter(({ name }) => BUFFERS.some((names) => names.test(name)));
  return new Set(buffers.length < tensors.length ? buffers : []);
}

/** For each tensor in order, why it is kept, or undefined if it is quantized. */
export function keepReasons(contents: Contents): (KeepReason | undefined)[] {
  const { gguf, onnx, tensors, metadata } = contents;
  const buffers = buffersIn(contents);
  // Beside matrices, a vector is a bias or a gain: small, and sensitive. Without them, the vectors are the data.
  const hasMatrices = gguf || tensors.some((tensor) => tensor.shape.length > 1 && holdsReals(tensor));
  // Someone who opens one array of counts or pixels wants it quantized.
  const hasReals = gguf || tensors.some(holdsReals);
  const kind = kindOf(metadata);
  return tensors.map((tensor: StoredTensor) => {
    if (tensor.unreadable) return 'unreadable';
    if (tensor.scaleOf !== undefined) return 'scale';
    if (sizeOf(tensor.shape) === 0) return 'empty';
    if (buffers.has(tensor)) return 'buffer';
    if (!holdsReals(tensor) && hasReals) return 'integer';
    if (tensor.shape.length < 2 && hasMatrices) return 'vector';
    if (isNorm(tensor.name)) return 'norm';
    if (onnx?.weights.get(tensor.name)?.obstacle && !tensor.entry) return 'role';
    return gguf && isKeptInGguf(tensor, kind) ? 'role' : undefined;
  });
}
