// Turns what a caller passes into a location, and finds the files beside one.

import { isRecord } from '../../core/arguments.js';
import { inWords, QuantscopeError, wrongArgument } from '../../core/errors.js';
import { hubPathOf } from './endpoint.js';
import { type Input, inMemory, type Location } from './location.js';
import { inNode } from './node.js';
import { fileSystem, locatePath } from './path.js';
import { readBytes } from './read.js';
import { locateUrl } from './url.js';

/** Enough to tell a file's type. */
const HEAD_BYTES = 1024;

export async function toInput(location: Location, signal?: AbortSignal): Promise<Input> {
  return { location, head: await readBytes(location, 0, Math.min(location.size, HEAD_BYTES), signal) };
}

const tagOf = (value: unknown): string => Object.prototype.toString.call(value).slice(8, -1);

export const isHubAddress = (text: string): boolean => /^hf:/i.test(text);

/** The path that a source names, if it names one. Refuses a string that is plainly data. */
export function pathOf(source: unknown): string | undefined {
  if (typeof source !== 'string' && tagOf(source) !== 'URL') return undefined;
  const text = String(source);
  if (/^\s*$|\n./.test(text) || (/[,;[]/.test(text) && /^[-+\d\s.,;e[\]]+$/i.test(text))) {
    throw wrongArgument('source', 'a URL or a path (pass numbers as { text })', source);
  }
  if (!/^file:/i.test(text)) return inNode && !/^(\w{2,}:\/\/|blob:|data:|hf:)/i.test(text) ? text : undefined;
  const fs = fileSystem();
  try {
    return fs.fileURLToPath(text);
  } catch (error) {
    throw new QuantscopeError('INVALID_ARGUMENT', `${inWords(text)} names no file: ${(error as Error).message}`);
  }
}

function toUrl(text: string): string {
  let url: URL;
  try {
    url = new URL(text, globalThis.document?.baseURI ?? globalThis.location?.href);
  } catch {
    throw new QuantscopeError('INVALID_ARGUMENT', `${inWords(text)} is not a URL`);
  }
  if (!/^(https?|blob|data):$/.test(url.protocol) && url.protocol !== globalThis.location?.protocol) {
    throw new QuantscopeError('UNSUPPORTED', `${url.protocol} URLs cannot be fetched. Use an https: URL`);
  }
  if (url.username || url.password) {
    throw new QuantscopeError('UNSUPPORTED', 'A URL with a user name or a password cannot be fetched');
  }
  // The address bar shows a file's page; the file itself is under resolve/.
  const page = hubPathOf(url.href);
  return page ? url.href.replace(page, () => page.replace(/^((?:[^/]+\/){1,3}?)blob\//, '$1resolve/')) : url.href;
}

export async function locate(source: unknown, signal?: AbortSignal): Promise<Input> {
  const tag = tagOf(source);
  if (typeof source === 'string' || tag === 'URL') {
    const path = pathOf(source);
    if (path !== undefined) return toInput(await locatePath(path), signal);
    const text = String(source);
    const url = isHubAddress(text) ? (await import('./hub.js')).urlOfHubFile(text) : toUrl(text);
    return locateUrl(url, HEAD_BYTES, signal);
  }
  if (tag === 'File' || tag === 'Blob') {
    const blob = source as Blob & { name?: string };
    const input = await toInput({ kind: 'blob', name: blob.name || 'data', size: blob.size, blob }, signal);
    return { ...input, nameless: !blob.name };
  }
  if (isRecord(source) && typeof source.text === 'string') {
    const input = await toInput(inMemory('text', new TextEncoder().encode(source.text)), signal);
    return { ...input, nameless: true, typed: true };
  }
  let bytes: Uint8Array;
  if (ArrayBuffer.isView(source)) bytes = new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  else if (tag.endsWith('ArrayBuffer')) bytes = new Uint8Array(source as ArrayBuffer);
  else throw wrongArgument('source', 'a File, a Blob, a URL, a path, bytes, { text } or a list of those', source);
  return { ...(await toInput(inMemory('data', bytes), signal)), nameless: true };
}

/**
 * The file of that name in the same folder or below it, on disk or on the server. Undefined if there is none, or if
 * the input has no folder. The name comes from a file, so it is never allowed to lead anywhere else. `up` starts one folder higher.
 */
export async function locateBeside(
  input: Input,
  name: string,
  signal?: AbortSignal,
  up = false,
): Promise<Input | undefined> {
  const { location, url } = input;
  const [listed, start] = up ? [input.above, '../'] : [input.beside, './'];
  const steps = name.split('/');
  if (steps.some((step) => /^\.{0,2}$|[\\:\0]/.test(step))) {
    throw new QuantscopeError('INVALID_FILE', `${location.name} names the file ${inWords(name)}, outside its folder`);
  }
  try {
    if (listed) return await listed(name);
    if (location.kind === 'path') {
      const fs = fileSystem();
      return await toInput(await locatePath(fs.join(fs.dirname(location.path), start, name)), signal);
    }
    if (!url?.startsWith('http')) return undefined;
    // A folder's token is in the query, where there is one.
    const beside = new URL(
      start + steps.map((step) => encodeURIComponent(step.replace(/\p{Cs}/gu, '�'))).join('/'),
      url,
    );
    beside.search = new URL(url).search;
    return await locateUrl(beside.href, HEAD_BYTES, signal);
  } catch (error) {
    if (error instanceof QuantscopeError && error.code === 'NOT_FOUND') return undefined;
    throw error;
  }
}
