import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { threadId } from 'node:worker_threads';
import { expect, onTestFinished, test } from 'vitest';
import { Pool } from '../../../dist/lib/core/pool/pool.js';
import { weight } from '../../support/models.js';
import { safetensors } from '../../support/safetensors.js';
import { folderWith, pathOf } from '../../support/vitest/files.js';
import { expectFailure } from '../../support/vitest/matchers.js';

const moduleUrl = (path) => JSON.stringify(new URL(`../../../dist/lib/${path}.js`, import.meta.url));

/** Counts its calls in the worker's state, and says how many counters have been deleted on its thread. */
async function* count(_, { state }) {
  globalThis.deleted ??= 0;
  if (!state.has('counter')) state.set('counter', { calls: 0, delete: () => globalThis.deleted++ });
  yield [++state.get('counter').calls, globalThis.deleted];
}

const WORKER = `
  import { threadId } from 'node:worker_threads';
  import { loadToolsEngine } from ${moduleUrl('core/engine/tools-engine')};
  import { QuantscopeError } from ${moduleUrl('core/errors')};
  import { serveTasks } from ${moduleUrl('core/pool/serve-tasks')};
  serveTasks({
    count: ${count},
    async *where() { yield threadId; },
    async *refuse() { throw new QuantscopeError('OVERFLOW', 'too large'); },
    async *exit() { process.exit(3); },
    async *throwLater() { await new Promise(() => setTimeout(() => { throw new Error('boom'); })); },
    async *spin() { yield 1; for (;;); },
  }, loadToolsEngine);`;

function poolOf(source, options) {
  const url = pathToFileURL(join(folderWith({ 'worker.mjs': source }), 'worker.mjs'));
  const tasks = {
    count,
    async *where() {
      yield threadId;
    },
  };
  const pool = new Pool({ tasks, load: async () => {}, script: { urlForNode: () => url }, workers: 2, ...options });
  onTestFinished(pool.close);
  return pool;
}

async function lastStep(pool, task) {
  let last;
  for await (const step of pool.run(task, () => ({}))) last = step;
  return last;
}
const threadsOf = async (pool) => new Set(await Promise.all(Array.from({ length: 6 }, () => lastStep(pool, 'where'))));

test('tasks share as many workers as were asked for', async () => {
  const threads = await threadsOf(poolOf(WORKER));
  expect(threads.size).toBe(2);
  expect(threads).not.toContain(threadId);
});

test.each(['throw new Error("no")', 'import "./missing.mjs"', ''])(
  'tasks run on the calling thread if the script is: %s',
  async (source) => expect([...(await threadsOf(poolOf(source)))]).toEqual([threadId]),
);

test.each([0, 1])('with %i workers, tasks share state for as long as their lease', async (workers) => {
  const pool = poolOf(WORKER, { workers });
  const lease = await pool.lease();
  const waiting = lastStep(pool, 'count');
  expect([await lastStep(lease, 'count'), await lastStep(lease, 'count')]).toEqual([
    [1, 0],
    [2, 0],
  ]);
  lease.release();
  expect(await waiting).toEqual([1, 1]);
  await expectFailure(lastStep(lease, 'count'), 'INTERNAL', /released/);
});

test("a task's error keeps its code, and a crash is an error too", async () => {
  const pool = poolOf(WORKER);
  await expectFailure(lastStep(pool, 'refuse'), 'OVERFLOW', /^too large$/);
  await expectFailure(lastStep(pool, 'exit'), 'INTERNAL', /worker crashed: it exited with code 3/);
  await expectFailure(lastStep(pool, 'throwLater'), 'INTERNAL', /worker crashed: boom/);
});

test('a signal stops a worker that never pauses, and the tasks that wait for it', async () => {
  const controller = new AbortController();
  const pool = poolOf(WORKER, { workers: 1, signal: controller.signal });
  const steps = pool.run('spin', () => ({}));
  await steps.next();
  const stopped = [steps.next(), lastStep(pool, 'where')].map((step) => expectFailure(step, 'ABORTED', /abort/));
  controller.abort();
  await Promise.all(stopped);
});

test('Node stays alive for work in progress, and not for a stream that was abandoned', () => {
  const path = pathOf(safetensors(Array.from({ length: 20 }, (_, i) => weight(`layer${i}`, [8, 32]))));
  const script = `
    import { analyze, open, write } from ${moduleUrl('models/index')};
    let workers = 0;
    process.on('worker', (worker) => worker.once('message', () => workers++));
    const model = await open(${JSON.stringify(path)});
    const { totals } = await analyze(model, 'int8', { workers: 1 });
    const reader = write(model, 'int8', { format: 'safetensors', workers: 1 }).getReader();
    await reader.read();
    await reader.read();
    console.log(totals[0].quantized, workers);`;
  const output = execFileSync(process.execPath, ['--input-type=module', '-e', script], { timeout: 60_000 });
  expect(String(output)).toBe('20 2\n');
});
