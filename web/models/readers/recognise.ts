// Tells a file's type by its content, and says what to do about the types that cannot be opened.
import type { QuantscopeError } from '../../core/errors.js';
import { damaged, unsupported } from '../limits.js';
import type { Input } from '../sources/locate.js';
import { decodeText } from './encoding.js';
import { type Reader, startsWith } from './reader.js';
import { openSafetensors } from './safetensors.js';

/** An eighth of random bytes are control characters, while text has a stray one at most, or a terminal's colours. */
function isText(head: Uint8Array): boolean {
  const text = decodeText(head, { partial: true }).replace(/\p{Cc}\[[\d;]*m/gu, '');
  return (text.match(/[^\P{Cc}\s\cZ\x80-\x9f]/gu)?.length ?? 0) <= text.length / 32;
}

/** In the order in which they are tried. All but the commonest are loaded when they are first needed. */
export const READERS = {
  gguf: {
    match: (head) => startsWith(head, 'GGUF'),
    open: async (input, context) => (await import('./gguf/index.js')).openGguf(input, context),
  },
  npy: {
    match: (head) => startsWith(head, '\x93NUMPY'),
    open: async (input, context) => (await import('./numpy/npy.js')).openNpy(input, context),
  },
  npz: {
    match: (head) => startsWith(head, 'PK\x03\x04') || startsWith(head, 'PK\x05\x06'),
    open: async (input, context) => (await import('./numpy/npz.js')).openNpz(input, context),
  },
  safetensors: {
    match: (head) => startsWith(head, '\0\0\0\0', 4) && /^\s*\{/.test(String.fromCharCode(...head.subarray(8, 72))),
    open: openSafetensors,
  },
  text: {
    match: isText,
    open: async (input, context) => (await import('./text/index.js')).openText(input, context),
  },
} satisfies Record<string, Reader>;

export type Kind = keyof typeof READERS | 'index';

export const PICKLE =
  'this is a Python pickle, as .pt, .pth, .ckpt and .bin files are. Loading one can run any code, so quantscope ' +
  "never does. Convert it in Python: safetensors.torch.save_file(torch.load(path, weights_only=True), 'model.safetensors')";

const UNPACK = 'Unpack it, and open what is inside';
const OTHER_TYPES: [magic: string, advice: string, at?: number][] = [
  ...[2, 3, 4, 5].map((protocol): [string, string] => [`\x80${String.fromCharCode(protocol)}`, PICKLE]),
  ['\x1f\x8b', `this is a gzip file. ${UNPACK}`],
  ['\x28\xb5\x2f\xfd', `this is a Zstandard file. ${UNPACK}`],
  ['\xfd7zXZ', `this is an xz file. ${UNPACK}`],
  ['7z\xbc\xaf', `this is a 7-Zip archive. ${UNPACK}`],
  ['ustar', `this is a tar archive. ${UNPACK}`, 257],
  ['\x89HDF', 'this is an HDF5 file. Save its arrays with numpy.savez'],
  ['\xd0\xcf\x11\xe0', 'this is an Excel workbook. Save the sheet as CSV'],
  ['%PDF', 'this is a PDF document. Paste the numbers as text'],
  ['{\\rtf', 'this is a rich text document. Save it as plain text'],
  ...['lmgg', 'fmgg', 'tjgg'].map((magic): [string, string] => [
    magic,
    "this is a GGML file, from before GGUF. Convert it with llama.cpp's convert_llama_ggml_to_gguf.py",
  ]),
];

/** The extensions of binary types. Such a file that holds text is a download gone wrong, or misnamed. */
export const BINARY_NAME = /\.(safetensors|gguf|npy|npz)$/i;

function recogniseText({ location: { name, size }, head }: Input): Kind | QuantscopeError {
  const text = decodeText(head, { partial: true }).trimStart();
  if (/^version https:\/\/(git-lfs|hawser)\./.test(text)) {
    const bytes = /^size (\d+)/m.exec(text)?.[1];
    const what = bytes ? `the ${bytes}-byte file` : 'the file';
    return damaged(name, `this is a Git LFS pointer, not ${what} itself. Run "git lfs pull", or download the file`);
  }
  if (/^<(!doctype|!--|\?xml|(html|head|body|title|h1|meta|script|div|error)\b)/i.test(text)) {
    const title = /<(?:title|message|h1)>([^<]{1,100})</i.exec(text)?.[1]?.trim();
    const page = `an HTML or XML page${title ? ` (${JSON.stringify(title)})` : ''}`;
    return damaged(name, `this is ${page}, not data. The download may have failed, or the link may lead to a web page`);
  }
  if (/\.index\.json$/i.test(name) || (text.startsWith('{') && /"weight_map"\s*:\s*\{/.test(text))) return 'index';
  if (!BINARY_NAME.test(name) || /^[-+.\d[][-+.,;\d\s[\]e]*$/.test(text)) return 'text';
  const start = JSON.stringify(text.slice(0, 80));
  return damaged(name, `these ${size} bytes are text, which starts ${start}. The download may have failed`);
}

/** The kind of a file, or the error to give if it has to be opened. */
export function recognise(input: Input): Kind | QuantscopeError {
  const { head, location } = input;
  const { name } = location;
  if (head.length === 0) return damaged(name, 'it is empty');
  if (input.typed) return recogniseText(input);
  if (head.every((byte) => byte === 0)) return damaged(name, 'it starts with zeros, as an unfinished download does');
  const kind = (Object.keys(READERS) as (keyof typeof READERS)[]).find((key) => READERS[key].match(head));
  if (kind && kind !== 'text') return kind;
  const other = OTHER_TYPES.find(([magic, , at]) => startsWith(head, magic, at));
  if (other) return unsupported(name, other[1]);
  // The format has no magic number, so its own checks are what can say how such a file is damaged.
  if (/\.safetensors$/i.test(name) && !kind) return 'safetensors';
  if (kind) return recogniseText(input);
  if (BINARY_NAME.test(name)) return damaged(name, 'it does not start as a file of that type does');
  const advice = /\.onnx$/i.test(name)
    ? 'this is an ONNX model. Save its initializers with numpy.savez'
    : 'this is not a safetensors, GGUF, NumPy or text file';
  return unsupported(name, advice);
}
