// The processor time that a new budget takes to plan, on models with many tensors.
// Usage: npm run build && node tests/bench/quality/speed.js
import { analyze, open, plan, planSchemes } from 'quantscope/models';
import { ggufFile } from '../../support/models.js';

const ROLES = 'attn_q attn_k attn_v attn_output ffn_gate ffn_up ffn_down'.split(' ');
const BUDGETS = 15;

console.log('| Tensors | Format | Median, ms | Slowest, ms |\n|--:|---|--:|--:|');
for (const count of [300, 3000]) {
  const shapes = Array.from({ length: count - 1 }, (_, i) => [
    `blk.${Math.floor(i / ROLES.length)}.${ROLES[i % ROLES.length]}.weight`,
    [2 + (i % 5), 256],
  ]);
  const model = await open(ggufFile({ 'token_embd.weight': [count, 256], ...Object.fromEntries(shapes) }));
  for (const format of ['gguf', 'safetensors']) {
    const analysis = await analyze(model, planSchemes(format), { sample: { rows: 2 }, workers: 0 });
    const { range } = await plan(model, analysis, { format, maxBytes: Number.POSITIVE_INFINITY });
    const times = [];
    for (let step = 1; step <= BUDGETS; step++) {
      const maxBytes = range.min + ((range.max - range.min) * step) / (4 * BUDGETS);
      const start = process.cpuUsage();
      await plan(model, analysis, { format, maxBytes });
      times.push(process.cpuUsage(start).user / 1000);
    }
    times.sort((a, b) => a - b);
    console.log(`| ${count} | ${format} | ${times[BUDGETS >> 1].toFixed(0)} | ${times.at(-1).toFixed(0)} |`);
  }
}
