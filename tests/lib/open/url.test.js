import { open } from 'quantscope/models';
import { describe, expect, onTestFinished, test } from 'vitest';
import { counting } from '../../support/arrays.js';
import { bytesOf, f32 } from '../../support/bytes.js';
import { ggufPart } from '../../support/gguf.js';
import { readAll, valuesOf } from '../../support/model-io.js';
import { safetensors } from '../../support/safetensors.js';
import { serveFiles } from '../../support/server.js';
import { expectFailure } from '../../support/vitest/matchers.js';

const large = f32(counting(1_500_000));
const MODEL = safetensors([
  ['large', 'F32', [1500, 1000], large],
  ['small', 'F32', [2], f32([7, 8])],
]);

/** Serves ranges of `files`. `intercept` may answer by itself and return true, or change the reply. */
async function serve(files, intercept = () => false) {
  const nameOf = (path) => decodeURIComponent(path.slice(1));
  const { origin, log, close } = await serveFiles((path) => files[nameOf(path)], {
    intercept: (reply, context) => intercept(reply, { ...context, path: nameOf(context.path) }),
  });
  onTestFinished(close);
  return { url: origin, log, stop: close };
}

const expectLarge = async (model) => expect(bytesOf((await model.read('large')).data).equals(large)).toBe(true);

test('only the header and the values asked for are fetched', async () => {
  const { url, log } = await serve({ m: MODEL });
  const model = await open(new URL(`${url}/m`));
  expect(log).toEqual({ requests: 1, bytes: 1024 });
  expect(await valuesOf(model, 'small')).toEqual([7, 8]);
  expect(await valuesOf(model, 'large', { rows: [700, 701] })).toEqual(counting(1000, 700_000));
  expect(log).toEqual({ requests: 3, bytes: 1024 + 8 + 4000 });
  await expectLarge(model);
});

test('shards are fetched from beside the index or the first part, with its query', async () => {
  const files = {
    'a/m.safetensors.index.json': JSON.stringify({ weight_map: { w: 'one #1.safetensors' } }),
    'a/one #1.safetensors': safetensors([['w', 'F32', [1], f32([5])]]),
    'm-00001-of-00002.gguf': ggufPart(0, 2),
    'm-00002-of-00002.gguf': ggufPart(1, 2),
    'gone-00001-of-00002.gguf': ggufPart(0, 2),
  };
  const { url } = await serve(files, (reply, { request }) => {
    if (!request.url.endsWith('?key=1')) reply.status = 403;
  });
  expect(await readAll(`${url}/a/m.safetensors.index.json?key=1`)).toEqual({ w: [5] });
  expect(await readAll(`${url}/m-00001-of-00002.gguf?key=1`)).toEqual({ t0: [0], t1: [1] });
  await expectFailure(open(`${url}/gone-00001-of-00002.gguf?key=1`), 'NOT_FOUND', /missing: gone-00002/);
  await expectFailure(
    open(`${url}/m-00001-of-00002.gguf?key=secret`),
    'NETWORK',
    /\.gguf was refused \(HTTP 403.*gated/,
  );
});

test('a config.json that the server refuses leaves the usual FP8 block, with a notice', async () => {
  const m = safetensors([
    ['w', 'F8_E4M3', [1, 129], Buffer.alloc(129, 0x38)],
    ['w_scale_inv', 'F32', [1, 2], f32([2, 3])],
  ]);
  const { url } = await serve({ m }, (reply, { whole }) => {
    if (!whole) reply.status = 403;
  });
  const model = await open(`${url}/m`);
  expect((await valuesOf(model, 'w')).slice(127)).toEqual([2, 3]);
  expect(model.notices.join(' ')).toMatch(/config.json was refused.*128×128/);
});

test('a redirect is followed once, and again when its target expires', async () => {
  let [signature, redirects] = [1, 0];
  const { url } = await serve({ cdn: MODEL }, (reply, { request, path }) => {
    if (path === 'm') {
      redirects++;
      Object.assign(reply, { status: 302, headers: { Location: `/cdn?${signature}` } });
    } else if (request.url !== `/cdn?${signature}`) reply.status = 403;
  });
  const model = await open(`${url}/m`);
  await expectLarge(model);
  expect(redirects).toBe(1);
  signature++;
  expect(await valuesOf(model, 'small')).toEqual([7, 8]);
  expect(redirects).toBe(2);
});

test.each([1, 2])('a server that ignores Range from request %i on', async (first) => {
  const { url, log } = await serve({ m: MODEL }, (reply, { whole, count }) => {
    if (count >= first) Object.assign(reply, { status: 200, headers: {}, body: whole });
  });
  const model = await open(`${url}/m`);
  expect(await valuesOf(model, 'small')).toEqual([7, 8]);
  await expectLarge(model);
  if (first === 1) expect([log.requests, model.notices]).toEqual([1, [expect.stringMatching(/downloaded whole/)]]);
});

test('a file too large to hold is refused at once where Range is ignored', async () => {
  const { url } = await serve({}, (_, { response }) => {
    response.writeHead(200, { 'Content-Length': 5e9 }).write('GGUF');
    return true;
  });
  await expectFailure(open(`${url}/m`), 'LIMIT_EXCEEDED', /5000000000 bytes.*range/);
});

test('a server that hides Content-Range, as one on another site may', async () => {
  const { url } = await serve({ m: MODEL }, (reply) => {
    reply.headers = {};
  });
  await expectLarge(await open(`${url}/m`));
});

test('a connection that keeps dropping is resumed where it stopped', async () => {
  const { url } = await serve({ m: MODEL }, ({ status, headers, body }, { response, count }) => {
    if (count === 1) response.writeHead(503).end();
    else if (body.length <= 500_000) return false;
    else {
      response.writeHead(status, { ...headers, 'Content-Length': body.length });
      response.write(body.subarray(0, 500_000), () => setTimeout(() => response.destroy(), 20));
    }
    return true;
  });
  await expectLarge(await open(`${url}/m`));
});

test('a server that is gone is reported', async () => {
  const { url, stop } = await serve({ m: MODEL });
  const model = await open(`${url}/m`);
  stop();
  await expectFailure(model.read('small'), 'NETWORK', /"small".*\/m could not be fetched/);
});

test.each([
  ['another version', (reply, count) => Object.assign(reply.headers, { ETag: `"${count}"` }), /changed/],
  [
    'another size',
    (reply, count) => count > 1 && Object.assign(reply.headers, { 'Content-Range': 'bytes 0-7/99' }),
    /changed/,
  ],
  [
    'a sign-in page',
    (reply, count) => count > 1 && Object.assign(reply, { status: 200, headers: {}, body: Buffer.from('<html>') }),
    /something other/,
  ],
])('%s is not taken for the tensor', async (_, change, message) => {
  const { url } = await serve({ m: MODEL }, (reply, { count }) => change(reply, count));
  await expectFailure(readAll(`${url}/m`), 'NETWORK', message);
});

test('error pages, pointers and empty files are named', async () => {
  const { url } = await serve({ page: '<!DOCTYPE html><title>Sign in</title>', empty: Buffer.alloc(0) });
  await expectFailure(open(`${url}/none`), 'NOT_FOUND', /none was not found \(HTTP 404/);
  await expectFailure(open(`${url}/page`), 'INVALID_FILE', /HTML.*Sign in/);
  await expectFailure(open(`${url}/empty`), 'INVALID_FILE', /empty: it is empty/);
});

test('a signal ends a request that gets no answer', async () => {
  const controller = new AbortController();
  const { url } = await serve({}, () => {
    controller.abort();
    return true;
  });
  await expectFailure(open(`${url}/m`, { signal: controller.signal }), 'ABORTED', /aborted/);
});

test('Last-Modified shows a change where no ETag does', async () => {
  const dated =
    (headers) =>
    (reply, { count }) =>
      Object.assign(reply.headers, headers, { 'Last-Modified': new Date(count * 1e9).toUTCString() });
  await expectFailure(readAll(`${(await serve({ m: MODEL }, dated({}))).url}/m`), 'NETWORK', /has changed/);
  await expectLarge(await open(`${(await serve({ m: MODEL }, dated({ ETag: '"1"' }))).url}/m`));
});

describe.each([
  ['with its length', (body) => ({ 'Content-Length': body.length })],
  ['in chunks', () => ({})],
])('a 206 %s', (_, lengthOf) => {
  const answering = (change, from) =>
    serve({ m: MODEL }, (reply, { response, count, whole }) => {
      if (count < from) return false;
      const { headers, body } = { ...reply, ...change(reply, whole) };
      response.writeHead(206, { ...headers, ...lengthOf(body) }).end(body);
      return true;
    });

  test.each([
    ['is the whole file', (_, whole) => ({ body: whole })],
    ['is the whole file, with no Content-Range', (_, whole) => ({ body: whole, headers: {} })],
    ['has a byte too many', ({ body }) => ({ body: Buffer.concat([Buffer.of(0), body]) })],
    ['has a byte too few', ({ body }) => ({ body: body.subarray(1) })],
    ['is a short message', () => ({ body: Buffer.from('oops') })],
  ])('is refused if it %s', async (_, change) => {
    const model = await open(`${(await answering(change, 2)).url}/m`);
    await expectFailure(model.read('small'), 'NETWORK', /"small".*bytes for a range of 8/);
  });

  test('is refused as the first answer too', async () => {
    const { url } = await answering(({ body }) => ({ body: body.subarray(1) }), 1);
    await expectFailure(open(`${url}/m`), 'NETWORK', /1023 bytes for a range of 1024/);
  });

  test('may be of less than was asked, if it says so', async () => {
    const { url } = await answering(({ headers, body }) => {
      const [start, part] = [Number(/\d+/.exec(headers['Content-Range'])), body.subarray(0, 700_000)];
      return { body: part, headers: { 'Content-Range': `bytes ${start}-${start + part.length - 1}/${MODEL.length}` } };
    }, 1);
    await expectLarge(await open(`${url}/m`));
  });
});

describe('a 429', () => {
  const throttle = (reply, headers) => Object.assign(reply, { status: 429, headers, body: Buffer.alloc(0) });

  test.each([
    [{ 'Retry-After': '2' }],
    [{ 'Retry-After': new Date(1e12 + 2000).toUTCString(), Date: new Date(1e12).toUTCString() }],
    [{ RateLimit: '"api";r=9;t=900, "resolvers";r=0;t=2' }],
  ])('is waited out as %j says', async (headers) => {
    let until;
    const { url, log } = await serve({ m: MODEL }, (reply) => {
      until ??= Date.now() + 2000;
      if (Date.now() < until) throttle(reply, headers);
    });
    await open(`${url}/m`);
    expect(log.requests).toBe(2);
  });

  test('is an error if the wait is too long, and a signal ends a shorter one', async () => {
    const { url } = await serve({}, (reply, { path }) => throttle(reply, { 'Retry-After': path }));
    await expectFailure(open(`${url}/3600`), 'NETWORK', /HTTP 429.*wait of 3600 s/);
    await expectFailure(open(`${url}/300`, { signal: AbortSignal.timeout(200) }), 'ABORTED', /aborted/);
  });
});
