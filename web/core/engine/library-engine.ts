// The binaries behind `load()`.

import { QuantscopeError } from '../errors.js';
import type { KernelPath } from '../types.js';
import type { MainModule } from '../wasm/simd.js';
import { type Engine, hasRelaxedSimd, sharedEngine } from './engine.js';

export type LibraryWasm = MainModule;
export type LibraryEngine = Engine<LibraryWasm>;

const simd = () => import('../wasm/simd.js');
const LOADERS = {
  scalar: sharedEngine(simd),
  simd: sharedEngine(simd),
  relaxed: sharedEngine(() => import('../wasm/relaxed.js')),
};

export function choosePath(wanted: KernelPath | 'auto'): KernelPath {
  if (wanted === 'auto') return hasRelaxedSimd() ? 'relaxed' : 'simd';
  if (wanted === 'relaxed' && !hasRelaxedSimd()) {
    throw new QuantscopeError(
      'WASM_UNAVAILABLE',
      "This runtime lacks relaxed SIMD. Load with kernels: 'auto' or 'simd'",
    );
  }
  return wanted;
}

export async function loadLibraryEngine(path: KernelPath): Promise<LibraryEngine> {
  const engine = await LOADERS[path]();
  if (path === 'scalar') engine.call((wasm) => wasm.useScalarKernels());
  return engine;
}
