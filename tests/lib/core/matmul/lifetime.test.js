import { execFileSync } from 'node:child_process';
import { load } from 'quantscope';
import { describe, expect, test } from 'vitest';
import { failure } from '../../../support/vitest/matchers.js';
import { codes } from './operands.js';

const qs = await load();

describe('the life of weights', () => {
  const prepare = () => qs.prepare(qs.quantize([[1, 2]], 'int8'));

  test.each(['dispose', Symbol.dispose])('after %s every use throws', (method) => {
    const w = prepare();
    w[method]();
    w[method]();
    const uses = [
      () => qs.matmul([1, 2], w),
      () => qs.matmulInt8(codes(Int8Array, [[1, 2]]), w),
      () => qs.search([1, 2], w, { k: 1 }),
      () => w.append([1, 2]),
      () => w.shape,
      () => w.removed,
      () => w.read(),
      () => w.remove(0),
      () => w.replace(0, [1, 2]),
      () => w.toQuantized(),
    ];
    for (const use of uses) expect(use).toThrow(failure('DISPOSED', /disposed/));
  });

  test('another instance refuses them', async () => {
    const scalar = await load({ kernels: 'scalar' });
    expect(() => scalar.matmul([1, 2], prepare())).toThrow(failure('INVALID_ARGUMENT', /prepare them again/));
  });

  test('wasm memory grows neither with m, nor with weights that are dropped', () => {
    const script = `
      import { load } from 'quantscope';
      let memory;
      const { instantiate } = WebAssembly;
      WebAssembly.instantiate = async (...args) => {
        const result = await instantiate(...args);
        memory ??= Object.values(result.instance?.exports ?? {}).find((item) => item instanceof WebAssembly.Memory);
        return result;
      };
      const qs = await load();
      const b = { data: new Int8Array(1 << 20), shape: [1024, 1024] };
      qs.matmul({ data: new Float32Array(1 << 24), shape: [1 << 18, 64] }, qs.prepare({ data: new Int8Array(64), shape: [1, 64] }));
      for (let i = 0; i < 60; i++) {
        qs.prepare(b);
        qs.matmulInt8({ data: new Int8Array(1024), shape: [1, 1024] }, b);
        gc();
        await new Promise((resolve) => setTimeout(resolve));
      }
      console.log(memory.buffer.byteLength);`;
    const bytes = execFileSync(process.execPath, ['--expose-gc', '--input-type=module', '--eval', script]);
    expect(Number(bytes)).toBeLessThan(16 * 2 ** 20);
  });
});
