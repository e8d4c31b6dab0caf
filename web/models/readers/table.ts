// The reader table. All but the commonest readers are loaded when they are first needed.
import { quoted, someOf, unsupported } from '../limits.js';
import type { Input } from '../sources/location.js';
import type { Contents } from '../tensors/contents.js';
import { isText } from './encoding.js';
import { adviceForArchive } from './foreign.js';
import { type Context, extensionOf, type Reader, startsWith } from './reader.js';
import { openSafetensors } from './safetensors.js';
import type { Member } from './zip.js';

/** Whatever no other reader takes, if it looks like text. */
export const TEXT: Reader = {
  title: 'text',
  extensions: ['csv', 'tsv'],
  match: isText,
  ambiguous: true,
  open: async (input, context) => (await import('./text/index.js')).openText(input, context),
};

/** The types that are zip files. An archive goes to the first whose `member` names one of its files. */
const ZIPPED: readonly {
  member: RegExp;
  open(input: Input, members: Member[], context: Context): Promise<Contents>;
}[] = [
  {
    member: /(^|\/)data\.pkl$/,
    open: async (...given) => (await import('./torch/torch-zip.js')).openTorchZip(...given),
  },
  { member: /\.npy$/i, open: async (...given) => (await import('./numpy/npz.js')).openNpz(...given) },
];

/** `match` sees only an archive's first file, so it is the directory that decides how one is opened. */
async function openZip(input: Input, context: Context): Promise<Contents> {
  const members = await (await import('./zip.js')).listMembers(input.location, context.signal);
  const names = members.map(({ name }) => name);
  const type = ZIPPED.find(({ member }) => names.some((name) => member.test(name)));
  if (type) return type.open(input, members, context);
  if (names.length === 0) return { tensors: [], metadata: new Map(), notices: [] };
  const held = `holds no .npy arrays and no PyTorch data, only ${someOf(names.map(quoted))}`;
  throw unsupported(input.location.name, adviceForArchive(names) ?? `this zip archive ${held}. Unpack it first`);
}

/** The name of the first file in a zip archive, or '' for anything else. */
function firstMember(head: Uint8Array): string {
  const length = startsWith(head, 'PK\x03\x04') ? (head[26] ?? 0) + 256 * (head[27] ?? 0) : 0;
  return String.fromCharCode(...head.subarray(30, 30 + length));
}

/** The records that PyTorch and TorchScript write, all in one folder. */
const TORCH_RECORD =
  /^[^/]*\/((data|constants)\.pkl$|data\/\d+$|(code|extra|\.data)\/|(\.format_)?version$|byteorder$)/;
/** The number that the first pickle of the older form holds. From protocol 4 on, a frame's header comes before it. */
const TORCH_MAGIC = '\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19';
const TORCH = { title: 'PyTorch', extensions: ['pt', 'pth', 'ckpt', 'bin'], holdsModels: true, indexed: true } as const;
const ONNX_TAGS = [0x12, 0x1a, 0x22, 0x28, 0x32, 0x3a];

/** A file goes to the first that matches. In a folder, the first that finds its extension wins. */
export const READERS: readonly Reader[] = [
  {
    title: 'safetensors',
    extensions: ['safetensors'],
    match: (head) => startsWith(head, '\0\0\0\0', 4) && /^\s*\{/.test(String.fromCharCode(...head.subarray(8, 72))),
    unmarked: true,
    holdsModels: true,
    indexed: true,
    open: openSafetensors,
  },
  {
    title: 'GGUF',
    extensions: ['gguf'],
    match: (head) => startsWith(head, 'GGUF'),
    holdsModels: true,
    open: async (input, context) => (await import('./gguf/index.js')).openGguf(input, context),
  },
  { ...TORCH, match: (head) => TORCH_RECORD.test(firstMember(head)), ambiguous: true, open: openZip },
  {
    ...TORCH,
    match: (head) => head[0] === 0x80 && [2, 11].some((at) => startsWith(head, TORCH_MAGIC, at)),
    ambiguous: true,
    open: async (input, context) => (await import('./torch/torch-legacy.js')).openTorchLegacy(input, context),
  },
  {
    title: 'ONNX',
    extensions: ['onnx'],
    // The format's version is the first field, and one of the next six follows.
    match: ([tag, version = 0, next = 0]) => tag === 8 && version > 0 && version < 32 && ONNX_TAGS.includes(next),
    unmarked: true,
    holdsModels: true,
    open: async (input, context) => (await import('./onnx/index.js')).openOnnx(input, context),
  },
  {
    title: 'NumPy',
    extensions: ['npy', 'npz'],
    match: (head) => startsWith(head, '\x93NUMPY'),
    open: async (input, context) => (await import('./numpy/npy.js')).openNpy(input, context),
  },
  {
    title: 'NumPy',
    extensions: ['npz'],
    match: (head) => startsWith(head, 'PK\x03\x04') || startsWith(head, 'PK\x05\x06'),
    ambiguous: true,
    open: openZip,
  },
  TEXT,
];

/** The reader that a file's extension suggests. */
export const readerNamed = (name: string): Reader | undefined =>
  READERS.find(({ extensions }) => extensions.includes(extensionOf(name)));

/** Such as "safetensors, GGUF or NumPy". */
export const titlesOf = (readers: readonly Reader[]): string =>
  [...new Set(readers.map(({ title }) => title))].join(', ').replace(/, (?=[^,]*$)/, ' or ');
