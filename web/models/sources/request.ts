// One HTTP request, and when to make it again.
import { QuantscopeError } from '../../core/errors.js';
import { linkSignals, throwIfAborted } from '../../core/signals.js';
import { adviceOnRefusal, authorization } from './endpoint.js';
import { inNode } from './node.js';

/** Failures in a row, with no new byte between them, after which a request is given up. */
const ATTEMPTS = 4;
const FIRST_PAUSE_MS = 100;
const SILENCE_MS = 30_000;
/** Waits in a row that a server may ask for, and how long they may be in all. Hugging Face counts over 5 minutes. */
const MOST_WAITS = 10;
const MOST_WAIT_MS = 600_000;

/** A failure that may pass. */
export class Interruption extends Error {}

/** The server has too many requests. */
export class Throttled extends Interruption {
  /** How long it asked to be left alone, if it said. */
  waitMs?: number;
}

/** Without the query, which often holds a signature. */
function shown(url: string): string {
  const { origin, pathname, protocol } = new URL(url);
  return protocol.startsWith('http') ? origin + pathname : `The ${protocol} URL`;
}

export const networkError = (url: string, problem: string, cause?: unknown) =>
  new QuantscopeError('NETWORK', `${shown(url)} ${problem}`, { cause });

/** Retry-After is seconds or a date. Hugging Face sends `RateLimit: "resolvers";r=0;t=SECONDS` instead. */
function waitAskedBy({ headers, status }: Response): number | undefined {
  const after = headers.get('Retry-After') ?? '';
  if (/^\d+(\.\d+)?$/.test(after)) return 1000 * Number(after);
  // By the server's own clock, since ours may be wrong.
  const until = Date.parse(after) - (Date.parse(headers.get('Date') ?? '') || Date.now());
  if (!Number.isNaN(until)) return Math.max(until, 0);
  const limits = headers.get('RateLimit')?.split(',') ?? [];
  const spent = limits.find((limit) => /\br=0\b/.test(limit)) ?? limits.join();
  const seconds = /\b(?:t|reset)=(\d+)/.exec(spent)?.[1] ?? /^\d+$/.exec(headers.get('RateLimit-Reset') ?? '')?.[0];
  return status === 429 && seconds ? 1000 * Number(seconds) : undefined;
}

/** Whether asking again in the same way would get the same refusal. */
export const isRefusal = ({ ok, status }: Response): boolean => !ok && status < 500 && status !== 408 && status !== 429;

export function checkStatus(url: string, response: Response): void {
  const { ok, status, statusText } = response;
  if (ok) return;
  const answer = `HTTP ${status} ${statusText}`.trim();
  if (!isRefusal(response)) {
    const [message, waitMs] = [`the server answered ${answer}`, waitAskedBy(response)];
    if (status !== 429 && waitMs === undefined) throw new Interruption(message);
    throw Object.assign(new Throttled(message), { waitMs });
  }
  if (status === 404 || status === 410)
    throw new QuantscopeError('NOT_FOUND', `${shown(url)} was not found (${answer})`);
  throw networkError(
    url,
    `was refused (${answer})${status === 401 || status === 403 ? `. ${adviceOnRefusal(url)}` : ''}`,
  );
}

export interface Ask {
  /** As the caller gave it. */
  url: string;
  /** Where it is known to lead. */
  target?: string;
  method?: 'HEAD';
  range?: string;
}

/** `next` gives the body piece by piece, and then undefined. */
export type UseAnswer<T> = (response: Response, next: () => Promise<Uint8Array<ArrayBuffer> | undefined>) => Promise<T>;

export async function request<T>(
  { url, target = url, method, range }: Ask,
  signal: AbortSignal | undefined,
  use: UseAnswer<T>,
): Promise<T> {
  const headers = { ...authorization(url, target), ...(range && { Range: range }) };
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
    // The browser's cache is bypassed because it makes requests for one URL wait for each other.
    const init = { method, headers, cache: 'no-store', signal: link.signal } as const;
    const response = (await waitFor(fetch(target, init), failed)) as Response;
    const reader = response.body?.getReader();
    return await use(response, async () => (await waitFor(reader?.read(), 'the connection dropped'))?.value);
  } finally {
    link.release();
  }
}

async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  const link = linkSignals(signal);
  const timer = setTimeout(link.release, ms);
  await new Promise((resume) => link.signal.addEventListener('abort', resume));
  clearTimeout(timer);
  link.release();
  throwIfAborted(signal);
}

/** Tries again after an interruption, for as long as `progress` keeps growing, and then a few times more. */
export async function persist<T>(
  url: string,
  signal: AbortSignal | undefined,
  attempt: () => Promise<T>,
  progress = () => 0,
): Promise<T> {
  for (let [failures, waits, waited] = [0, 0, 0]; ; ) {
    const before = progress();
    try {
      return await attempt();
    } catch (error) {
      throwIfAborted(signal);
      if (!(error instanceof Interruption)) throw error;
      const giveUp = (advice = '') => networkError(url, `could not be fetched: ${error.message}${advice}`, error);
      if (progress() > before) [failures, waits, waited] = [0, 0, 0];
      else if (error instanceof Throttled && error.waitMs !== undefined) {
        waited += error.waitMs;
        if (++waits > MOST_WAITS || waited > MOST_WAIT_MS) {
          throw giveUp(`. It asks for a wait of ${Math.ceil(error.waitMs / 1000)} s`);
        }
        // The seconds may have been rounded down.
        await pause(error.waitMs + FIRST_PAUSE_MS * waits, signal);
      } else if (++failures === ATTEMPTS) throw giveUp();
      else await pause(FIRST_PAUSE_MS * 3 ** (failures - 1), signal);
    }
  }
}
