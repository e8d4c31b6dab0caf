// npm run bench -- convert [ROUNDS]: from SmolLM2's folder to a GGUF of Q4_K_M's size, beside llama.cpp's two steps.
// QUANTSCOPE_THREADS sets the number of threads for both.
import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { join } from 'node:path';
import { main } from '../../../scripts/setup/process.mjs';
import { downloadModel, llamaCpp } from '../../../scripts/setup/references.mjs';
import { fromRoot, withScratch } from '../../support/folders.js';
import { converter } from './converter.js';

const MODEL = 'HuggingFaceTB/SmolLM2-135M-Instruct';
const FILES = [
  ...['model.safetensors', 'config.json', 'generation_config.json'],
  ...['tokenizer.json', 'tokenizer_config.json', 'special_tokens_map.json'],
];
const THREADS = process.env.QUANTSCOPE_THREADS ?? String(availableParallelism());

function measure(python, command) {
  const env = { ...process.env, OMP_NUM_THREADS: THREADS, MKL_NUM_THREADS: THREADS, HF_HUB_OFFLINE: '1' };
  return JSON.parse(execFileSync(python, [fromRoot('tests/bench/convert/measure.py'), ...command], { env }));
}

/** The times of the fastest run, and the most memory of any. */
const best = (runs) => ({
  ...runs.toSorted((a, b) => a.seconds - b.seconds)[0],
  megabytes: Math.max(...runs.map(({ megabytes }) => megabytes)),
});

function printRow(label, { seconds, cpu, megabytes }, ...files) {
  const written = files.reduce((sum, path) => sum + statSync(path).size, 0) / 1e6;
  console.log(
    `| ${label} | ${seconds.toFixed(1)} | ${cpu.toFixed(1)} | ${megabytes.toFixed(0)} | ${written.toFixed(2)} |`,
  );
}

await main(() =>
  withScratch(async (scratch) => {
    const rounds = Number(process.argv[2] ?? 3);
    if (!(Number.isInteger(rounds) && rounds > 0)) throw new Error('ROUNDS must be a whole number from 1.');
    const folder = await downloadModel(MODEL, FILES);
    const { python, script } = await converter();
    const [f16, theirs, ours] = ['f16', 'theirs', 'ours'].map((name) => join(scratch, `${name}.gguf`));
    const quantscope = [process.execPath, fromRoot('dist/lib/cli/main.js')];
    const commands = [
      [python, script, folder, '--outtype', 'f16', '--outfile', f16],
      [join(await llamaCpp(), 'bin', 'llama-quantize'), f16, theirs, 'Q4_K_M', THREADS],
      [...quantscope, 'quantize', folder, '-s', 'Q4_K_M', '-o', ours, '--workers', THREADS],
    ];
    // The first round fills the disk cache and compiles Python's modules, and is not counted.
    const [, ...runs] = Array.from({ length: 1 + rounds }, () => commands.map((command) => measure(python, command)));
    const [converting, quantizing, atOnce] = commands.map((_, step) => best(runs.map((round) => round[step])));
    const both = {
      seconds: converting.seconds + quantizing.seconds,
      cpu: converting.cpu + quantizing.cpu,
      megabytes: Math.max(converting.megabytes, quantizing.megabytes),
    };

    console.log(`${cpus()[0].model}, ${THREADS} threads, Node ${process.versions.node}, the fastest of ${rounds}\n`);
    console.log('| Step | Seconds | CPU seconds | Peak memory, MB | Written, MB |\n|---|--:|--:|--:|--:|');
    printRow('`convert_hf_to_gguf.py`', converting, f16);
    printRow('`llama-quantize`', quantizing, theirs);
    printRow('Both', both, f16, theirs);
    printRow('`quantscope quantize -s Q4_K_M`', atOnce, ours);
    console.log(`\nquantscope takes ${(atOnce.seconds / both.seconds).toFixed(2)}× the time of both.`);
  }),
);
