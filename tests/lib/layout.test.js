// Holds the order of docs/architecture.md: code imports only from below it, and no files import in a circle.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { describe, expect, test } from 'vitest';
import { fromRoot } from '../support/folders.js';

const within = (folder, rows) => rows.map((row) => row.split(' ').map((name) => `${folder}/${name}`));

/** From the top down. Parts in one row must not import each other, and a file belongs to the longest that fits. */
const ORDERS = {
  web: [
    ...within('web', ['app/ cli/', 'element/', 'views/', 'run/']),
    ...within('web/models', [
      ...[
        'index.ts quantscope-worker.ts',
        'outline.ts plan/ diff/',
        'convert/',
        'analysis/',
        'writers/',
        'importance/',
        'workers/',
      ],
      ...['readers/', 'architectures/', 'tensors/', 'sources/', 'types/ limits.ts shell.ts worker-address.ts'],
    ]),
    ...within('web/core', ['index.ts', 'instance.ts', 'calibration/ chart-data/ matmul/ pool/ storage/', '', 'wasm/']),
  ],
  cpp: [
    ['cpp/bindings/'],
    ...within('cpp/quantscope', [
      ...[
        'network/ cures/',
        'rounding/',
        'analysis/',
        'matmul/',
        'schemes/',
        'ranges/',
        'stream/',
        'kernels/',
        'shape.',
        'error.',
        'numeric/',
      ],
    ]),
  ],
};

const IMPORT = /(?:\bfrom |\bimport\(|^import )'(\.[^'?]*\.js)'/gm;
const INCLUDE = /^#include "([^"]+)"/gm;

/** Each source file with those that it imports, be it for types only or lazily. */
function importsUnder(root) {
  const files = readdirSync(fromRoot(root), { recursive: true })
    .map((name) => `${root}/${name.replaceAll('\\', '/')}`)
    .filter((path) => /(?<!\.d)\.ts$|\.[ch]pp$/.test(path));
  const importsOf = (file) =>
    [...readFileSync(fromRoot(file), 'utf8').matchAll(root === 'cpp' ? INCLUDE : IMPORT)].map(([, name]) => {
      const path = name.startsWith('quantscope/') ? `cpp/${name}` : posix.join(file, '..', name);
      const source = path.replace(/\.js$/, '.ts');
      return existsSync(fromRoot(source)) ? source : path;
    });
  return files.flatMap((from) => importsOf(from).map((to) => ({ from, to })));
}

function placeOf(order, file) {
  const places = order.flatMap((row, rank) => row.map((part) => ({ part, rank })));
  const [place] = places.filter(({ part }) => file.startsWith(part)).sort((a, b) => b.part.length - a.part.length);
  if (!place) throw new Error(`${file} has no place in the order`);
  return place;
}

function findCycle(edges) {
  const cleared = new Set();
  function visit(file, trail) {
    if (trail.includes(file)) return [...trail.slice(trail.indexOf(file)), file];
    if (cleared.has(file)) return undefined;
    cleared.add(file);
    const next = edges.filter(({ from }) => from === file);
    return next.map(({ to }) => visit(to, [...trail, file])).find(Boolean);
  }
  return edges.map(({ from }) => visit(from, [])).find(Boolean);
}

describe.each(Object.entries(ORDERS))('%s', (root, order) => {
  const edges = importsUnder(root);

  test('imports point down', () => {
    expect(edges.length).toBeGreaterThan(200);
    const upward = edges.filter(({ from, to }) => {
      const [above, below] = [placeOf(order, from), placeOf(order, to)];
      return above.part !== below.part && above.rank >= below.rank;
    });
    expect(upward.map(({ from, to }) => `${from} → ${to}`)).toEqual([]);
  });

  test('has no cycle', () => expect(findCycle(edges)).toBeUndefined());
});

test('a cycle would be found', () => {
  const edges = ['ab', 'bc', 'cb'].map(([from, to]) => ({ from, to }));
  expect(findCycle(edges)).toEqual(['b', 'c', 'b']);
});

test('the page and the command line use only the public API', () => {
  const past = importsUnder('web').filter(
    ({ from, to }) => /^web\/(app|cli)\//.test(from) && /^web\/(core|models|run)\/(?!index\.ts)/.test(to),
  );
  expect(past.map(({ from, to }) => `${from} → ${to}`)).toEqual([]);
});

test("the element's build replaces no module", async () => {
  const { default: config } = await import('../../vite.element.config.ts');
  const plugins = config.plugins ?? [];
  expect(plugins.filter(({ load, transform }) => load || transform)).toEqual([]);
  expect(config.resolve?.alias).toBeUndefined();
  for (const { from, to } of importsUnder('web')) {
    const id = `./${posix.relative(posix.dirname(from), to).replace(/\.ts$/, '.js')}`;
    const resolved = plugins.map(({ resolveId }) => resolveId?.(id, fromRoot(from))).find(Boolean);
    if (resolved)
      expect(resolved).toEqual({ id: `../${to.slice('web/'.length).replace(/\.ts$/, '.js')}`, external: true });
  }
});
