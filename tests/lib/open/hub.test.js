import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { analyze, open, outline } from 'quantscope/models';
import { describe, expect, test, vi } from 'vitest';
import { counting } from '../../support/arrays.js';
import { bytesOf, f32 } from '../../support/bytes.js';
import { fromRoot } from '../../support/folders.js';
import { gguf } from '../../support/gguf.js';
import { readAll, valuesOf } from '../../support/model-io.js';
import { safetensors } from '../../support/safetensors.js';
import { folderWith } from '../../support/vitest/files.js';
import { serveHub, serveRecording } from '../../support/vitest/hub.js';
import { expectFailure } from '../../support/vitest/matchers.js';

const holding = (value) => safetensors([['w', 'F32', [1], f32([value])]]);
const matrix = f32(counting(4096).map(Math.sin));
const MANY = safetensors(counting(24).map((i) => [`l${i}.weight`, 'F32', [64, 64], matrix]));
const TOKEN = 'hf_made_up_for_this_test';
const asAsked = (range) => range;

describe('addresses', () => {
  const revisions = {
    main: { 'model.safetensors': holding(1), 'a b/model.safetensors': holding(2), 'a b/#.safetensors': holding(3) },
    'v1.0': { 'model.safetensors': holding(4), 'x.gguf': gguf([]) },
    'refs/pr/7': { 'model.safetensors': holding(5) },
  };

  test.each([
    ['hf:owner/name', 1],
    ['hf://owner/name/', 1],
    ['hf:owner/name/a b', 2],
    ['hf:owner/name/a b/#.safetensors', 3],
    ['hf:owner/name@v1.0', 4],
    ['hf:owner/name@v1.0/model.safetensors', 4],
    ['hf:owner/name/model.safetensors@v1.0', 4],
    ['hf:owner/name@refs/pr/7', 5],
    ['hf:owner/name@refs%2Fpr%2F7/model.safetensors', 5],
    ['HUB/owner/name?library=transformers', 1],
    ['HUB/owner/name/tree/main/a%20b', 2],
    ['HUB/owner/name/tree/refs%2Fpr%2F7', 5],
    ['HUB/owner/name/blob/v1.0/model.safetensors', 4],
  ])('%s', async (address, value) => {
    const { origin } = await serveHub(revisions);
    expect(await readAll(address.replace('HUB', origin))).toEqual({ w: [value] });
  });

  test('that are wrong say how', async () => {
    await serveHub(revisions);
    for (const address of ['hf:', 'hf:name', 'hf:owner/name/../x.gguf', 'hf:owner/name@..', 'hf:owner/name@']) {
      await expectFailure(open(address), 'INVALID_ARGUMENT', /not of the form hf:owner\/name/);
    }
    await expectFailure(open('hf:owner/nmae'), 'NETWORK', /HTTP 401.*mistyped.*set HF_TOKEN/);
    await expectFailure(open('hf:owner/name/none'), 'NOT_FOUND', /hf:owner\/name\/none: no such file/);
    await expectFailure(open('hf:owner/name/none.gguf'), 'NOT_FOUND', /none.gguf was not found/);
    await expectFailure(open('hf:owner/name@v2'), 'NOT_FOUND', /revision\/v2 was not found/);
    vi.stubEnv('HF_ENDPOINT', 'mirror');
    await expectFailure(open('hf:owner/name'), 'INVALID_ARGUMENT', /HF_ENDPOINT must be/);
  });

  test('of choices keep the revision', async () => {
    await serveHub({ old: { 'a.gguf': gguf([]), 'b.gguf': gguf([]) } });
    await expectFailure(open('hf:owner/name@old'), 'INVALID_ARGUMENT', /\n {2}hf:owner\/name@old\/b.gguf$/);
  });

  test('fall back on the usual names where files are not listed', async () => {
    await serveHub({ ...revisions, other: { 'x.gguf': gguf([]) } }, { lists: false });
    const model = await open('hf:owner/name');
    expect([await valuesOf(model, 'w'), model.notices]).toEqual([[1], [expect.stringMatching(/could not be listed/)]]);
    await expectFailure(
      open('hf:owner/name@other'),
      'NOT_FOUND',
      /none of model.safetensors, model.safetensors.index.json.*@other\/FILE/,
    );
  });
});

describe('a redirect that is signed for the range asked', () => {
  const files = { main: { 'model.safetensors': MANY } };
  async function expectAll(model) {
    const read = await Promise.all(model.tensors.map(({ name }) => model.read(name)));
    expect(read.filter(({ data }) => bytesOf(data).equals(matrix))).toHaveLength(24);
  }

  test('is resolved once, with no Range', async () => {
    const hub = await serveHub(files, { signs: asAsked });
    const model = await open('hf:owner/name');
    await expectAll(model);
    await analyze(model, ['int8'], { workers: 2 });
    expect(hub.resolves().map(({ range }) => range)).toEqual([undefined]);
  });

  test('costs any other server one more request for each thread', async () => {
    const hub = await serveHub(
      { main: { m: safetensors(counting(8).map((i) => [`w${i}`, 'F32', [64, 64], matrix])) } },
      { signs: asAsked },
    );
    vi.stubEnv('HF_ENDPOINT', `${hub.cdn.origin}/elsewhere`);
    const model = await open(`${hub.origin}/owner/name/resolve/main/m`);
    await analyze(model, ['int8'], { workers: 2 });
    expect(hub.resolves().length).toBeLessThanOrEqual(3);
    const before = hub.resolves().length;
    await Promise.all(model.tensors.map(({ name }) => model.read(name)));
    expect(hub.resolves().length).toBe(before + 1);
  });

  test('is asked for each range if it is bound even so', async () => {
    const hub = await serveHub(files, { signs: (range) => range ?? 'none' });
    const model = await open('hf:owner/name');
    const before = [hub.resolves().length, hub.cdn.seen.length];
    await expectAll(model);
    expect([hub.resolves().length, hub.cdn.seen.length]).toEqual(before.map((count) => count + 24));
  });
});

describe('HF_TOKEN', () => {
  const files = { main: { 'model.safetensors': MANY } };
  const carried = ({ seen }) => [...new Set(seen.map(({ authorization }) => authorization))];

  test.each([
    ['no redirect', undefined, []],
    ['one redirect', asAsked, [undefined]],
    ['a redirect for each range', (range) => range ?? 'none', [undefined]],
  ])('goes only to the hub, also from workers, with %s', async (_, signs, atTarget) => {
    const hub = await serveHub(files, { token: TOKEN, signs });
    const model = await open('hf:owner/name');
    const analysis = await analyze(model, ['int8'], { workers: 2 });
    expect([carried(hub), carried(hub.cdn)]).toEqual([[`Bearer ${TOKEN}`], atTarget]);
    expect(JSON.stringify([analysis, outline(model), model.notices])).not.toContain(TOKEN);
  });

  test('is not lent to another server, even one that redirects to the hub', async () => {
    const hub = await serveHub(files);
    vi.stubEnv('HF_TOKEN', TOKEN);
    const other = await serveRecording(
      () => '',
      (reply) =>
        Object.assign(reply, {
          status: 302,
          headers: { Location: `${hub.origin}/owner/name/resolve/main/model.safetensors` },
        }),
    );
    await (await open(`${other.origin}/m`)).read('l3.weight');
    expect([carried(other), carried(hub)]).toEqual([[undefined], [undefined]]);
  });

  test.each([
    ['hf_wrong', 'NETWORK', /HTTP 401.*mistyped, or HF_TOKEN may have expired/],
    ['hf_wrong\nline', 'INVALID_ARGUMENT', /HF_TOKEN holds/],
  ])('is in no message when it is %j', async (token, code, message) => {
    await serveHub(files, { token: TOKEN });
    vi.stubEnv('HF_TOKEN', token);
    const error = await open('hf:owner/name').catch((thrown) => thrown);
    expect(error).toMatchObject({ code, message: expect.stringMatching(message) });
    expect(error.stack + error.cause?.stack).not.toContain('hf_wrong');
  });
});

test('the command line takes a repository for a model and for --imatrix, and lists choices by line', async () => {
  const model = gguf([['blk.0.attn_q.weight', 0, [16, 256], matrix]]);
  const imatrix = gguf([
    ['blk.0.attn_q.weight.in_sum2', 0, [1, 256], f32(counting(256, 1))],
    ['blk.0.attn_q.weight.counts', 0, [1, 1], f32([1])],
  ]);
  await serveHub({ main: { 'a.gguf': model, 'b.gguf': model, 'imatrix.gguf': imatrix } }, { token: TOKEN });
  const run = (...args) =>
    new Promise((resolve) => {
      execFile(process.execPath, [fromRoot('dist/lib/cli/main.js'), ...args], (error, stdout, stderr) =>
        resolve({ status: error?.code ?? 0, stdout, stderr }),
      );
    });
  expect(await run('compare', 'hf:owner/name')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('Choose one:\n  hf:owner/name/a.gguf\n  hf:owner/name/b.gguf\n'),
  });
  const folder = folderWith({ 'a.gguf': model, 'imatrix.gguf': imatrix });
  async function quantized(name, source, ...more) {
    const result = await run('quantize', source, '-s', 'q4_k', '-o', join(folder, name), ...more);
    expect(result.status, result.stderr).toBe(0);
    expect(JSON.stringify(result) + readFileSync(join(folder, name), 'latin1')).not.toContain(TOKEN);
    return readAll(join(folder, name));
  }
  const remote = await quantized('1.gguf', 'hf:owner/name/a.gguf', '--imatrix', 'hf:owner/name');
  expect(remote).toEqual(await quantized('2.gguf', join(folder, 'a.gguf'), '--imatrix', join(folder, 'imatrix.gguf')));
  expect(remote).not.toEqual(await quantized('3.gguf', 'hf:owner/name/a.gguf'));
}, 30_000);
