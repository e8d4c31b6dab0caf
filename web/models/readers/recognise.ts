// Tells a file's type by its content.
import type { QuantscopeError } from '../../core/errors.js';
import { damaged, unsupported } from '../limits.js';
import type { Input } from '../sources/location.js';
import { decodeText } from './encoding.js';
import { adviceFor, IMPORTANCE, looksLikeDat } from './foreign.js';
import { extensionOf, type Reader, startsWith } from './reader.js';
import { READERS, readerNamed, TEXT, titlesOf } from './table.js';

/** What opens a file; `index` for a list of shards; or the error to give if the file has to be opened. */
export type Verdict = Reader | 'index' | QuantscopeError;

/** A file with a binary type's extension that holds text is a download gone wrong, or misnamed. */
const hasBinaryName = (name: string) => (readerNamed(name) ?? TEXT) !== TEXT;

function recogniseText({ location: { name, size }, head }: Input): Verdict {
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
  if (!hasBinaryName(name) || /^[-+.\d[][-+.,;\d\s[\]e]*$/.test(text)) return TEXT;
  const start = JSON.stringify(text.slice(0, 80));
  return damaged(name, `these ${size} bytes are text, which starts ${start}. The download may have failed`);
}

export function recognise(input: Input): Verdict {
  const { head, location } = input;
  const { name } = location;
  if (head.length === 0) return damaged(name, 'it is empty');
  if (input.typed) return recogniseText(input);
  if (head.every((byte) => byte === 0)) return damaged(name, 'it starts with zeros, as an unfinished download does');
  const reader = READERS.find(({ match }) => match(head));
  if (reader && reader !== TEXT) return reader;
  const known = adviceFor(head);
  if (known) return unsupported(name, known);
  if (reader) return recogniseText(input);
  // Its own checks are what can say how such a file is damaged.
  const named = readerNamed(name);
  if (named?.unmarked) return named;
  // Programs of every kind name their files .bin.
  if (hasBinaryName(name) && extensionOf(name) !== 'bin') {
    return damaged(name, 'it does not start as a file of that type does');
  }
  if (looksLikeDat(head) && startsWith(head, 'blk.', 8)) return unsupported(name, `this is ${IMPORTANCE}`);
  return unsupported(name, `this is not a ${titlesOf(READERS)} file`);
}
