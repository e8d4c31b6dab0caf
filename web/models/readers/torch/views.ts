// What a pickle says of one tensor: a view of a storage, whose bytes lie elsewhere in the file.
import { elementBits } from '../../../core/format-table.js';
import { checkLimit, damaged, MAX_NESTING, quoted } from '../../limits.js';
import { type Instance, is, type Value } from './pickle.js';

/** PyTorch's dtype, its class of storage if it has one, and our dtype, or else its bytes where we have none. */
const TYPES: [torch: string, storage: string, ours: string | number][] = [
  ['float64', 'Double', 'F64'],
  ['float32', 'Float', 'F32'],
  ['float16', 'Half', 'F16'],
  ['bfloat16', 'BFloat16', 'BF16'],
  ['int64', 'Long', 'I64'],
  ['int32', 'Int', 'I32'],
  ['int16', 'Short', 'I16'],
  ['int8', 'Char', 'I8'],
  ['uint8', 'Byte', 'U8'],
  ['uint8', 'Untyped', 'U8'],
  ['bool', 'Bool', 'BOOL'],
  ['complex64', 'ComplexFloat', 'C64'],
  ['uint16', '', 'U16'],
  ['uint32', '', 'U32'],
  ['uint64', '', 'U64'],
  ['float8_e4m3fn', '', 'F8_E4M3'],
  ['float8_e5m2', '', 'F8_E5M2'],
  ['float8_e4m3fnuz', '', 'F8_E4M3FNUZ'],
  ['float8_e5m2fnuz', '', 'F8_E5M2FNUZ'],
  ['float8_e8m0fnu', '', 'F8_E8M0'],
  ['float4_e2m1fn_x2', '', 'F4'],
  ['complex128', 'ComplexDouble', 16],
  ['qint8', 'QInt8', 1],
  ['quint8', 'QUInt8', 1],
  ['qint32', 'QInt32', 4],
  ['quint4x2', 'QUInt4x2', 1],
  ['quint2x4', 'QUInt2x4', 1],
];

/** Of one of PyTorch's elements, which for F4 is a pair of values. */
const widthOf = (ours: string | number): number =>
  typeof ours === 'number' ? ours : Math.ceil((elementBits(ours) as number) / 8);

const lastPart = (name: string): string => name.slice(name.lastIndexOf('.') + 1);

const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;

export interface Storage {
  key: string;
  /** PyTorch's name for its dtype. */
  type: string;
  /** Undefined if the type is unknown. */
  byteLength?: number;
  /** In elements. Before version 0.4, a storage could be a part of another. */
  start: number;
}

/** Reads a persistent id: ('storage', class, key, device, elements), and in the older form a place within it. */
export function storageOf(value: Value | undefined, file: string): Storage | undefined {
  if (!is(value, 'reference') || !Array.isArray(value.id) || value.id[0] !== 'storage') return undefined;
  const [, kind, key, , count, part] = value.id;
  const start = Array.isArray(part) ? part[1] : 0;
  if (!is(kind, 'name') || typeof key !== 'string' || key.length > 200 || !isCount(count) || !isCount(start)) {
    throw damaged(file, 'the pickle describes a storage wrongly');
  }
  const name = lastPart(kind.name);
  const row = TYPES.find(([, storage]) => storage && name === `${storage}Storage`);
  return { key, type: row?.[0] ?? name, byteLength: row && count * widthOf(row[2]), start };
}

export interface View {
  key: string;
  dtype: string;
  shape: number[];
  /** Only if it is not row-major and dense. */
  strides?: number[];
  /** The bytes of the storage from its first element to its last. */
  offset: number;
  length: number;
  byteLength: number;
  /** Set if it holds codes whose scales are not listed. */
  packed?: true;
}

/** The functions that make a tensor from a storage, each with the place of its flags among the arguments. */
const FLAGS_AT = new Map([
  ['torch._utils._rebuild_tensor', 4],
  ['torch._utils._rebuild_tensor_v2', 6],
  ['torch._utils._rebuild_tensor_v3', 7],
]);

const OTHER_TENSORS = new Map([
  ['torch._utils._rebuild_sparse_tensor', 'sparse tensors, which need to_dense()'],
  ['torch._utils._rebuild_qtensor', 'tensors that PyTorch quantized, which need dequantize()'],
  ['torch._utils._rebuild_meta_tensor_no_storage', 'meta tensors, which have no values'],
  ['torch._utils._rebuild_nested_tensor', 'nested tensors, which need unbind()'],
  ['torch._utils._rebuild_wrapper_subclass', 'tensors of a class that wraps others'],
]);

/** The tensor that a call would make, or a phrase for tensors like it if it cannot be read, or undefined if it is none. */
export function viewOf({ type, args }: Instance, name: string, file: string): View | string | undefined {
  const flagsAt = FLAGS_AT.get(type);
  if (flagsAt === undefined) return OTHER_TENSORS.get(type);
  const [reference, first, sizes, steps] = args;
  const storage = storageOf(reference, file);
  const wrong = () => damaged(file, `tensor ${quoted(name)} has no valid storage, shape or strides`);
  if (!storage || !isCount(first) || !Array.isArray(sizes) || !Array.isArray(steps)) throw wrong();
  checkLimit(file, sizes.length, MAX_NESTING, 'axes');
  if (steps.length !== sizes.length || !sizes.every(isCount) || !steps.every(isCount)) throw wrong();

  const stated = flagsAt === 7 ? args[6] : undefined;
  if (flagsAt === 7 && !is(stated, 'name')) throw wrong();
  const torchType = is(stated, 'name') ? lastPart(stated.name) : storage.type;
  const dtype = TYPES.find(([torch]) => torch === torchType)?.[2];
  if (typeof dtype !== 'string') return `tensors of type ${quoted(torchType)}, which cannot be read`;
  const flags = args[flagsAt];
  if (is(flags, 'instance') && flags.entries?.length) {
    return 'tensors that are stored negated or conjugated, which need resolve_neg() or resolve_conj()';
  }

  const shape = [...sizes];
  // Along an axis of one element, the stride may be anything.
  const strides = steps.map((step, axis) => (shape[axis] === 1 ? 0 : step));
  let [count, last, dense] = [1, 0, true];
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    const [size, stride] = [shape[axis] as number, strides[axis] as number];
    dense &&= size === 1 || stride === count;
    last += (size - 1) * stride;
    count = size === 0 || count === 0 ? 0 : count * size;
  }
  if (dtype === 'F4') {
    if (!dense && count > 0) return 'FP4 tensors that are not contiguous, which need contiguous()';
    shape.push(2 * (shape.pop() ?? 1));
  }
  const { key } = storage;
  if (count === 0) return { key, dtype, shape, offset: 0, length: 0, byteLength: 0 };
  const width = widthOf(dtype);
  const place = { offset: (storage.start + first) * width, length: (last + 1) * width };
  return { key, dtype, shape, strides: dense ? undefined : strides, ...place, byteLength: count * width };
}
