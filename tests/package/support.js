// What the package's tests share: projects outside the checkout, and what the app in app/ must find in any of them.
import { spawn } from 'node:child_process';
import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test as base, expect } from '@playwright/test';
import { root } from '../../scripts/setup/process.mjs';
import { tempFolder } from '../support/folders.js';
import { cellOf, expectDrawn, faultsOf } from '../support/playwright/element.js';
import { host } from '../support/server.js';

export { expect, root };

export const EXAMPLE = join(root, 'web/app/example/minilm.safetensors');

/** A user's environment: without what `npm run` and Playwright add. */
const ENV = Object.fromEntries(
  Object.entries(process.env).filter(
    ([key]) => !/^(npm_(package|lifecycle)_|INIT_CWD|NODE_|FORCE_COLOR)/.test(key) || key === 'NODE_EXTRA_CA_CERTS',
  ),
);

/** What a program prints. If it fails, the error holds all its output. */
export function sh(cwd, command, args, env = {}) {
  return new Promise((resolve, reject) => {
    const child = spawn(command, args, { cwd, env: { ...ENV, ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
    const [out, all] = [[], []];
    child.stdout.on('data', (chunk) => out.push(chunk));
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => all.push(chunk));
    child.on('error', reject).on('close', (code) => {
      if (code === 0) resolve(String(Buffer.concat(out)));
      else reject(new Error(`${command} ${args.join(' ')} failed:\n${Buffer.concat(all)}`));
    });
  });
}

export const emptyFolder = () => tempFolder(process.env.PACKAGE_SCRATCH);

/** A new project that has the tarball installed. `tools` is a node_modules folder that it finds one level up. */
export function project(tools) {
  const folder = join(emptyFolder(), 'app');
  cpSync(join(process.env.PACKAGE_SCRATCH, 'installed'), folder, { recursive: true, verbatimSymlinks: true });
  if (tools) symlinkSync(tools, join(folder, '..', 'node_modules'));
  return folder;
}

/** Adds the files of app/, and the model that they read. */
export function withApp(folder) {
  cpSync(join(root, 'tests/package/app'), folder, { recursive: true });
  cpSync(EXAMPLE, join(folder, 'public/model.safetensors'));
  return folder;
}

export const test = base.extend({
  page: async ({ page }, use) => {
    const faults = faultsOf(page);
    await use(page);
    expect(faults).toEqual([]);
  },
  /** Serves folders, as `host` does, until the test ends. */
  serve: async ({ browserName: _ }, use) => {
    const servers = [];
    await use(async (folders) => servers[servers.push(await host(folders)) - 1]);
    for (const server of servers) await server.close();
  },
});

/** What app/check.js gives. The figures are worked out by hand from its inputs. */
export function expectChecked(found) {
  expect(found).toMatchObject({
    codes: [127, -64, 1, 0, 32, -127],
    scale: 0.5,
    product: [2, -317, 191, -95],
    // 384 × 384 codes and one scale.
    int8Bytes: 147_460,
    tensors: 4,
    text: [1, 2, 3, 4],
    refusal: 'INVALID_SCHEME',
  });
  expect(found.analysedRmse).toBeGreaterThan(0);
  expect(found.analysedRmse / found.comparedRmse).toBeCloseTo(1, 6);
}

export async function expectCheckedInNode(node, folder) {
  expectChecked(JSON.parse(await sh(folder, node, ['in-node.js'])));
}

/** Loads a page that runs app/main.js. */
export async function expectCheckedInPage(page, url) {
  await page.goto(url);
  const output = page.locator('output');
  await expect(output).not.toBeEmpty({ timeout: 90_000 });
  expectChecked(JSON.parse(await output.textContent()));
  await expectExample(page.locator('quant-scope'));
}

/** An element whose `src` is the example must show the first tensor's own figures. */
export async function expectExample(element) {
  await expectDrawn(element);
  await expect(element.locator('option').first()).toContainText('attention.output.dense.weight');
  await expect(cellOf(element, 'int8', 'rmse')).toHaveText('0.002360');
}
