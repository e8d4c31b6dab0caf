// `open` in a browser, as a bundler with no configuration delivers it.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from '@playwright/test';
import { build } from 'vite';
import { fileAt, serveFiles } from '../support/server.js';

const corpus = new URL('../data/conformance/files/', import.meta.url);
const PAGE = '<!doctype html><title>open</title><input type="file" multiple>';
const WORKER = `import { open } from './models.js';
  onmessage = async ({ data }) => postMessage(await (await open(data)).read('q4_k'));`;
const files = new Map([
  ['', PAGE],
  ['worker.js', WORKER],
]);
const servers = [];
let [home, elsewhere] = [];

/** The query gives the CORS headers: none, "allow", or "expose" for Content-Range too. */
function intercept({ headers }, { path, search }) {
  if (search) headers['Access-Control-Allow-Origin'] = '*';
  if (search === '?expose') headers['Access-Control-Expose-Headers'] = 'Content-Range';
  headers['Content-Type'] = path.endsWith('.js') ? 'text/javascript' : 'text/html';
}

async function listen() {
  const find = (path) => files.get(path.slice(1)) ?? fileAt(new URL(`.${path}`, corpus));
  servers.push(await serveFiles(find, { intercept }));
  return servers.at(-1).origin;
}

test.beforeAll(async () => {
  const entry = fileURLToPath(new URL('../../dist/lib/models/readers/open.js', import.meta.url));
  const lib = { entry, formats: ['es'], fileName: () => 'models.js' };
  const [{ output }] = await build({ configFile: false, logLevel: 'error', build: { write: false, lib } });
  for (const { fileName, code } of output) files.set(fileName, code);
  [home, elsewhere] = [await listen(), await listen()];
});

test.afterAll(() => Promise.all(servers.map((server) => server.close())));

const cases = JSON.parse(readFileSync(new URL('../files.json', corpus), 'utf8'));
const floats = ({ float32 }) => [...new Float32Array(Uint8Array.from(Buffer.from(float32, 'base64')).buffer)];
const Q4_K = floats(cases.find((each) => each.files[0] === 'mixed.gguf').expect.tensors.q4_k.values);

/** Reads from a URL, or else from the files that the page's input holds. */
const read = (page, name, url) =>
  page.evaluate(
    async ([wanted, source]) => {
      const { open } = await import('/models.js');
      try {
        const model = await open(source ?? document.querySelector('input').files);
        return [...(await model.read(wanted === '*' ? model.tensors[0].name : wanted)).data];
      } catch ({ code, message }) {
        return `${code}: ${message}`;
      }
    },
    [name, url],
  );

test('chosen files of every type open, and a reader is loaded only when it is needed', async ({ page }) => {
  expect([...files.values()].join()).not.toMatch(/(from |import\()["']node:|browser-external/);
  const scripts = [];
  page.on('request', (request) => scripts.push(request.url()));
  await page.goto(home);
  for (const { files: names, expect: expected } of cases) {
    await page.setInputFiles(
      'input',
      names.map((name) => fileURLToPath(new URL(name, corpus))),
    );
    if (names[0] === 'mixed.gguf') expect(scripts.join()).not.toMatch(/\/(gguf|np[yz]|text|deflated)-/);
    if (expected.error) expect(await read(page, '*')).toMatch(new RegExp(expected.error));
    for (const [name, { values }] of Object.entries(expected.tensors ?? {})) {
      expect(await read(page, name), `${names[0]}: ${name}`).toEqual(Array.isArray(values) ? values : floats(values));
    }
  }
  expect(scripts.join()).toMatch(/\/gguf-.*\/npz-.*\/text-/);
});

test('URLs open on this site and on one that allows it, and a refusal names CORS', async ({ page }) => {
  await page.goto(home);
  for (const url of ['mixed.gguf', `${elsewhere}/mixed.gguf?expose`, `${elsewhere}/mixed.gguf?allow`]) {
    expect(await read(page, 'q4_k', url), url).toEqual(Q4_K);
  }
  expect(await read(page, 'q4_k', `${elsewhere}/mixed.gguf`)).toMatch(/^NETWORK: .*mixed.gguf.*CORS/);
});

test('a worker opens a Blob and a relative URL', async ({ page }) => {
  await page.goto(home);
  const results = await page.evaluate(async () => {
    const worker = new Worker('/worker.js', { type: 'module' });
    const ask = (source) =>
      new Promise((resolve) => {
        worker.onmessage = ({ data }) => resolve([...data.data]);
        worker.postMessage(source);
      });
    return [await ask(await (await fetch('mixed.gguf')).blob()), await ask('mixed.gguf')];
  });
  expect(results).toEqual([Q4_K, Q4_K]);
});

test('a chosen folder opens as its one model, also in a worker', async ({ page }) => {
  files.set(
    'notices.js',
    "import { open } from './models.js'; onmessage = async ({ data }) => postMessage((await open(data)).notices);",
  );
  await page.goto(home);
  await page.evaluate(() => document.querySelector('input').setAttribute('webkitdirectory', ''));
  await page.setInputFiles('input', fileURLToPath(new URL('checkpoints/beside', corpus)));
  const notices = await page.evaluate(async () => {
    const chosen = [...document.querySelector('input').files];
    const worker = new Worker('/notices.js', { type: 'module' });
    const posted = new Promise((resolve) => worker.addEventListener('message', ({ data }) => resolve(data)));
    worker.postMessage(chosen);
    return [(await (await import('/models.js')).open(chosen)).notices, await posted];
  });
  expect(notices).toEqual(Array(2).fill(['Opened model-f16.gguf, and left out mmproj-f16.gguf.']));
});
