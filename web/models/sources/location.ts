// Where bytes are, and the files that a caller gave.
import { QuantscopeError } from '../../core/errors.js';

/** What is known of where an address redirects. */
export interface Route {
  /** The same in every copy of it. */
  id: number;
  target?: string;
  /** Set once a target has proved to hold for one range only. */
  bound?: boolean;
}

/** The headers that show whether a server's file has changed. */
export interface Version {
  etag?: string;
  modified?: string;
}

/** Where a file's bytes are. Plain data: nothing is held open between reads. */
export type Location = { name: string; size: number } & (
  | { kind: 'bytes'; bytes: Uint8Array }
  | { kind: 'blob'; blob: Blob }
  | { kind: 'path'; path: string; modified: number }
  | { kind: 'url'; url: string; route: Route; version: Version }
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
  /** For a file from a listing: another in its folder or below. Fails with NOT_FOUND if there is none. */
  beside?(name: string): Promise<Input>;
  /** The same for the folder above its own, if the listing reaches so far. */
  above?(name: string): Promise<Input>;
}

/** A folder, wherever it is. */
export interface Listing {
  /** As a sentence about it starts. */
  title: string;
  /** Of its files, and those of its subfolders, with `/` between the steps. */
  paths: string[];
  /** Why `paths` is empty, if the files could not be listed. They may still be there. */
  unlisted?: QuantscopeError;
  /** What a user gives to open that path. */
  addressOf(path: string): string;
  /** What `locate` takes for it. Undefined if it is known not to be there. */
  sourceOf(path: string): unknown;
}

export const noSuchFile = (address: string, cause?: unknown): QuantscopeError =>
  new QuantscopeError('NOT_FOUND', `${address.slice(0, 500)}: no such file`, { cause });

export const inMemory = (name: string, bytes: Uint8Array): Location => ({
  kind: 'bytes',
  name,
  size: bytes.length,
  bytes,
});
