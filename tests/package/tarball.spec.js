import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, expectCheckedInNode, project, root, sh, test, withApp } from './support.js';

const tool = (name) => join(root, 'node_modules/.bin', name);

test('is clean under publint and arethetypeswrong', async () => {
  const tarball = process.env.PACKAGE_TARBALL;
  expect(await sh(root, tool('publint'), ['run', tarball, '--strict', '--level', 'warning'])).toContain('All good');
  expect(await sh(root, tool('attw'), [tarball, '--profile', 'esm-only'])).toContain('quantscope/element');
});

test('holds the page and the element, and depends on nothing', async () => {
  const modules = join(project(), 'node_modules');
  expect(readdirSync(modules).filter((name) => !name.startsWith('.'))).toEqual(['quantscope']);
  expect(readdirSync(join(modules, 'quantscope/dist/site'))).toEqual(
    expect.arrayContaining(['index.html', 'embed.html', 'quant-scope.js']),
  );
  const notices = {
    lib: ['fflate', 'valibot', 'The ggml authors'],
    'lib/element': ['chart.js', 'lit-html'],
    site: ['chart.js', 'comlink', 'The ggml authors'],
  };
  for (const [folder, libraries] of Object.entries(notices)) {
    const text = readFileSync(join(modules, 'quantscope/dist', folder, 'LICENSES.txt'), 'utf8');
    for (const library of libraries) expect(text).toContain(library);
  }
});

test('has types that need no other package', async () => {
  const folder = withApp(project());
  for (const module of ['nodenext', 'preserve']) {
    const flags = ['--strict', '--noEmit', '--target', 'es2022', '--module', module, '--noUncheckedSideEffectImports'];
    expect(await sh(folder, tool('tsc'), [...flags, 'typed.ts', 'typed-inputs.ts'])).toBe('');
  }
});

test('works in this Node, where importing the element does nothing', async () => {
  const folder = withApp(project());
  await expectCheckedInNode(process.execPath, folder);
  await sh(folder, process.execPath, ['node_modules/quantscope/dist/site/quant-scope.js']);
});

test('installs the command', async () => {
  const folder = withApp(project());
  const printed = await sh(folder, join(folder, 'node_modules/.bin/quantscope'), [
    'compare',
    'public/model.safetensors',
  ]);
  expect(printed).toMatch(/int8|q8_0/);
});
