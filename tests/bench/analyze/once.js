// One measurement, in a process of its own so that the peak memory is its own. Prints JSON.
import { analyze, open, write } from 'quantscope/models';

const { path, schemes, output, ...options } = JSON.parse(process.argv[2]);
const started = performance.now();
const model = await open(path);
if (output) await write(model, schemes, { format: output, ...options }).pipeTo(new WritableStream());
else {
  const { tensors } = await analyze(model, schemes, options);
  if (tensors.some(({ stats }) => stats.zeros > stats.count / 100)) throw new Error('A hole in the file was read');
}
const seconds = (performance.now() - started) / 1000;
console.log(JSON.stringify({ seconds, megabytes: (process.resourceUsage().maxRSS * 1024) / 1e6 }));
