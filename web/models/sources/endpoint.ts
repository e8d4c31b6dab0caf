// Where Hugging Face is, and who is given its token. Each thread reads the environment, so no location holds the token.
import { QuantscopeError } from '../../core/errors.js';
import { inNode } from './node.js';

const setting = (name: string): string | undefined => (inNode && process.env[name]?.trim()) || undefined;

/** With no slash at its end. Undefined if `HF_ENDPOINT` is not an address that can be fetched. */
export function hubEndpoint(): string | undefined {
  try {
    const { protocol, username, password, origin, pathname } = new URL(
      setting('HF_ENDPOINT') ?? 'https://huggingface.co',
    );
    return /^https?:$/.test(protocol) && !username && !password ? origin + pathname.replace(/\/+$/, '') : undefined;
  } catch {
    return undefined;
  }
}

export function isOnHub(url: string): boolean {
  const endpoint = hubEndpoint();
  return endpoint !== undefined && url.startsWith(`${endpoint}/`);
}

/** The part of a web page's address that follows the hub's own, if it is one of the hub's pages. */
export function hubPathOf(url: string): string | undefined {
  const site = isOnHub(url) ? hubEndpoint() : /^https?:\/\/(www\.)?(huggingface|hf)\.co(?=\/)/i.exec(url)?.[0];
  return site && url.slice(site.length + 1).replace(/[?#].*/s, '');
}

/** The header for a request to `target`, which is `url` or where it led. `fetch` drops it on leaving the origin. */
export function authorization(url: string, target: string): Record<string, string> {
  const token = setting('HF_TOKEN');
  if (!token || !isOnHub(url) || !isOnHub(target)) return {};
  // The error that fetch gives for such a header would quote it.
  if (/[^!-~]/.test(token)) {
    throw new QuantscopeError('INVALID_ARGUMENT', 'HF_TOKEN holds a space or another character that no token has');
  }
  return { Authorization: `Bearer ${token}` };
}

/** What to try after a 401 or 403. The hub answers so for a repository that does not exist, too. */
export function adviceOnRefusal(url: string): string {
  const download = 'If it is private or gated, download it and open the file';
  if (hubPathOf(url) === undefined) return download;
  if (!inNode || !isOnHub(url)) return `The name may be mistyped. ${download}`;
  return setting('HF_TOKEN')
    ? 'The name may be mistyped, or HF_TOKEN may have expired or lack access to this private or gated model'
    : 'The name may be mistyped. If the model is private or gated, set HF_TOKEN';
}
