// One `evaluate` in a process of its own, so that the time includes starting it and the peak memory is its own.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { open } from 'quantscope/models';
import { evaluate } from 'quantscope/run';

const SCRIPT = fileURLToPath(import.meta.url);

/** `files` are the original and its candidates. */
export function evaluateOnce(files, options) {
  const started = performance.now();
  const megabytes = Number(execFileSync(process.execPath, [SCRIPT, JSON.stringify({ files, options })]));
  return { megabytes, seconds: (performance.now() - started) / 1000 };
}

if (process.argv[1] === SCRIPT) {
  const { files, options } = JSON.parse(process.argv[2]);
  const [original, ...candidates] = await Promise.all(files.map((path) => open(path)));
  const { windows } = await evaluate(original, candidates, options);
  if (windows !== options.windows) throw new Error(`${windows} windows were run, not ${options.windows}`);
  console.log(String((process.resourceUsage().maxRSS * 1024) / 1e6));
}
