// Files on a web server, by range requests.

import { QuantscopeError } from '../../core/errors.js';
import { linkSignals, throwIfAborted } from '../../core/signals.js';
import { checkLimit, MAX_DOWNLOAD_BYTES } from '../limits.js';
import type { Input, Location } from './location.js';
import { inNode } from './node.js';

type UrlLocation = Extract<Location, { kind: 'url' }>;

/** Failures in a row, with no new byte between them, after which a request is given up. */
const ATTEMPTS = 4;
const FIRST_PAUSE_MS = 100;
const SILENCE_MS = 30_000;

/** A failure that may pass. */
class Interruption extends Error {}

/** Without the query, which often holds a signature. */
function shown(url: string): string {
  const { origin, pathname, protocol } = new URL(url);
  return protocol.startsWith('http') ? origin + pathname : `The ${protocol} URL`;
}

const networkError = (url: string, problem: string, cause?: unknown) =>
  new QuantscopeError('NETWORK', `${shown(url)} ${problem}`, { cause });

function checkStatus(url: string, { ok, status, statusText }: Response): void {
  if (ok) return;
  const answer = `HTTP ${status} ${statusText}`.trim();
  if (status >= 500 || status === 408 || status === 429) throw new Interruption(`the server answered ${answer}`);
  if (status === 404 || status === 410)
    throw new QuantscopeError('NOT_FOUND', `${shown(url)} was not found (${answer})`);
  const advice = status === 401 || status === 403 ? '. If it is private or gated, download it and open the file' : '';
  throw networkError(url, `was refused (${answer})${advice}`);
}

/** One request. `next` gives the body piece by piece, and then undefined. */
async function request<T>(
  url: string,
  init: RequestInit,
  signal: AbortSignal | undefined,
  use: (response: Response, next: () => Promise<Uint8Array<ArrayBuffer> | undefined>) => Promise<T>,
): Promise<T> {
  const link = linkSignals(signal);
  async function waitFor<R>(step: Promise<R> | undefined, failed: string): Promise<R | undefined> {
    const timer = setTimeout(link.release, SILENCE_MS);
    try {
      return await step;
    } catch (error) {
      const { message, cause } = error as Error;
      const reason = cause instanceof Error && cause.message ? cause.message : message;
      throw new Interruption(link.signal.aborted ? 'the server stopped answering' : `${failed} (${reason})`);
    } finally {
      clearTimeout(timer);
    }
  }
  try {
    // Browsers do not tell a script whether a request was blocked or got no answer.
    const failed = inNode
      ? 'no connection was made'
      : 'the server is unreachable, or does not let other sites read it (CORS). Download the file and open that';
    const response = (await waitFor(fetch(url, { ...init, signal: link.signal }), failed)) as Response;
    const reader = response.body?.getReader();
    return await use(response, async () => (await waitFor(reader?.read(), 'the connection dropped'))?.value);
  } finally {
    link.release();
  }
}

/** Tries again after an interruption, for as long as `progress` keeps growing, and then a few times more. */
async function persist<T>(
  url: string,
  signal: AbortSignal | undefined,
  attempt: () => Promise<T>,
  progress = () => 0,
): Promise<T> {
  for (let failures = 0; ; ) {
    const before = progress();
    try {
      return await attempt();
    } catch (error) {
      throwIfAborted(signal);
      if (!(error instanceof Interruption)) throw error;
      failures = progress() > before ? 0 : failures + 1;
      if (failures === ATTEMPTS) throw networkError(url, `could not be fetched: ${error.message}`, error);
      if (failures > 0) await new Promise((resume) => setTimeout(resume, FIRST_PAUSE_MS * 3 ** (failures - 1)));
    }
  }
}

// The browser's cache is bypassed because it makes requests for one URL wait for each other.
const rangeOf = (offset: number, length: number): RequestInit => ({
  headers: { Range: `bytes=${offset}-${offset + length - 1}` },
  cache: 'no-store',
});

/** Both are undefined where another site's server does not expose the header. */
function contentRange({ headers }: Response): { start?: number; size?: number } {
  const [, start, size] = /^bytes (\d+)-\d+\/(\d+)?/.exec(headers.get('Content-Range') ?? '') ?? [];
  return { start: start ? Number(start) : undefined, size: size ? Number(size) : undefined };
}

const etagOf = ({ headers }: Response): string | undefined => headers.get('ETag')?.replace(/^W\//, '');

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
  return request(url, { method: 'HEAD', headers: { Range: 'bytes=0-' } }, signal, async ({ ok, headers }) => {
    const length = headers.get('Content-Length');
    return ok && length && /^\d+$/.test(length) ? Number(length) : undefined;
  });
}

/** Fetches the first `headBytes`, or the whole file if the server will not give less. */
export function locateUrl(url: string, headBytes: number, signal?: AbortSignal): Promise<Input> {
  const name = nameOf(url);
  const attempt = (init: RequestInit): Promise<Input> =>
    request(url, init, signal, async (response, next) => {
      if (response.status === 416 && init.headers) return attempt({});
      checkStatus(url, response);
      const what = 'bytes from a server that ignores range requests';
      checkLimit(name, Number(response.headers.get('Content-Length')), MAX_DOWNLOAD_BYTES, what);
      const parts: Blob[] = [];
      let received = 0;
      for (let piece = await next(); piece; piece = await next()) {
        received += piece.length;
        checkLimit(name, received, MAX_DOWNLOAD_BYTES, what);
        parts.push(new Blob([piece]));
      }
      const blob = new Blob(parts);
      const head = new Uint8Array(await blob.slice(0, headBytes).arrayBuffer());
      const partial = response.status === 206;
      const { start = 0, size: stated } = contentRange(response);
      if (start !== 0) throw networkError(url, `was answered from byte ${start}, not from the start`);
      const size = partial ? (stated ?? (received < headBytes ? received : await sizeByHead(url, signal))) : received;
      if (size === undefined) return attempt({});
      if (size === received) {
        const ignored = !partial && size > 2 ** 20 && url.startsWith('http');
        const notice = ignored ? `${name} was downloaded whole, because its server does not serve ranges.` : undefined;
        return { location: { kind: 'blob', name, size, blob }, head, url, notice };
      }
      const redirected = response.redirected ? response.url : undefined;
      const location: UrlLocation = { kind: 'url', name, size, url, redirected, etag: etagOf(response) };
      const enough = Math.min(size, headBytes);
      return { location, head: head.length < enough ? await readUrl(location, 0, enough, signal) : head, url };
    });
  return persist(url, signal, () => attempt(rangeOf(0, headBytes)));
}

/** After a dropped connection, this carries on from the last byte that arrived. */
export async function readUrl(
  location: UrlLocation,
  offset: number,
  length: number,
  signal?: AbortSignal,
): Promise<Uint8Array> {
  const { url } = location;
  const bytes = new Uint8Array(length);
  let filled = 0;
  function attempt(): Promise<void> {
    const { redirected } = location;
    return request(redirected ?? url, rangeOf(offset + filled, length - filled), signal, async (response, next) => {
      // A redirect usually leads to a signed address, which expires.
      if (redirected && !response.ok) throw new Interruption(`the server answered HTTP ${response.status}`);
      const { start = response.status === 206 ? offset + filled : 0, size = location.size } = contentRange(response);
      if (response.status !== 416) checkStatus(url, response);
      const etag = etagOf(response);
      if (!response.ok || size !== location.size || (etag && location.etag && etag !== location.etag)) {
        throw networkError(url, 'has changed since it was opened. Open it again');
      }
      if (start > offset + filled) throw networkError(url, `was answered from byte ${start}, not ${offset + filled}`);
      const whole = Number(response.headers.get('Content-Length'));
      if (response.status !== 206 && whole !== location.size) {
        throw networkError(url, 'was answered with something other than the file that was opened');
      }
      if (response.redirected) location.redirected = response.url;
      for (let position = start; filled < length; ) {
        const piece = await next();
        if (!piece) throw new Interruption('the answer ended early');
        const wanted = piece.subarray(offset + filled - position, offset + length - position);
        bytes.set(wanted, filled);
        filled += wanted.length;
        position += piece.length;
      }
      // Reading to the end lets the connection be used again.
      if (response.status === 206) await next().catch(() => {});
    }).catch((error) => {
      if (error instanceof Interruption) location.redirected = undefined;
      throw error;
    });
  }
  if (length > 0) await persist(url, signal, attempt, () => filled);
  return bytes;
}
