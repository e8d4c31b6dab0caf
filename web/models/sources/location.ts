// Where bytes are, and the files that a caller gave.

/** Where a file's bytes are. Plain data: nothing is held open between reads. */
export type Location = { name: string; size: number } & (
  | { kind: 'bytes'; bytes: Uint8Array }
  | { kind: 'blob'; blob: Blob }
  | { kind: 'path'; path: string; modified: number }
  | { kind: 'url'; url: string; redirected?: string; etag?: string }
  | { kind: 'deflated'; compressed: Extent; crc: number }
);

export type ByteRange = readonly [offset: number, length: number];

export interface Extent {
  location: Location;
  offset: number;
  length: number;
}

export interface Input {
  location: Location;
  /** The first bytes of the file. */
  head: Uint8Array;
  /** Where it was fetched from. */
  url?: string;
  /** It came with no file name. */
  nameless?: boolean;
  /** It came as `{ text }`. */
  typed?: boolean;
  notice?: string;
}

export const inMemory = (name: string, bytes: Uint8Array): Location => ({
  kind: 'bytes',
  name,
  size: bytes.length,
  bytes,
});
