// npm run bench -- run [accuracy] [speed] [memory] [--full]: quantscope/run beside Transformers, llama.cpp and wllama.
// With --full, `memory` also runs 8 layers with full batches, which takes minutes.
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { main } from '../../../scripts/setup/process.mjs';
import { accuracy } from './accuracy.js';
import { memory } from './memory.js';
import { speed } from './speed.js';

/** Each yields rows of the table. */
const PARTS = { accuracy, speed, memory };

await main(async () => {
  const { positionals, values } = parseArgs({ allowPositionals: true, options: { full: { type: 'boolean' } } });
  const known = Object.keys(PARTS);
  const unknown = positionals.find((name) => !known.includes(name));
  if (unknown) throw new Error(`Unknown argument ${unknown}; choose from ${known.join(', ')}`);

  console.log(`${cpus()[0].model}, Node ${process.versions.node}\n`);
  console.log('| Check | quantscope | Reference | Comparison |\n|---|---|---|---|');
  for (const name of positionals.length > 0 ? positionals : known) {
    for await (const row of PARTS[name](values)) console.log(`| ${row.join(' | ')} |`);
  }
});
