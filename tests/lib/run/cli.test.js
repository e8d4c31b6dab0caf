// The commands `evaluate` and `calibrate`.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { open } from 'quantscope/models';
import { calibrate, evaluate } from 'quantscope/run';
import { describe, expect, test, vi } from 'vitest';
import { summarizeEvaluation } from '../../../dist/lib/cli/run/summary.js';
import { withProgress } from '../../../dist/lib/cli/terminal.js';
import { fromRoot, writeFiles } from '../../support/folders.js';
import { HF_MODELS, hfFiles } from '../../support/hf-models.js';
import { ggufFile } from '../../support/models.js';
import { folderWith } from '../../support/vitest/files.js';

const MAIN = fromRoot('dist/lib/cli/main.js');
const TEXT = 'Quick brown foxes jump over a lazy dog, and wake him up.';
const [SIZES, SHORT] = [{ context: 16, windows: 3 }, '--context 16 --windows 3'];

/** A new folder with the model m, and a way to run commands in it. `line` is split at spaces. */
function setUp() {
  const cwd = folderWith({ 't.txt': TEXT });
  const at = (name) => join(cwd, name);
  writeFiles(at('m'), hfFiles(HF_MODELS.llama));
  mkdirSync(at('tmp'));
  const place = { cwd, env: { ...process.env, TMPDIR: at('tmp') } };
  function run(line, status = 0, input = '') {
    const result = spawnSync(process.execPath, [MAIN, ...line.split(' ')], { ...place, input, encoding: 'utf8' });
    expect(result.status, `${line}: ${result.stderr}`).toBe(status);
    return result;
  }
  const start = (line) => spawn(process.execPath, [MAIN, ...line.split(' ')], { ...place, stdio: 'ignore' });
  return { at, run, start, json: (line, input) => JSON.parse(run(`${line} --json`, 0, input).stdout) };
}

test('a mix gives what the file from quantize does, and quantize says how to test that', async () => {
  const { run, json, at } = setUp();
  run(`calibrate m ${SHORT} --text t.txt -o i.gguf`);
  const calibration = await calibrate(await open(at('m')), { ...SIZES, text: TEXT });
  expect(readFileSync(at('i.gguf')).equals(calibration.serializeImportance('t.txt'))).toBe(true);
  expect(run("quantize m -s Q4_K_M --imatrix i.gguf -o it's.gguf").stderr).toContain(
    "Test the model with: quantscope evaluate m 'it'\\''s.gguf'\n",
  );
  const [file, mix] = json(`evaluate m it's.gguf -s q4_k_m --imatrix i.gguf ${SHORT}`).results;
  expect([file.label, file.kl > 0]).toEqual(["it's.gguf", true]);
  expect(mix).toEqual({ ...file, label: 'Q4_K_M' });
});

test('quantize suggests no command for a model that cannot be run', () => {
  const { run, at } = setUp();
  writeFiles(at('.'), { 'x.gguf': ggufFile({ 'blk.0.attn_q.weight': [32, 256] }) });
  expect(run('quantize x.gguf --max-size 1MB -o o.gguf').stderr).toContain('quality: test the model.\n');
});

test('the text may come from standard input or a named pipe', async () => {
  const { json, start, at } = setUp();
  const model = await open(at('m'));
  expect(json(`evaluate m -s q4_0 --text - ${SHORT}`, TEXT)).toEqual(
    await evaluate(model, 'q4_0', { ...SIZES, text: TEXT }),
  );
  execFileSync('mkfifo', [at('pipe')]);
  const [[status]] = await Promise.all([
    once(start('calibrate m --text pipe -o i.gguf'), 'exit'),
    writeFile(at('pipe'), TEXT),
  ]);
  const expected = (await calibrate(model, { text: TEXT })).serializeImportance('pipe');
  expect([status, readFileSync(at('i.gguf')).equals(expected)]).toEqual([0, true]);
});

test.each([
  ['evaluate m --text m/model.safetensors', 1, /binary/],
  ['evaluate m --text none.txt', 1, /Cannot read none\.txt: no such file/],
  ['evaluate m -s Q4_K_M --context 300', 2, /^quantscope: A context of 300/],
  ['evaluate m --imatrix t.txt', 2, /--imatrix needs -s/],
  ['calibrate m', 2, /Name the output/],
  ['calibrate m --text t.txt -o t.txt', 1, /it is the input/],
  ['calibrate m -o m/tokenizer.json', 1, /it is the input/],
])('%s is refused', (line, status, message) => expect(setUp().run(line, status).stderr).toMatch(message));

// With the second signal, the process ends without waiting for the work.
test.each([[['SIGINT']], [['SIGINT', 'SIGTERM']]])('%j leaves no temporary file', async (signals) => {
  const { start, at } = setUp();
  const child = start('evaluate m -s q8_0 -s q4_0 --windows 200 --workers 1');
  const exited = once(child, 'exit');
  await vi.waitFor(() => expect(readdirSync(at('tmp'))).toHaveLength(2), { timeout: 60_000, interval: 5 });
  // Stopped, it gets the signals together.
  for (const signal of ['SIGSTOP', ...signals, 'SIGCONT']) child.kill(signal);
  const [status, signal] = await exited;
  expect(signals.length === 1 ? status : signal).toEqual(signals.length === 1 ? 130 : expect.stringMatching(/^SIG/));
  expect(readdirSync(at('tmp'))).toEqual([]);
});

describe('the summary', () => {
  const result = (label, kl) => ({
    ...{ label, bytes: 2e6, kl, klError: 0.01, kl99: 1.5, sameTop: 0.9999, perplexity: 12.345 },
    layers: Array.from({ length: 15 }, (_, i) => ({ sqnrDb: i === 0 ? null : i === 5 ? 3 : 30 - i })),
    changes: [{ kl: 2, text: 'a\n\u009b2J', next: ' b', originalTop: ' b', top: ' c' }],
  });
  const whole = { kind: 'language', tokens: 2040, windows: 8, context: 512, perplexity: 11, notices: ['Mind.'] };

  test('has the figures, and says which candidates cannot be ranked', () => {
    const results = [result('c', 0.2), result('a', 0.1), result('b', 0.125)];
    const text = summarizeEvaluation({ ...whole, results }, 't.txt');
    expect(text).toMatch(/^a +2\.00 MB +0\.100 +± 0\.0100 +1\.50 +99\.9% +12\.35$/m);
    expect(text).toMatch(/^After layer +0 +2 +4 +6 +8 +10 +12 +14 +Lowest\nc +exact +28\.0 .* 16\.0 +3\.0 after 5$/m);
    expect(text).toContain('KL 2.00 after "a\\n\\u009b2J"\n    The text has " b"; it expects " c", the original " b"');
    expect(text.replaceAll('\n', ' ')).toMatch(
      /Too close to rank[^:]*: a and b\. .*Not measured: .*KV cache.* 512 tokens.*! Mind\./,
    );
  });

  test('of an embedding model has cosines, and no KL', () => {
    const results = [
      {
        label: 'a',
        bytes: 2e6,
        cosine: 0.9999999,
        worstCosine: 0.98,
        layers: [],
        changes: [{ cosine: 0.98, text: 'Hi.' }],
      },
    ];
    const text = summarizeEvaluation({ ...whole, kind: 'embedding', results }, 't.txt');
    expect(text).toMatch(/^a +2\.00 MB +0\.999999 +0\.980000$.*Cosine 0\.980000: "Hi\."/ms);
    expect(text).not.toContain('KL');
  });
});

test('the bar shows the time left', async () => {
  const screen = { isTTY: true, columns: 80, write: vi.fn() };
  await withProgress('Evaluating', screen, async (draw) => draw({ fraction: 0.5, stage: 'running', secondsLeft: 300 }));
  expect(screen.write.mock.calls[0][0]).toContain('50%, running, 5 min left');
});

test.each(['core/index.js', 'models/index.js', 'cli/main.js'])('%s loads nothing of quantscope/run', (entry) => {
  const reached = new Set([fromRoot(`dist/lib/${entry}`)]);
  for (const file of reached) {
    const code = readFileSync(file, 'utf8');
    for (const [, name] of code.matchAll(/(?:\bfrom|^import) ?["'](\.[^"']*\.js)["']/gm))
      reached.add(join(file, '..', name));
  }
  expect(reached.size).toBeGreaterThan(10);
  expect([...reached].filter((file) => /dist\/lib\/run\/|wasm\/run/.test(file))).toEqual([]);
});

describe('quantize --calibrate', () => {
  const CALIBRATE = `--calibrate ${SHORT}`;

  test('plans by sensitivity, writes, and measures the file', () => {
    const { run, json, at } = setUp();
    const result = json(`quantize m -s Q4_K_M ${CALIBRATE} --save-analysis a.json -o a.gguf`);
    expect(result.predictedKl).toBeGreaterThan(0);
    expect(result.evaluation.results[0].kl).toBe(json('evaluate m a.gguf').results[0].kl);

    const { stderr } = run(`quantize m -s Q4_K_M ${CALIBRATE} --analysis a.json --workers 2 -o b.gguf`);
    expect(stderr).toMatch(/by measured sensitivity\. Its KL is estimated at .*\nMeasured on [\d,]+ tokens .*: KL /s);
    expect(readFileSync(at('b.gguf')).equals(readFileSync(at('a.gguf')))).toBe(true);

    const finer = json(`quantize m --max-kl ${result.predictedKl / 3} --analysis a.json --format gguf --dry-run`);
    expect([finer.bytes > result.bytes, finer.predictedKl <= result.predictedKl / 3]).toEqual([true, true]);
    expect(run('quantize m -s Q4_K_M --analysis a.json -q -o c.gguf').stderr).toContain('worse than the plan predicts');
  });

  test('takes one scheme, as safetensors too, and is suggested where it applies', () => {
    const { run, json } = setUp();
    const { evaluation, notices } = json(`quantize m -s int4:block=32 ${CALIBRATE} -o a.safetensors`);
    expect(notices.join()).toContain("GGUF's tensor names");
    expect(json('evaluate m a.safetensors').results[0].kl).toBe(evaluation.results[0].kl);
    expect(run('quantize m -s q4_0 -o b.gguf').stderr).toContain('add --calibrate');
    expect(run('quantize m -s fp16 -o b.gguf').stderr).not.toContain('--calibrate');
  });

  test('says when it does nothing, when a limit is not checked, and when the text is not words', () => {
    const { run, json, at } = setUp();
    const idle = json(`quantize m -s fp16 ${CALIBRATE} -o a.gguf`);
    expect([idle.evaluation, idle.notices.join()]).toEqual([undefined, expect.stringContaining('does nothing')]);
    writeFiles(at('.'), { 'n.txt': Array.from({ length: 500 }, (_, i) => i).join(' ') });
    const { stderr } = run(`quantize m --max-kl 1 ${SHORT} --text n.txt --format gguf -q -o -`);
    expect(stderr).toMatch(/Only \d% of the calibration text is letters.*not measured against the limit/s);
    expect(run(`quantize m --max-kl 1 ${SHORT} -q -o b.gguf`).stderr).not.toMatch(/is letters|not measured/);
  });

  test.each([
    ['m -s q4_0 --text t.txt', 2, '--text needs --calibrate'],
    ['m -s q4_0 --calibrate --imatrix i.gguf', 2, 'leave out --imatrix'],
    ['m --max-kl 0', 2, '--max-kl must be a number above 0'],
    ['m --max-kl 0.1 --max-size 1MB', 2, 'cannot be used together'],
    ['m --max-size 100 --calibrate', 1, 'cannot fit'],
    ['e --max-kl 0.1', 2, 'has no KL divergence, so give it a --max-size'],
    ['x.gguf -s q4_0 --calibrate', 1, 'Cannot run'],
  ])('%s is refused, and leaves no file', (line, status, message) => {
    const { run, at } = setUp();
    writeFiles(at('.'), { 'x.gguf': ggufFile({ 'blk.0.attn_q.weight': [32, 256] }) });
    writeFiles(at('e'), hfFiles(HF_MODELS['bert-mean']));
    expect(run(`quantize ${line} -o o.gguf`, status).stderr).toContain(message);
    expect(readdirSync(at('.')).filter((name) => name.includes('o.gguf'))).toEqual([]);
  });

  test('Ctrl+C while it writes leaves no file', async () => {
    const { start, at } = setUp();
    const child = start('quantize m -s q4_0 --calibrate --windows 24 -o o.gguf');
    const outputs = () => readdirSync(at('.')).filter((name) => /\.(gguf|partial)$/.test(name));
    await vi.waitFor(() => expect(outputs().join()).toContain('.partial'), { timeout: 60_000, interval: 5 });
    child.kill('SIGINT');
    expect(await once(child, 'exit')).toEqual([130, null]);
    expect(outputs()).toEqual([]);
  });
});

test("calibrate keeps a module's settings, and refuses another format's name", () => {
  const { run, at } = setUp();
  writeFiles(at('e'), hfFiles(HF_MODELS['bert-mean']));
  symlinkSync(at('e/1_Pooling/config.json'), at('link.gguf'));
  expect(run(`calibrate e ${SHORT} -o link.gguf`, 1).stderr).toContain('1_Pooling');
  expect(run(`calibrate e ${SHORT} -o i.safetensors`, 2).stderr).toContain('end its name in .gguf');
});
