// Every command and flag, in its long and short forms.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { open } from 'quantscope/models';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { CSV_HEADER, expectAnalysis, fromRoot, SOURCE, saved } from './support.js';

const { bin, version } = JSON.parse(readFileSync(fromRoot('package.json'), 'utf8'));
const MAIN = fromRoot(bin.quantscope);
const cwd = mkdtempSync(join(tmpdir(), 'quantscope-released-'));
afterAll(() => rmSync(cwd, { recursive: true }));
copyFileSync(SOURCE, join(cwd, 'm.gguf'));
copyFileSync(fromRoot('tests/data/analysis-v1.json'), join(cwd, 'v1.json'));
const read = (name) => readFileSync(join(cwd, name), 'utf8');
const dtypes = async (source) => (await open(source)).tensors.map(({ dtype }) => dtype);

function run(line, status = 0) {
  const result = spawnSync(process.execPath, [MAIN, ...line.split(' ')], { cwd });
  expect(result.status, `${line}: ${result.stderr}`).toBe(status);
  return { bytes: result.stdout, out: String(result.stdout), err: String(result.stderr) };
}

/** An importance matrix in llama.cpp's .dat form, for the first tensor. */
function importance() {
  const name = 'token_embd.weight';
  const numbers = (array) => Buffer.from(array.buffer);
  const parts = [Int32Array.of(1, name.length), name, Int32Array.of(1, 256), new Float32Array(256).fill(2)];
  return Buffer.concat(parts.map((part) => (part === name ? Buffer.from(name) : numbers(part))));
}
writeFileSync(join(cwd, 'i.dat'), importance());

test('help, version, formats and exit codes', () => {
  for (const line of ['--help', '-h', 'help']) expect(run(line).out).toContain('compare');
  for (const line of ['serve --help', 'serve -h', 'help serve']) expect(run(line).out).toContain('--port');
  for (const line of ['--version', '-v']) expect(run(line).out).toBe(`${version}\n`);
  // A row such as "int2 to int16" lists every width in between.
  const widths = (_, name, from, to) => Array.from({ length: to - from + 1 }, (_, i) => name + (+from + i)).join('\n');
  const table = run('formats').out.replace(/^([a-z]+)(\d+) to \1(\d+)/gm, widths);
  const listed = table.match(/^\S+/gm);
  expect(listed).toEqual(expect.arrayContaining(saved('formats.json').map(({ name }) => name)));
  run('compare gone.gguf', 1);
  run('compare m.gguf --no-such-flag', 2);
});

test('compare', () => {
  const flags = '--schemes int8 -s nf4 --scheme q4_0 --sample-rows 2 --seed 7 --imatrix i.dat --workers 0 --quiet';
  const analysis = JSON.parse(run(`compare m.gguf ${flags} --json`).out);
  expectAnalysis(analysis);
  expect(analysis).toMatchObject({ schemes: ['int8', 'nf4', 'q4_0'], sample: { rows: 2, seed: 7 }, weighted: true });

  run('compare m.gguf --sample -q --output a.json');
  const schemes = 'int8:axis=0 fp8_e4m3 q8_0 q6_k q4_k q4_0 nf4'.split(' ');
  expect(JSON.parse(read('a.json'))).toMatchObject({ schemes, sample: expect.any(Object) });
  const csv = run('compare --analysis v1.json --csv').out;
  expect(csv).toMatch(CSV_HEADER);
  run('compare --analysis v1.json -o a.csv');
  expect(read('a.csv')).toBe(csv);

  const many = {
    ...analysis,
    tensors: Array.from({ length: 40 }, (_, i) => ({ ...analysis.tensors[0], name: `t${i}` })),
  };
  writeFileSync(join(cwd, 'many.json'), JSON.stringify(many));
  expect(run('compare --analysis many.json --all').out.match(/^t\d+ /gm)).toHaveLength(40);
});

test('quantize in one scheme', async () => {
  const pins = '--pin *attn_v*=q8_0 --pin output.weight=keep';
  expect(run(`quantize m.gguf --scheme q4_k ${pins} --output one.gguf --workers 1 --quiet`).err).toBe('');
  expect(await dtypes(join(cwd, 'one.gguf'))).toEqual(['Q4_K', 'F32', 'Q4_K', 'Q8_0', 'Q5_0', 'F32']);
  const { bytes, err } = run('quantize m.gguf -s int8 --format safetensors -o - -q');
  expect([(await dtypes(bytes))[0], err]).toEqual(['int8', '']);
});

test('quantize to a size', async () => {
  const flags = '--schemes q8_0 --sample --sample-rows 2 --seed 7 --imatrix i.dat --save-analysis s.json';
  run(`quantize m.gguf --max-size 8KiB ${flags} --format gguf -o fit.gguf`);
  expect(JSON.parse(read('s.json'))).toMatchObject({ schemes: ['q8_0'], sample: { rows: 2, seed: 7 }, weighted: true });
  expect((await dtypes(join(cwd, 'fit.gguf')))[0]).toBe('Q8_0');
  const { out } = run('quantize m.gguf --max-size 0.008MB --analysis s.json --imatrix i.dat --tensor-types t.txt');
  expect(out).toBe('llama-quantize --imatrix i.dat --tensor-type-file t.txt m.gguf quantized.gguf Q8_0\n');
  expect(read('t.txt')).toContain('^token_embd\\.weight$=q8_0\n');
  run('quantize m.gguf --max-size 100 --analysis s.json -o small.gguf', 1);
});

test.each(['--port', '-p'])('serve %s', async (flag) => {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  const child = spawn(process.execPath, [MAIN, 'serve', flag, String(port)]);
  onTestFinished(() => child.kill());
  const url = `http://127.0.0.1:${port}/`;
  expect(String(await Promise.race([once(child.stdout, 'data'), once(child.stderr, 'data')]))).toContain(url);
  for (const file of ['', 'embed.html', 'quant-scope.js']) {
    expect((await fetch(url + file, { method: 'HEAD' })).status, file).toBe(200);
  }
});
