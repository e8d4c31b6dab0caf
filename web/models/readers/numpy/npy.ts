// NumPy's .npy files, versions 1 to 3.
import { sizeOf } from '../../../core/arguments.js';
import { elementBits } from '../../../core/format-table.js';
import { checkLimit, damaged, MAX_NESTING, quoted, unsupported } from '../../limits.js';
import type { ByteRange, Input } from '../../sources/location.js';
import { readBytes } from '../../sources/read.js';
import type { Contents } from '../../tensors/contents.js';
import type { StoredTensor } from '../../tensors/tensor.js';
import { type Context, startsWith, stemOf } from '../reader.js';
import { whyUnreadable } from '../safetensors.js';

const MAX_NPY_HEADER_BYTES = 2 ** 20;

const NOT_NUMBERS: Record<string, string> = {
  O: 'The array holds pickled Python objects, which quantscope never loads. Save each array with numpy.savez.',
  U: 'The array holds text.',
  S: 'The array holds text.',
  M: 'The array holds dates.',
  m: 'The array holds durations.',
  V: 'NumPy saved the array as raw bytes, as it does for bfloat16 and FP8. Save it with astype(numpy.float32).',
  '[': 'The array holds records. Save each field as an array of its own.',
  c: 'The array holds complex numbers. Save its .real and .imag.',
};

function dtypeOf(descr: string): { dtype: string; unreadable?: string } {
  const [, kind = descr[0] ?? '', bytes] = /^[<>|=]?([a-zA-Z])(\d*)/.exec(descr) ?? [];
  const dtype = kind === 'b' && bytes === '1' ? 'BOOL' : `${kind.toUpperCase()}${8 * Number(bytes)}`;
  if ('fiucb'.includes(kind) && elementBits(dtype)) return { dtype, unreadable: whyUnreadable(dtype) };
  const advice = `NumPy's type ${quoted(descr)} cannot be read. Save the array with astype(numpy.float32).`;
  return { dtype: kind === '[' ? 'record' : descr.toLowerCase(), unreadable: NOT_NUMBERS[kind] ?? advice };
}

/** The header is a Python literal. It is matched, never evaluated. */
function parseDictionary(header: string, file: string): { descr: string; fortran: boolean; shape: number[] } {
  const field = (key: string, pattern: string): string => {
    const value = new RegExp(`['"]${key}['"]\\s*:\\s*(?:${pattern})`).exec(header)?.slice(1).join('');
    if (value === undefined) throw damaged(file, `the NumPy header has no valid '${key}'`);
    return value;
  };
  const sizes = field('shape', '\\(([^()]*)\\)')
    .split(',')
    .map((size) => size.trim());
  if (sizes.at(-1) === '') sizes.pop();
  checkLimit(file, sizes.length, MAX_NESTING, 'axes');
  if (!sizes.every((size) => /^\d{1,15}L?$/.test(size))) throw damaged(file, "the NumPy header has no valid 'shape'");
  return {
    descr: field('descr', `['"]([^'"]+)['"]|(\\[)`),
    fortran: field('fortran_order', '(True|False)') === 'True',
    shape: sizes.map((size) => Number.parseInt(size, 10)),
  };
}

/** The range places the array within the location, and `head` is its first bytes. */
export async function readNpy(
  name: string,
  { location, head }: Input,
  [start, size]: ByteRange,
  signal?: AbortSignal,
): Promise<StoredTensor> {
  const file = location.name;
  if (!startsWith(head, '\x93NUMPY')) throw damaged(file, 'it is not a NumPy array');
  if (head.length < 12) throw damaged(file, `truncated: ${size} bytes cannot hold a NumPy header`);
  const view = new DataView(head.buffer, head.byteOffset, head.length);
  const version = view.getUint8(6);
  if (version < 1 || version > 3) throw unsupported(file, `this is .npy version ${version}; 1 to 3 can be read`);
  const end = version === 1 ? 10 + view.getUint16(8, true) : 12 + view.getUint32(8, true);
  checkLimit(file, end, MAX_NPY_HEADER_BYTES, 'bytes of header');
  if (end > size) throw damaged(file, `truncated: the header claims ${end} bytes, but there are ${size}`);
  const bytes = end <= head.length ? head : await readBytes(location, start, end, signal);
  const header = new TextDecoder().decode(bytes.subarray(version === 1 ? 10 : 12, end));
  const { descr, fortran, shape } = parseDictionary(header, file);

  const { dtype, unreadable } = dtypeOf(descr);
  const bits = elementBits(dtype);
  const length = bits ? (sizeOf(shape) * bits) / 8 : size - end;
  if (length !== size - end) {
    const problem = length > size - end ? 'truncated' : 'more than one array, or a damaged header';
    throw damaged(
      file,
      `${problem}: ${dtype} [${shape.join(', ')}] takes ${length} bytes, but there are ${size - end}`,
    );
  }
  return {
    name,
    shape,
    dtype,
    byteLength: length,
    data: { location, offset: start + end, length },
    unreadable,
    uncopyable: bits ? undefined : unreadable,
    bigEndian: descr.startsWith('>'),
    strides: fortran && shape.length > 1 ? shape.map((_, axis) => sizeOf(shape.slice(0, axis))) : undefined,
  };
}

export async function openNpy(input: Input, { signal }: Context): Promise<Contents> {
  const tensor = await readNpy(stemOf(input), input, [0, input.location.size], signal);
  if (!elementBits(tensor.dtype)) throw unsupported(input.location.name, tensor.unreadable as string);
  return { tensors: [tensor], metadata: new Map(), notices: [] };
}
