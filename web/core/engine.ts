// Loads the wasm, and guards every call into it.
import { QuantscopeError, toQuantscopeError } from './errors.js';
import type { KernelPath } from './types.js';
import type { MainModule } from './wasm/simd.js';

export type Wasm = MainModule;

export interface Engine {
  readonly kernels: KernelPath;
  /** Runs code that calls into wasm. Whatever it throws comes out as a QuantscopeError, and the engine stays usable. */
  call<T>(action: (wasm: Wasm) => T): T;
}

/** An object that lives in wasm memory until it is deleted. */
export interface Handle {
  delete(): void;
}

/** Gives a handle to `use`, then deletes it. */
export function withHandle<H extends Handle, T>(handle: H, use: (handle: H) => T): T {
  try {
    return use(handle);
  } finally {
    handle.delete();
  }
}

/** Whether the runtime accepts a module with one function, which applies these opcodes to two zero vectors. */
function supports(...opcodes: number[]): boolean {
  const zeros = [0x41, 0, 0xfd, 0x0f]; // i32.const 0, i8x16.splat
  const body = [0, ...zeros, ...zeros, ...opcodes, 0x1a, 0x0b]; // no locals, …, drop, end
  const header = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0, /* types */ 1, 4, 1, 0x60, 0, 0, /* functions */ 3, 2, 1, 0];
  return WebAssembly.validate(Uint8Array.of(...header, 10, body.length + 2, 1, body.length, ...body));
}
const hasSimd = () => supports(0xfd, 0x0e); // i8x16.swizzle
const hasRelaxedSimd = () => supports(0xfd, 0x92, 0x02); // i16x8.relaxed_dot_i8x16_i7x16_s

const unavailable = (message: string, cause?: unknown) => new QuantscopeError('WASM_UNAVAILABLE', message, { cause });

function choosePath(wanted: KernelPath | 'auto'): KernelPath {
  if (typeof WebAssembly !== 'object')
    throw unavailable('WebAssembly is turned off or missing here, and quantscope needs it');
  if (!hasSimd())
    throw unavailable('This runtime lacks WebAssembly SIMD. Use Chrome 95, Firefox 113, Safari 16.4, Node 20 or later');
  if (wanted === 'auto') return hasRelaxedSimd() ? 'relaxed' : 'simd';
  if (wanted === 'relaxed' && !hasRelaxedSimd())
    throw unavailable("This runtime lacks relaxed SIMD. Load with kernels: 'auto' or 'simd'");
  return wanted;
}

function inflate(base64: string): Promise<ArrayBuffer> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate'))).arrayBuffer();
}

async function instantiate(kernels: KernelPath): Promise<Wasm> {
  try {
    // The bytes are inside a lazily imported module, because bundlers and servers lose a separate .wasm file.
    const module = await (kernels === 'relaxed' ? import('./wasm/relaxed.js') : import('./wasm/simd.js'));
    return await module.default({ wasmBinary: await inflate(module.binary) });
  } catch (error) {
    const reason = error instanceof Error ? error.message : String(error);
    if (/content.security.policy|\bCSP\b|unsafe-eval|disallowed by embedder/i.test(reason)) {
      throw unavailable(
        "This page's content security policy blocks WebAssembly. Add 'wasm-unsafe-eval' to its script-src",
        error,
      );
    }
    throw unavailable(`quantscope's WebAssembly could not be loaded: ${reason}`, error);
  }
}

async function createEngine(kernels: KernelPath): Promise<Engine> {
  const wasm = await instantiate(kernels);
  if (kernels === 'scalar') wasm.useScalarKernels();
  return {
    kernels,
    call<T>(action: (wasm: Wasm) => T): T {
      let result: T | undefined;
      const stack = wasm.stackSave();
      try {
        const failure = wasm.attempt(() => {
          result = action(wasm);
        });
        if (failure) throw new QuantscopeError(failure.code, failure.message);
        return result as T;
      } catch (error) {
        // A JavaScript exception passes through C++ frames without giving their stack back.
        wasm.stackRestore(stack);
        throw toQuantscopeError(error);
      }
    },
  };
}

const engines = new Map<KernelPath, Promise<Engine>>();

/** One shared engine for each path. A load that failed is tried again by the next call. */
export async function loadEngine(wanted: KernelPath | 'auto' = 'auto'): Promise<Engine> {
  const path = choosePath(wanted);
  let engine = engines.get(path);
  if (!engine) {
    engine = createEngine(path);
    engines.set(path, engine);
    engine.catch(() => engines.delete(path));
  }
  return engine;
}
