// The runtimes, bundlers and site generators that the package is tested in. They are too heavy to be dependencies.
import { join } from 'node:path';
import { condaPrefix, firstRoute, npmModules, pythonPrefix } from './routes.mjs';

const DOCUSAURUS = '3.10.2';
const REACT = '19.3.1';
const MKDOCS_MATERIAL = '9.8.3';
const NODE = '26.10.0';

export const bundlers = () => npmModules({ webpack: '5.114.2', esbuild: '0.28.2' });

export const transformersJs = () => npmModules({ '@huggingface/transformers': '4.3.2' });

/** The first that has all the operators that quantscope writes. */
export const oldestOnnxRuntime = () => npmModules({ 'onnxruntime-web': '1.23.2' });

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
  return firstRoute(`Node ${version}`, {
    'conda-forge': async () => join(await condaPrefix(`node-${version}`, [`nodejs=${version}`]), 'bin', 'node'),
  });
}

export const oldestNode = () => node('20');
export const currentNode = () => node(NODE);
