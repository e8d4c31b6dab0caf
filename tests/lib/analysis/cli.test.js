import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { linkSync, mkdirSync, readdirSync, readFileSync, symlinkSync, watch, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { analyze, open, parseAnalysis } from 'quantscope/models';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parseFlags, toByteCount } from '../../../dist/lib/cli/arguments.js';
import { serve } from '../../../dist/lib/cli/serve.js';
import { withProgress } from '../../../dist/lib/cli/terminal.js';
import { f32 } from '../../support/bytes.js';
import { entry, gguf } from '../../support/gguf.js';
import { writtenSafetensors } from '../../support/model-io.js';
import { mixedModel, weight } from '../../support/models.js';
import { uniform } from '../../support/random.js';
import { safetensors } from '../../support/safetensors.js';
import { folderWith } from '../../support/vitest/files.js';
import { expectFailure } from '../../support/vitest/matchers.js';

const MAIN = fileURLToPath(new URL('../../../dist/lib/cli/main.js', import.meta.url));

/** `line` is split at spaces. */
function start(cwd, line) {
  const child = spawn(process.execPath, [MAIN, ...line.split(' ').filter(Boolean)], { cwd });
  const ended = Promise.all([once(child, 'close'), text(child.stdout), text(child.stderr)]);
  return { child, result: ended.then(([[status], stdout, stderr]) => ({ status, stdout, stderr })) };
}
const run = (cwd, line) => start(cwd, line).result;
const withModel = (bytes = mixedModel(), others = {}) => folderWith({ 'm.safetensors': bytes, ...others });
const contents = (folder) =>
  Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]));

test.each([
  ['--help', 0, /compare[\s\S]*quantize[\s\S]*serve/],
  ['quantize --help', 0, /--max-size SIZE/],
  ['--version', 0, /^\d+\.\d+\.\d+/],
  ['formats', 0, /q4_k +4\.50/],
  ['', 2, /Usage/],
  ['compress m.safetensors', 2, /Unknown command "compress"/],
  ['quantize m.safetensors --scheme int8', 2, /-o/],
  ['quantize m.safetensors --scheme int99 -o out', 2, /int99/],
  ['compare gone.safetensors', 1, /gone\.safetensors: no such file/],
  ['quantize m.safetensors --scheme q8_0 -o out.gguf', 1, /needs the model's config\.json/],
  ['quantize m.safetensors --scheme int8 -o gone/out', 1, /Cannot write gone\/out: no such file/],
  ['quantize m.safetensors --max-size 1kB -o out', 1, /in 0\.00100 MB: the minimum is 0\.\d+ MB/],
])('"quantscope %s" exits with %i', async (line, status, message) => {
  const folder = withModel();
  const [said, silent] = status === 0 ? ['stdout', 'stderr'] : ['stderr', 'stdout'];
  expect(await run(folder, line)).toEqual({ status, [said]: expect.stringMatching(message), [silent]: '' });
  expect(readdirSync(folder)).toEqual(['m.safetensors']);
});

test('flags are read strictly', () => {
  const flags = { out: { value: 'FILE', short: 'o' }, json: {} };
  expect(parseFlags(['a', '-o', '-', '--json'], flags)).toMatchObject({
    files: ['a'],
    values: { out: '-', json: true },
  });
  expect(() => parseFlags(['--jsn'], flags)).toThrow('Unknown option --jsn');
  expect(() => parseFlags(['-o', '--json'], flags)).toThrow('-o needs a value');
  expect(() => parseFlags(['-o', 'a', '--out=b'], flags)).toThrow('given twice');
  const sizes = ['4.1GB', '1.5 MiB', '800m', '1234'].map((size) => toByteCount(size));
  expect(sizes).toEqual([4_100_000_000, 1_572_864, 800_000_000, 1234]);
  expect(() => toByteCount('4,5GB', '--max-size')).toThrow(/--max-size must be a size/);
});

describe('compare', () => {
  test('prints a table, or the analysis, and shows a saved one again', async () => {
    const folder = withModel();
    const { stdout } = await run(folder, 'compare m.safetensors -s int8 -s q4_k -o saved.json');
    expect(stdout).toMatch(/q4_k +0\.00363 MB .* 2 fallbacks[\s\S]*so q5_0 is used \(1 tensor\)/);
    expect((await run(folder, 'compare --analysis saved.json')).stdout).toBe(stdout);
    const json = await run(folder, 'compare m.safetensors --scheme int4 --sample-rows 4 --seed 3 --json');
    expect(parseAnalysis(json.stdout)).toEqual(
      await analyze(await open(mixedModel()), 'int4', { sample: { rows: 4, seed: 3 } }),
    );
  });

  test.each(['compare', 'compare --json', 'compare --csv', 'quantize -s int8 -o out'])(
    'a name cannot send escape codes through "%s"',
    async (line) => {
      const name = 'a\x1b[2J\x9b2J\u202e\rb';
      const folder = withModel(safetensors([weight(name, [2, 2], (values) => values.fill(Number.NaN))]));
      const { stdout, stderr } = await run(folder, `${line} m.safetensors`);
      expect(stdout + stderr).toContain('a\\u001b[2J\\u009b2J\\u202e');
      expect((stdout + stderr).replaceAll('\r\n', '\n')).toMatch(/^[\n -~]*$/);
    },
  );
});

describe('quantize', () => {
  test('writes what write gives, and takes pins', async () => {
    const folder = withModel();
    expect(await run(folder, 'quantize m.safetensors --scheme int4 -o out -q')).toEqual({
      status: 0,
      stdout: '',
      stderr: '',
    });
    expect(contents(folder).out).toEqual(await writtenSafetensors(await open(mixedModel()), 'int4'));
    await run(folder, 'quantize m.safetensors --scheme int4 --pin n*w=int8:axis=0 --pin odd=keep -o out');
    const { tensors } = await open(join(folder, 'out'));
    expect(tensors.slice(0, 3).map(({ dtype }) => dtype)).toEqual(['int4', 'int8:axis=0', 'F32']);
  });

  test('fits a size, reuses the analysis, exports the plan, and warns of a quantized source', async () => {
    const layer = (name) => [`blk.0.${name}.weight`, 0, [16, 256], f32(uniform(4096, name.length))];
    const folder = folderWith({
      'm.gguf': gguf([layer('attn_q'), layer('ffn_down')], [entry.string('general.architecture', 'llama')]),
    });
    await run(folder, 'quantize m.gguf --max-size 8kB --save-analysis a.json -o large.gguf');
    const { stdout } = await run(
      folder,
      'quantize m.gguf --max-size 7kB --analysis a.json --pin *attn*=q8_0 --tensor-types t.txt -o small.gguf',
    );
    const files = contents(folder);
    expect(files['large.gguf'].length).toBeLessThanOrEqual(8000);
    expect(files['small.gguf'].length).toBeLessThanOrEqual(7000);
    expect(String(files['t.txt'])).toContain('^blk\\.0\\.attn_q\\.weight$=q8_0\n');
    expect(stdout).toMatch(/^llama-quantize --tensor-type-file t\.txt m\.gguf .* Q8_0\n$/);
    expect((await run(folder, 'quantize large.gguf -s q4_0 -o again.gguf')).stderr).toMatch(
      /Warning.*already quantized/,
    );
  });

  test.each(['./m.safetensors.index.json', 'm-2.safetensors', 'soft', 'hard'])(
    'never writes over %s',
    async (output) => {
      const folder = folderWith({
        'm.safetensors.index.json': JSON.stringify({ weight_map: { a: 'm-1.safetensors', b: 'm-2.safetensors' } }),
        'm-1.safetensors': safetensors([weight('a', [2, 2])]),
        'm-2.safetensors': safetensors([weight('b', [2, 2])]),
      });
      symlinkSync('m-1.safetensors', join(folder, 'soft'));
      linkSync(join(folder, 'm-2.safetensors'), join(folder, 'hard'));
      const before = contents(folder);
      const result = await run(folder, `quantize m.safetensors.index.json -s int8 -o ${output}`);
      expect(result).toMatchObject({ status: 1, stderr: expect.stringMatching(/it is the input/) });
      expect(contents(folder)).toEqual(before);
    },
  );

  test('a failure half way leaves an earlier output as it was', async () => {
    const bad = weight('bad', [2, 2], (values) => values.fill(Number.NaN));
    const folder = withModel(safetensors([weight('good', [2, 2]), bad]), { out: 'earlier' });
    const before = contents(folder);
    expect(await run(folder, 'quantize m.safetensors -s int8 -o out')).toMatchObject({ status: 1 });
    expect(contents(folder)).toEqual(before);
  });

  test.each([
    ['SIGINT', 130],
    ['SIGTERM', 143],
  ])('%s leaves no partial file', async (signal, status) => {
    const folder = withModel(safetensors([weight('slow', [32768, 256])]));
    const watcher = watch(folder);
    onTestFinished(() => watcher.close());
    const { child, result } = start(folder, 'quantize m.safetensors -s q2_k:fit=mse --workers 1 -o out');
    await once(watcher, 'change');
    child.kill(signal);
    expect(await result).toMatchObject({ status, stderr: 'quantscope: Interrupted\n' });
    expect(readdirSync(folder)).toEqual(['m.safetensors']);
  });
});

test('the progress bar is drawn on a terminal only, and wiped', async () => {
  const drawn = async (isTTY) => {
    const written = [];
    const screen = { isTTY, columns: 80, write: (piece) => written.push(piece) };
    await withProgress('Work', screen, async (draw) => draw?.({ fraction: 0.5, tensorsDone: 1, tensorCount: 4 }));
    return written;
  };
  expect(await drawn(true)).toEqual([expect.stringContaining('[############------------] 50%, 1/4'), '\r\x1b[K']);
  expect(await drawn(false)).toEqual([]);
});

test('the server gives its folder, and nothing else, to this machine', async () => {
  const folder = folderWith({ 'outside.txt': 'outside' });
  const site = join(folder, 'site');
  mkdirSync(site);
  await expectFailure(serve(site, { port: 0 }), 'NOT_FOUND', /no page/);
  for (const name of ['index.html', 'a b.js', '.hidden']) writeFileSync(join(site, name), name);
  symlinkSync('../outside.txt', join(site, 'link.txt'));
  const { url, close } = await serve(site, { port: 0 });
  onTestFinished(close);
  const { hostname, port } = new URL(url);
  async function get(path, options) {
    const [response] = await once(request({ hostname, port, path, ...options }).end(), 'response');
    return [response.statusCode, response.headers['content-type'], await text(response)];
  }

  expect(hostname).toBe('127.0.0.1');
  expect(await get('/?x=1')).toEqual([200, 'text/html; charset=utf-8', 'index.html']);
  expect(await get('/a%20b.js')).toEqual([200, 'text/javascript; charset=utf-8', 'a b.js']);
  for (const path of ['/../outside.txt', '/%2e%2e%2foutside.txt', '/link.txt', '/.hidden', '/%', '/%00', '/gone']) {
    expect((await get(path))[0], path).toBe(404);
  }
  expect((await get('/', { method: 'POST' }))[0]).toBe(405);
  expect((await get('/', { headers: { host: 'other.example' } }))[0]).toBe(403);
  await expectFailure(serve(site, { port: Number(port) }), 'IO', /in use/);
});
