// Loads the wasm, and guards every call into it.
import { QuantscopeError, toQuantscopeError } from '../errors.js';
import type { MainModule as Library } from '../wasm/simd.js';
import type { MainModule as Tools } from '../wasm/tools.js';

/** The bindings that every binary has. */
export type Wasm = Pick<Tools, keyof Tools & keyof Library>;

export interface Engine<Bindings = Wasm> {
  /** Runs code that calls into wasm. Whatever it throws comes out as a QuantscopeError, and the engine stays usable. */
  call<T>(action: (wasm: Bindings) => T): T;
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
export const hasRelaxedSimd = (): boolean => typeof WebAssembly === 'object' && supports(0xfd, 0x92, 0x02); // i16x8.relaxed_dot_i8x16_i7x16_s

const unavailable = (message: string, cause?: unknown) => new QuantscopeError('WASM_UNAVAILABLE', message, { cause });

function checkRuntime(): void {
  if (typeof WebAssembly !== 'object')
    throw unavailable('WebAssembly is turned off or missing here, and quantscope needs it');
  if (!hasSimd())
    throw unavailable('This runtime lacks WebAssembly SIMD. Use Chrome 95, Firefox 113, Safari 16.4, Node 20 or later');
}

function inflate(base64: string): Promise<ArrayBuffer> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate'))).arrayBuffer();
}

/** A binary's module. Its bytes are inside it, because bundlers and servers lose a separate .wasm file. */
type Binary<Bindings> = () => Promise<{ default(options: unknown): Promise<Bindings>; binary: string }>;

async function instantiate<Bindings>(binary: Binary<Bindings>): Promise<Bindings> {
  checkRuntime();
  try {
    const module = await binary();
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

function guard<Bindings extends Wasm>(wasm: Bindings): Engine<Bindings> {
  return {
    call<T>(action: (wasm: Bindings) => T): T {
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

/** Gives what loads one shared engine of a binary. A load that failed is tried again by the next call. */
export function sharedEngine<Bindings extends Wasm>(binary: Binary<Bindings>): () => Promise<Engine<Bindings>> {
  let engine: Promise<Engine<Bindings>> | undefined;
  return () => {
    engine ??= instantiate(binary).then(guard, (error) => {
      engine = undefined;
      throw error;
    });
    return engine;
  };
}
