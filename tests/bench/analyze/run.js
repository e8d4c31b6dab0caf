// npm run bench -- analyze [--quick]: the speed and memory of whole-model work. It needs 7 GB in the temporary folder.
import { execFileSync, spawnSync } from 'node:child_process';
import { availableParallelism, cpus } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { load } from 'quantscope';
import { removeFolder, tempFolder } from '../../support/folders.js';
import { weights, writeModel, writeSampledModel } from './models.js';

const ONCE = fileURLToPath(new URL('once.js', import.meta.url));
const MATRIX = [4096, 4096];
const SAMPLED_SCHEMES = 'int8:axis=0 fp8_e4m3 q8_0 q6_k q4_k q4_0 nf4';
const canPin = spawnSync('taskset', ['-c', '0,1', 'true']).status === 0;

/** The fastest of some runs with a worker for each core. On Linux, the whole process is held to those cores. */
function measure(model, cores, options, runs = 3) {
  const node = [process.execPath, ONCE, JSON.stringify({ path: model.path, workers: cores, ...options })];
  const [command, ...args] = canPin ? ['taskset', '-c', `0-${cores - 1}`, ...node] : node;
  const results = Array.from({ length: runs }, () => JSON.parse(execFileSync(command, args)));
  const seconds = Math.min(...results.map((result) => result.seconds));
  return { seconds, megabytes: Math.max(...results.map((result) => result.megabytes)), rate: model.values / seconds };
}

/** Values a second through the core alone, with no file and no worker. */
async function inMemoryRate() {
  const qs = await load();
  const x = { data: weights, shape: [weights.length / 4096, 4096] };
  const times = Array.from({ length: 20 }, () => {
    const started = performance.now();
    qs.stats(x);
    qs.compare(x, 'int8');
    return (performance.now() - started) / 1000;
  });
  return weights.length / Math.min(...times);
}

function print(work, cores, { seconds, rate, megabytes }, remark = '') {
  const cells = [work, cores, seconds?.toFixed(2), rate && Math.round(rate / 1e6), megabytes?.toFixed(0), remark];
  console.log(`| ${cells.map((cell) => cell ?? '').join(' | ')} |`);
}
const times = (a, b) => `${(a / b).toFixed(2)}×`;

const folder = tempFolder();
process.on('exit', () => removeFolder(folder));
process.on('SIGINT', () => process.exit(130));
const path = join(folder, 'model.safetensors');

console.log(`${cpus()[0].model}, ${availableParallelism()} cores, Node ${process.versions.node}\n`);
console.log('| Work | Cores | Seconds | M values/s | Peak MB | |\n|---|--:|--:|--:|--:|---|');
const core = await inMemoryRate();
print('`stats` and `compare`, `int8`, in memory', 1, { rate: core });
const f32 = measure(writeModel(path, 'F32', Array(16).fill(MATRIX)), 1, { schemes: 'int8' });
print('`analyze`, `int8`, 1 GiB of F32', 1, f32, `${times(f32.rate, core)} the speed in memory`);

const small = writeModel(path, 'BF16', Array(16).fill(MATRIX));
const [one, two] = [1, 2].map((cores) => measure(small, cores, { schemes: 'int8' }));
print('`analyze`, `int8`, 512 MiB of BF16', 1, one, `${times(one.rate, core)} the speed in memory`);
print('The same', 2, two, `${times(two.rate, one.rate)} the speed of one core`);
for (const schemes of ['int8:axis=0', 'int4:block=32']) {
  print(`\`analyze\`, \`${schemes}\`, 512 MiB of BF16`, 1, measure(small, 1, { schemes }));
}

if (!process.argv.includes('--quick')) {
  const [slow, fast] = [1, 2].map((cores) => measure(small, cores, { schemes: 'q4_k', output: 'safetensors' }, 1));
  print('`write`, `q4_k`, 512 MiB of BF16', 1, slow);
  print('The same', 2, fast, `${times(fast.rate, slow.rate)} the speed of one core`);

  const large = writeModel(path, 'BF16', [...Array(128).fill(MATRIX), [131072, 4096]]);
  const [bigOne, bigTwo] = [1, 2].map((cores) => measure(large, cores, { schemes: 'int8' }, 1));
  const tenfold = '`analyze`, `int8`, 5 GiB of BF16 with a 1 GiB tensor';
  print(tenfold, 1, bigOne, `${times(bigOne.seconds, one.seconds)} the time for 10× the size`);
  print('The same', 2, bigTwo, `${times(bigTwo.rate, bigOne.rate)} the speed of one core`);
  print(
    '`write`, `int8:axis=0`, the same file',
    2,
    measure(large, 2, { schemes: 'int8:axis=0', output: 'safetensors' }, 1),
  );

  const sampled = writeSampledModel(path);
  const { seconds, megabytes } = measure(sampled, 2, { schemes: SAMPLED_SCHEMES, sample: true }, 1);
  const file = `${(sampled.bytes / 1e9).toFixed(1)} GB, ${sampled.cold ? 'not ' : ''}in the disk cache`;
  print("`analyze` with `sample`, 7 schemes, Llama 2 7B's shapes", 2, { seconds, megabytes }, file);
}
