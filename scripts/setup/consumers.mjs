// The runtimes, bundlers and site generators that the package is tested in. They are too heavy to be dependencies.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cached } from './cache.mjs';
import { run } from './process.mjs';
import { condaPrefix, firstRoute, pythonPrefix } from './routes.mjs';

const DOCUSAURUS = '3.10.2';
const REACT = '19.3.1';
const MKDOCS_MATERIAL = '9.8.3';
const NODE = '26.10.0';

/**
 * A cached node_modules folder that holds these packages.
 * @param {Record<string, string>} dependencies exact versions
 */
async function npmModules(dependencies) {
  const name = [...new Set(Object.entries(dependencies).flatMap(([key, version]) => [key.match(/\w+/)?.[0], version]))];
  const prefix = await cached(name.join('-'), async (folder) => {
    mkdirSync(folder);
    writeFileSync(join(folder, 'package.json'), JSON.stringify({ private: true, dependencies }));
    await run('npm', ['install', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'], { cwd: folder });
  });
  return join(prefix, 'node_modules');
}

export const bundlers = () => npmModules({ webpack: '5.114.2', esbuild: '0.28.2' });

export const vitepress = () => npmModules({ vitepress: '1.6.4' });

export const docusaurus = () =>
  npmModules({
    '@docusaurus/core': DOCUSAURUS,
    '@docusaurus/plugin-content-docs': DOCUSAURUS,
    '@docusaurus/theme-classic': DOCUSAURUS,
    react: REACT,
    'react-dom': REACT,
  });

/** @returns {Promise<string>} the path of the program */
export async function mkdocs() {
  const packages = ['--quiet', '--no-compile', 'mkdocs==1.6.1', `mkdocs-material==${MKDOCS_MATERIAL}`];
  return join(await pythonPrefix(`mkdocs-material-${MKDOCS_MATERIAL}`, packages), 'bin', 'mkdocs');
}

/** @param {string} version @returns {Promise<string>} the path of the program */
async function node(version) {
  if (process.versions.node.startsWith(`${version}.`) || process.versions.node === version) return process.execPath;
  return firstRoute(
    `Node ${version}`,
    { 'conda-forge': async () => join(await condaPrefix(`node-${version}`, [`nodejs=${version}`]), 'bin', 'node') },
    'Install micromamba (https://mamba.readthedocs.io), and run this again.',
  );
}

export const oldestNode = () => node('20');
export const currentNode = () => node(NODE);
