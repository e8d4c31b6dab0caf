// What the benchmarks and checks compare against: llama.cpp, Python packages and real models.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { cacheFolder } from './cache.mjs';
import { announce, run } from './process.mjs';
import { condaPrefix, firstRoute, pythonPrefix } from './routes.mjs';

// Its programs and their flags change from build to build.
const LLAMA_CPP = '9222';

/** A prefix with conda-forge's llama.cpp for the CPU: its programs are in bin/, and libggml-base is in lib/. */
export const llamaCpp = () =>
  firstRoute('llama.cpp', {
    'conda-forge': () => condaPrefix(`llama-cpp-${LLAMA_CPP}`, [`llama.cpp=${LLAMA_CPP}=cpu*`]),
  });

/**
 * The path of a Python interpreter that has these packages. Each set of packages has its own environment.
 * @param {string[]} packages
 */
export async function python(packages) {
  const key = createHash('sha256').update(packages.toSorted().join(' ')).digest('hex').slice(0, 12);
  return join(await pythonPrefix(`python-${key}`, packages), 'bin', 'python');
}

const DOWNLOAD = `
import sys
from huggingface_hub import hf_hub_download
name, folder, *files = sys.argv[1:]
for file in files:
    hf_hub_download(name, file, local_dir=folder)
`;

/**
 * A cached folder that holds these files of a model on huggingface.co. The hub's own client fetches them, so its
 * settings for mirrors, proxies and tokens apply, and a file appears only once it is whole.
 * @param {string} name such as 'openai-community/gpt2'
 * @param {string[]} files
 */
export async function downloadModel(name, files = ['model.safetensors']) {
  const folder = join(cacheFolder(), 'models', name);
  const missing = files.filter((file) => !existsSync(join(folder, file)));
  if (missing.length > 0) {
    const interpreter = await python(['huggingface_hub']);
    announce(`Downloading ${missing.join(', ')} of ${name} into ${folder}`);
    await run(interpreter, ['-c', DOWNLOAD, name, folder, ...missing]);
  }
  return folder;
}
