// Servers on loopback that last until the test ends, and one that answers as Hugging Face does.
import { onTestFinished, vi } from 'vitest';
import { serveFiles } from '../server.js';

/** `seen` has the method, address and headers of each request. */
export async function serveRecording(find, intercept = () => false) {
  const seen = [];
  const { origin, close } = await serveFiles(find, {
    intercept(reply, context) {
      const { method, url, headers } = context.request;
      seen.push({ method, url, ...headers });
      return intercept(reply, context);
    },
  });
  onTestFinished(close);
  return { origin, seen };
}

/**
 * Serves the repository owner/name as HF_ENDPOINT. `revisions` has the files of each. With `signs`, files are
 * redirected to a second server, `cdn`, and `signs(range)` gives the one Range that the redirect holds for, or
 * undefined for any. With `token`, the hub refuses requests that lack it.
 */
export async function serveHub(revisions, { lists = true, signs, token, intercept } = {}) {
  function find(path) {
    const [, revision, name] = /^\/owner\/name\/resolve\/([^/]+)\/(.*)/.exec(path)?.map(decodeURIComponent) ?? [];
    if (name) return revisions[revision]?.[name];
    const listed = /^\/api\/models\/owner\/name(?:\/revision\/([^/]+))?$/.exec(path);
    const files = lists && listed && revisions[decodeURIComponent(listed[1] ?? 'main')];
    return files ? JSON.stringify({ siblings: Object.keys(files).map((rfilename) => ({ rfilename })) }) : undefined;
  }
  const answer = (reply, status, headers = {}) => Object.assign(reply, { status, headers, body: Buffer.alloc(0) });
  const cdn = await serveRecording(find, (reply, { request, search }) => {
    const signed = new URLSearchParams(search).get('range');
    if (signed !== null && signed !== request.headers.range) answer(reply, 403);
  });
  const hub = await serveRecording(find, (reply, context) => {
    const { request, path, whole } = context;
    if (!path.includes('/owner/name') || (token && request.headers.authorization !== `Bearer ${token}`)) {
      answer(reply, 401);
    } else if (signs && whole && path.includes('/resolve/')) {
      const range = signs(request.headers.range);
      answer(reply, 302, { Location: `${cdn.origin}${path}${range === undefined ? '' : `?range=${range}`}` });
    }
    return intercept?.(reply, context);
  });
  vi.stubEnv('HF_ENDPOINT', hub.origin);
  vi.stubEnv('HF_TOKEN', token ?? '');
  onTestFinished(() => vi.unstubAllEnvs());
  return { ...hub, cdn, resolves: () => hub.seen.filter(({ url }) => url.includes('/resolve/')) };
}
