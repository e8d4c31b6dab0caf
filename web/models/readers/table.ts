// The reader table. All but the commonest readers are loaded when they are first needed.
import { isText } from './encoding.js';
import { extensionOf, type Reader, startsWith } from './reader.js';
import { openSafetensors } from './safetensors.js';

/** Whatever no other reader takes, if it looks like text. */
export const TEXT: Reader = {
  title: 'text',
  extensions: ['csv', 'tsv'],
  match: isText,
  ambiguous: true,
  open: async (input, context) => (await import('./text/index.js')).openText(input, context),
};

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
    open: async (input, context) => (await import('./numpy/npz.js')).openNpz(input, context),
  },
  TEXT,
];

/** The reader that a file's extension suggests. */
export const readerNamed = (name: string): Reader | undefined =>
  READERS.find(({ extensions }) => extensions.includes(extensionOf(name)));

/** Such as "safetensors, GGUF or NumPy". */
export const titlesOf = (readers: readonly Reader[]): string =>
  [...new Set(readers.map(({ title }) => title))].join(', ').replace(/, (?=[^,]*$)/, ' or ');
