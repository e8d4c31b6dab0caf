import { join } from 'node:path';
import { currentNode, oldestNode, vitepress } from '../../../scripts/setup/consumers.mjs';
import { expectCheckedInNode, expectCheckedInPage, project, sh, test, withApp } from '../support.js';

test('Node 20', async () => expectCheckedInNode(await oldestNode(), withApp(project())));

test('a current Node', async () => expectCheckedInNode(await currentNode(), withApp(project())));

test("VitePress's Vite 5, which bundles workers in another way", async ({ page, serve }) => {
  const folder = withApp(project());
  await sh(folder, join(await vitepress(), '.bin/vite'), ['build', '--base', '/app/']);
  await expectCheckedInPage(page, `${(await serve({ '/app/': join(folder, 'dist') })).origin}/app/`);
});
