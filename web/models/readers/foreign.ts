// The file types that cannot be opened, and what to do about each.
import { MAX_TENSORS } from '../limits.js';
import { startsWith } from './reader.js';

export const PICKLE =
  'this is a Python pickle that torch.save did not write. Loading one can run any code, so quantscope never does. ' +
  'Save its arrays with torch.save, safetensors.torch.save_file or numpy.savez';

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

export const adviceFor = (head: Uint8Array): string | undefined =>
  OTHER_TYPES.find(([magic, , at]) => startsWith(head, magic, at))?.[1];

export const IMPORTANCE =
  'an importance matrix, not a model. Give it beside a model, as --imatrix or to readImportance';
export const MAX_NAME_BYTES = 512;

/** Whether the file starts with a count of entries and a printable name, since an importance matrix's older form has no magic number. */
export function looksLikeDat(head: Uint8Array): boolean {
  if (head.length < 8) return false;
  const view = new DataView(head.buffer, head.byteOffset, head.length);
  const [entries, nameBytes] = [view.getUint32(0, true), view.getUint32(4, true)];
  if (entries < 1 || entries > MAX_TENSORS || nameBytes < 1 || nameBytes > MAX_NAME_BYTES) return false;
  return head.subarray(8, 8 + nameBytes).every((byte) => byte >= 0x20);
}

/** For a zip archive that holds files of these names. */
export const adviceForArchive = (names: readonly string[]): string | undefined =>
  names.includes('xl/workbook.xml') || names.includes('content.xml')
    ? 'this is a spreadsheet workbook. Save the sheet as CSV'
    : undefined;

/** The extensions of models that no reader takes. In a folder with nothing else, their refusal is the answer. */
export const FOREIGN_EXTENSIONS = ['h5'];
