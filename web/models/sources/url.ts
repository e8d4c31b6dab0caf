// Files on a web server, by range requests.
import { checkLimit, MAX_DOWNLOAD_BYTES } from '../limits.js';
import { isOnHub } from './endpoint.js';
import type { Input, Location, Route, Version } from './location.js';
import { checkStatus, Interruption, networkError, persist, request, type UseAnswer } from './request.js';
import { requestRange, resolve } from './route.js';

type UrlLocation = Extract<Location, { kind: 'url' }>;

/** All are undefined where another site's server does not expose the header. */
function contentRange({ headers }: Response): { start?: number; end?: number; size?: number } {
  const match = /^bytes[ =](\d+)-(\d+)\/(\d+)?/.exec(headers.get('Content-Range') ?? '') ?? [];
  const [, start, last, size] = match.map((digits) => (digits ? Number(digits) : undefined));
  return { start, end: last === undefined ? undefined : last + 1, size };
}

function contentLength({ headers }: Response): number | undefined {
  const length = headers.get('Content-Length') ?? '';
  return /^\d+$/.test(length) ? Number(length) : undefined;
}

const versionOf = ({ headers }: Response): Version => ({
  etag: headers.get('ETag')?.replace(/^W\//, ''),
  modified: headers.get('Last-Modified') ?? undefined,
});

/** The date counts only for want of a tag, because mirrors of one file may differ in it. */
function differ(a: Version, b: Version): boolean {
  const key = a.etag && b.etag ? 'etag' : 'modified';
  return Boolean(a[key] && b[key] && a[key] !== b[key]);
}

const wrongLength = (sent: number | string, due: number) => `was answered with ${sent} bytes for a range of ${due}`;

function nameOf(url: string): string {
  const { pathname, protocol, host } = new URL(url);
  const name = protocol.startsWith('http') ? pathname.slice(pathname.lastIndexOf('/') + 1) || host : 'data';
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

function sizeByHead(url: string, signal?: AbortSignal): Promise<number | undefined> {
  // With a Range header the browser asks for no compression, and servers ignore it on HEAD or give the same length.
  return request({ url, method: 'HEAD', range: 'bytes=0-' }, signal, async (response) =>
    response.ok ? contentLength(response) : undefined,
  );
}

/** The body of an answer that has to be held whole. */
export async function readBody(name: string, ...[response, next]: Parameters<UseAnswer<Blob>>): Promise<Blob> {
  const what = 'bytes from a server that ignores range requests';
  checkLimit(name, contentLength(response) ?? 0, MAX_DOWNLOAD_BYTES, what);
  const parts: Blob[] = [];
  for (let received = 0, piece = await next(); piece; piece = await next()) {
    received += piece.length;
    checkLimit(name, received, MAX_DOWNLOAD_BYTES, what);
    parts.push(new Blob([piece]));
  }
  return new Blob(parts);
}

/** Fetches the first `headBytes`, or the whole file if the server will not give less. */
export async function locateUrl(url: string, headBytes: number, signal?: AbortSignal): Promise<Input> {
  const name = nameOf(url);
  const route: Route = { id: Math.random() };
  const fetchWhole = () => request({ url }, signal, answerTo(false));
  function answerTo(ranged: boolean): UseAnswer<Input> {
    return async (response, next) => {
      if (response.status === 416 && ranged) return fetchWhole();
      checkStatus(url, response);
      const blob = await readBody(name, response, next);
      const head = new Uint8Array(await blob.slice(0, headBytes).arrayBuffer());
      const partial = response.status === 206;
      const { start = 0, end = blob.size, size: stated } = contentRange(response);
      if (start !== 0) throw networkError(url, `was answered from byte ${start}, not from the start`);
      if (partial && end !== blob.size) throw networkError(url, wrongLength(blob.size, end));
      const size = partial ? (stated ?? (end < headBytes ? end : await sizeByHead(url, signal))) : blob.size;
      if (size === undefined && ranged) return fetchWhole();
      if (size === undefined) throw networkError(url, 'was answered in part, though all of it was asked for');
      if (size === blob.size) {
        const ignored = !partial && size > 2 ** 20 && url.startsWith('http');
        const notice = ignored ? `${name} was downloaded whole, because its server does not serve ranges.` : undefined;
        return { location: { kind: 'blob', name, size, blob }, head, url, notice };
      }
      const location: UrlLocation = { kind: 'url', name, size, url, route, version: versionOf(response) };
      const enough = Math.min(size, headBytes);
      return { location, head: head.length < enough ? await readUrl(location, 0, enough, signal) : head, url };
    };
  }
  // The hub is known to sign a redirect for the range asked. Elsewhere, that is found out from a refusal.
  if (isOnHub(url)) await persist(url, signal, () => resolve(url, route, signal, 'HEAD'));
  return persist(url, signal, () => requestRange(url, route, [0, headBytes], signal, answerTo(true)));
}

/** Which bytes of the file an answer holds. Refuses one that is of another file, or that contradicts itself. */
function spanOf(response: Response, location: UrlLocation, from: number, to: number): [start: number, end: number] {
  const { url } = location;
  if (response.status !== 416) checkStatus(url, response);
  const { start = from, end = to, size = location.size } = contentRange(response);
  if (!response.ok || size !== location.size || differ(versionOf(response), location.version)) {
    throw networkError(url, 'has changed since it was opened. Open it again');
  }
  const length = contentLength(response);
  if (response.status !== 206) {
    if (length === size) return [0, size];
    throw networkError(url, 'was answered with something other than the file that was opened');
  }
  if (start > from || end <= from) throw networkError(url, `was answered from byte ${start}, not ${from}`);
  if (length !== undefined && length !== end - start && !response.headers.has('Content-Encoding')) {
    throw networkError(url, wrongLength(length, end - start));
  }
  return [start, end];
}

/** After a dropped connection, this carries on from the last byte that arrived. */
export async function readUrl(
  location: UrlLocation,
  offset: number,
  length: number,
  signal?: AbortSignal,
): Promise<Uint8Array> {
  const { url, route } = location;
  const bytes = new Uint8Array(length);
  const to = offset + length;
  let filled = 0;
  const take: UseAnswer<void> = async (response, next) => {
    const before = filled;
    const [start, end] = spanOf(response, location, offset + filled, to);
    let position = start;
    // Reading to the end shows a wrong length, and lets the connection be used again.
    while (filled < length || end === to) {
      const piece = await next();
      if (!piece) break;
      if (position + piece.length > end) throw networkError(url, wrongLength(`over ${end - start}`, end - start));
      const wanted = piece.subarray(offset + filled - position, to - position);
      bytes.set(wanted, filled);
      filled += wanted.length;
      position += piece.length;
    }
    if (filled === length) return;
    // An answer that ends in good order, but short of what it promised, may be of anything.
    if (position < end) filled = before;
    throw new Interruption(
      position < end ? `it ${wrongLength(position - start, end - start)}` : 'the answer ended early',
    );
  };
  const attempt = async () => {
    if (filled < length) await requestRange(url, route, [offset + filled, length - filled], signal, take);
  };
  await persist(url, signal, attempt, () => filled);
  return bytes;
}
