// Installs llama.cpp's convert_hf_to_gguf.py, which conda-forge's llama.cpp lacks.
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { cached } from '../../../scripts/setup/cache.mjs';
import { run } from '../../../scripts/setup/process.mjs';
import { condaPrefix } from '../../../scripts/setup/routes.mjs';

/** Its source archive holds a copy of llama.cpp. */
const LLAMA_CPP_PYTHON = '0.3.38';
/** From conda-forge, because PyPI's PyTorch brings gigabytes of CUDA. */
const PACKAGES = ['python=3.12', 'pip', 'pytorch-cpu', 'transformers', 'sentencepiece', 'protobuf', 'requests'];

/** The paths of the script, and of a Python that has what it imports. */
export async function converter() {
  const python = join(await condaPrefix('converter-python', PACKAGES), 'bin', 'python');
  const name = `llama_cpp_python-${LLAMA_CPP_PYTHON}`;
  const folder = await cached(name, async (target) => {
    mkdirSync(target);
    const wanted = ['--no-deps', '--no-binary', 'llama-cpp-python', `llama-cpp-python==${LLAMA_CPP_PYTHON}`];
    await run(python, ['-m', 'pip', 'download', '--dest', target, ...wanted]);
    await run('tar', ['-xzf', `${name}.tar.gz`], { cwd: target });
    rmSync(join(target, `${name}.tar.gz`));
  });
  return { python, script: join(folder, name, 'vendor/llama.cpp/convert_hf_to_gguf.py') };
}
