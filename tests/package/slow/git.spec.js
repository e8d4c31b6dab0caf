import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { emptyFolder, expect, expectCheckedInNode, root, sh, test, withApp } from '../support.js';

/** A repository of the working tree's files, so that what is not yet committed is tested too. */
async function repository() {
  const folder = emptyFolder();
  const listed = await sh(root, 'git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  for (const name of listed.split('\0').filter((path) => path && existsSync(join(root, path)))) {
    cpSync(join(root, name), join(folder, name));
  }
  const git = (...args) =>
    sh(folder, 'git', ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid', ...args]);
  await git('init', '--quiet');
  await git('add', '--all');
  await git('commit', '--quiet', '--no-gpg-sign', '--message', 'The working tree');
  return folder;
}

test('installing from a git URL builds the package', async () => {
  const folder = withApp(emptyFolder());
  await sh(folder, 'npm', ['install', '--no-audit', '--prefer-offline', `git+${pathToFileURL(await repository())}`]);
  await expectCheckedInNode(process.execPath, folder);
  expect(existsSync(join(folder, 'node_modules/quantscope/dist/site/quant-scope.js'))).toBe(true);
});

test("installing a clone's own dependencies builds nothing", async () => {
  const clone = await repository();
  // Without the development dependencies, of which it has no need, `prepare` is all that npm does here.
  const printed = await sh(clone, 'npm', ['ci', '--omit=dev', '--no-audit', '--foreground-scripts']);
  expect(printed).toContain('prepare');
  expect(['build', 'dist'].filter((name) => existsSync(join(clone, name)))).toEqual([]);
});
