// One job in a process of its own, so that the time includes starting it and the peak memory is its own.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { analyze, open, plan, planSchemes, write } from 'quantscope/models';
import { calibrate, evaluate } from 'quantscope/run';

const SCRIPT = fileURLToPath(import.meta.url);

const JOBS = {
  async evaluate([original, ...candidates], options) {
    const { windows } = await evaluate(original, candidates, options);
    if (windows !== options.windows) throw new Error(`${windows} windows were run, not ${options.windows}`);
  },
  /** What `quantize -s Q4_K_M --calibrate` does up to its evaluation, for a model without a tokenizer. */
  async quantize([model], { workers, ...text }) {
    const calibration = await calibrate(model, { ...text, workers });
    const analysis = await analyze(model, planSchemes('gguf'), { calibration, workers, sample: { rows: 32 } });
    const chosen = await plan(model, analysis, { format: 'gguf', maxBytes: 'Q4_K_M' });
    await write(model, chosen, { calibration, workers }).pipeTo(new WritableStream());
  },
};

/** `files` are the original and any candidates. */
export function runOnce(job, files, options) {
  const started = performance.now();
  const megabytes = Number(execFileSync(process.execPath, [SCRIPT, JSON.stringify({ job, files, options })]));
  return { megabytes, seconds: (performance.now() - started) / 1000 };
}

if (process.argv[1] === SCRIPT) {
  const { job, files, options } = JSON.parse(process.argv[2]);
  await JOBS[job](await Promise.all(files.map((path) => open(path))), options);
  console.log(String((process.resourceUsage().maxRSS * 1024) / 1e6));
}
