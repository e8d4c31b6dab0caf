// The command line where its output cannot be written, and where a pipe keeps it waiting.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, existsSync, openSync, readFileSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { analyze, open } from 'quantscope/models';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { f32 } from '../../support/bytes.js';
import { fromRoot } from '../../support/folders.js';
import { entry, gguf } from '../../support/gguf.js';
import { writtenSafetensors } from '../../support/model-io.js';
import { mixedModel, weight } from '../../support/models.js';
import { uniform } from '../../support/random.js';
import { safetensors } from '../../support/safetensors.js';
import { folderWith } from '../../support/vitest/files.js';

/** Its output is more than a pipe holds. */
const LARGE = safetensors([weight('w', [2048, 256])]);

/** Leaves room for three more bytes in the file `out`. Shells differ in the size of the block that `ulimit` counts. */
const NEARLY_FULL = `ulimit -f 1; "$1" -e 'fs.truncateSync("out", fs.writeSync(fs.openSync("out", "w"), Buffer.alloc(4096)) - 3)'`;

function makeFolder() {
  const folder = folderWith({
    'm.safetensors': mixedModel(),
    'large.safetensors': LARGE,
    'm.gguf': gguf(
      [['blk.0.attn_q.weight', 0, [16, 256], f32(uniform(4096, 1))]],
      [entry.string('general.architecture', 'llama')],
    ),
  });
  execFileSync('mkfifo', [join(folder, 'pipe')]);
  return folder;
}

/** Runs a shell script in which "$@" is quantscope. */
function shell(cwd, script) {
  const child = spawn('sh', ['-c', script, 'sh', process.execPath, fromRoot('dist/lib/cli/main.js')], { cwd });
  onTestFinished(() => child.kill('SIGKILL'));
  const ended = Promise.all([once(child, 'close'), text(child.stderr), text(child.stdout)]);
  return { child, result: ended.then(([[status], stderr, stdout]) => ({ status, stderr, stdout })) };
}

const patiently = (check) => vi.waitFor(check, { timeout: 60_000 });

function openEnd(folder, mode) {
  const end = openSync(join(folder, 'pipe'), mode | constants.O_NONBLOCK);
  onTestFinished(() => closeSync(end));
  return end;
}

async function expectInterrupted({ child, result }) {
  child.kill('SIGINT');
  expect(await result).toMatchObject({ status: 130, stderr: expect.stringMatching(/Interrupted\n$/) });
}

describe.skipIf(process.platform === 'win32')('standard output', () => {
  test.each([
    '--help',
    '--version',
    'compare --help',
    'formats',
    'compare m.safetensors -s int8',
    'compare m.safetensors -s int8 --json',
    'compare m.safetensors -s int8 --csv',
    'compare m.safetensors -s int8 -o /dev/null',
    'quantize m.safetensors -s int8 -o -',
    'quantize m.gguf --max-size 8kB --schemes q8_0 --tensor-types /dev/null',
  ])('a short write fails "%s"', async (line) => {
    const { result } = shell(makeFolder(), `${NEARLY_FULL}; exec "$@" ${line} >> out`);
    expect(await result).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/Cannot write to standard output: file too large\n$/),
    });
  });

  test.skipIf(!existsSync('/dev/full')).each(['> /dev/full', '-o /dev/full'])('%s fails', async (target) => {
    const { result } = shell(makeFolder(), `exec "$@" compare m.safetensors -s int8 --json ${target}`);
    expect(await result).toMatchObject({ status: 1, stderr: expect.stringMatching(/no space left/) });
  });

  test('a reader that leaves ends the command without a word', async () => {
    const script = '("$@" quantize large.safetensors -s int8 -o -; echo $? >&2) | head -c 1 > /dev/null';
    expect((await shell(makeFolder(), script).result).stderr).toBe('141\n');
  });
});

describe.skipIf(process.platform === 'win32')('pipes', () => {
  test.each(['-o pipe & cat pipe > out; wait $!', '-o - | cat > out', '-o - > out'])('%s is whole', async (rest) => {
    const folder = makeFolder();
    const { result } = shell(folder, `"$@" quantize large.safetensors -q -s int8 ${rest}`);
    expect(await result).toMatchObject({ status: 0, stderr: '' });
    expect(readFileSync(join(folder, 'out')).equals(await writtenSafetensors(await open(LARGE), 'int8'))).toBe(true);
  });

  test('an analysis passes through one', async () => {
    const script = '"$@" compare m.safetensors -s int8 --json > pipe & "$@" compare --analysis pipe --json';
    const { stdout } = await shell(makeFolder(), script).result;
    expect(JSON.parse(stdout)).toEqual(await analyze(await open(mixedModel()), 'int8'));
  });

  test('Ctrl+C stops the wait for a reader', async () => {
    const folder = makeFolder();
    const line = 'quantize m.gguf --max-size 8kB --schemes q8_0 -o out.gguf --tensor-types pipe';
    const run = shell(folder, `exec "$@" ${line}`);
    await patiently(() => expect(existsSync(join(folder, 'out.gguf'))).toBe(true));
    await expectInterrupted(run);
  });

  test.each(['-o pipe', '-o - > pipe'])('Ctrl+C stops %s when the reader stalls', async (rest) => {
    const folder = makeFolder();
    const end = openEnd(folder, constants.O_RDONLY);
    const run = shell(folder, `exec "$@" quantize large.safetensors -s int8 ${rest}`);
    // This is past the header, so the tensor is being written.
    let taken = 0;
    await patiently(() => {
      taken += readSync(end, Buffer.alloc(4096));
      expect(taken).toBeGreaterThan(8192);
    });
    await expectInterrupted(run);
  });

  test('Ctrl+C stops the wait for an analysis', async () => {
    const folder = makeFolder();
    const run = shell(folder, 'exec "$@" compare --analysis pipe');
    await patiently(() => openEnd(folder, constants.O_WRONLY));
    await expectInterrupted(run);
  });

  test.each(['pipe', 'm.safetensors --imatrix pipe'])('"compare %s" is refused at once', async (rest) => {
    const { result } = shell(makeFolder(), `exec "$@" compare ${rest}`);
    expect(await result).toMatchObject({ status: 1, stderr: expect.stringMatching(/not a regular file/) });
  });
});
