// The types that files store tensors in, and the schemes that they are.
import { sizeOf } from '../../core/arguments.js';
import type { StoredTensor } from './tensor.js';

export interface GgmlType {
  id: number;
  /** The `dtype` of a tensor of this type. */
  name: string;
  blockValues: number;
  blockBytes: number;
  /** The scheme whose `data` is exactly these bytes, where there is one. */
  scheme?: string;
}

const GGML_ROWS: [id: number, name: string, blockValues: number, blockBytes: number, scheme?: string][] = [
  [0, 'F32', 1, 4, 'fp32'],
  [1, 'F16', 1, 2, 'fp16'],
  [2, 'Q4_0', 32, 18, 'q4_0'],
  [3, 'Q4_1', 32, 20, 'q4_1'],
  [6, 'Q5_0', 32, 22, 'q5_0'],
  [7, 'Q5_1', 32, 24, 'q5_1'],
  [8, 'Q8_0', 32, 34, 'q8_0'],
  [9, 'Q8_1', 32, 36],
  [10, 'Q2_K', 256, 84, 'q2_k'],
  [11, 'Q3_K', 256, 110, 'q3_k'],
  [12, 'Q4_K', 256, 144, 'q4_k'],
  [13, 'Q5_K', 256, 176, 'q5_k'],
  [14, 'Q6_K', 256, 210, 'q6_k'],
  [15, 'Q8_K', 256, 292],
  [16, 'IQ2_XXS', 256, 66],
  [17, 'IQ2_XS', 256, 74],
  [18, 'IQ3_XXS', 256, 98],
  [19, 'IQ1_S', 256, 50],
  [20, 'IQ4_NL', 32, 18, 'iq4_nl'],
  [21, 'IQ3_S', 256, 110],
  [22, 'IQ2_S', 256, 82],
  [23, 'IQ4_XS', 256, 136, 'iq4_xs'],
  [24, 'I8', 1, 1],
  [25, 'I16', 1, 2],
  [26, 'I32', 1, 4],
  [27, 'I64', 1, 8],
  [28, 'F64', 1, 8],
  [29, 'IQ1_M', 256, 56],
  [30, 'BF16', 1, 2, 'bf16'],
  [34, 'TQ1_0', 256, 54],
  [35, 'TQ2_0', 256, 66],
  [39, 'MXFP4', 32, 17],
  [40, 'NVFP4', 64, 36],
  [41, 'Q1_0', 128, 18],
];

export const GGML_TYPES: readonly GgmlType[] = GGML_ROWS.map(([id, name, blockValues, blockBytes, scheme]) => ({
  id,
  name,
  blockValues,
  blockBytes,
  scheme,
}));

export const ggmlTypeNamed = (dtype: string): GgmlType | undefined => GGML_TYPES.find(({ name }) => name === dtype);

/** The scheme that a tensor is stored in, so that `readQuantized` can give it. Integers, F64 and the like have none. */
export function storedScheme({ dtype, shape, saved, scale, unreadable }: StoredTensor): string | undefined {
  if (unreadable) return undefined;
  if (saved) return dtype;
  if (dtype !== 'F8_E4M3' && dtype !== 'F8_E5M2') return ggmlTypeNamed(dtype)?.scheme;
  const format = `fp8_${dtype.slice(3).toLowerCase()}`;
  if (!scale) return `${format}:scale=none`;
  const [rows, columns] = scale.patch;
  const count = sizeOf(scale.tensor.shape);
  if (count === 1) return format;
  if (columns === shape.at(-1) && count === shape[0] && rows * columns * count === sizeOf(shape))
    return `${format}:axis=0`;
  if (rows === 1) return `${format}:block=${columns}`;
  return scale.period === shape.at(-2) ? `${format}:block=${rows}x${columns}` : undefined;
}

/** False for integers and booleans, which are indices and masks rather than weights. */
export const holdsReals = ({ dtype }: StoredTensor): boolean => !/^([IU]\d+|BOOL)$/.test(dtype);
