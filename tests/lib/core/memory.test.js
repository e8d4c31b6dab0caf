// The engine's memory: growth, the upper half of the address space, leaks, and running out.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { load } from 'quantscope';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { noise } from '../../support/random.js';
import { failure } from '../../support/vitest/matchers.js';

const MIB = 2 ** 20;
const GIB = 2 ** 30;
const SCHEMES = ['int8', 'uint4:block=32', 'adaptive:tol=0.01', 'nf4', 'fp8_e4m3', 'q4_k'];

let qs;
let memory;

beforeAll(async () => {
  // The package keeps its memory to itself, so it is caught on the way in.
  const instantiate = vi.spyOn(WebAssembly, 'instantiate');
  qs = await load();
  // Node may instantiate modules of its own, before or after. It compiles them first, and so gets a bare instance.
  const made = await Promise.all(instantiate.mock.results.map(({ value }) => value));
  const { instance } = made.findLast((each) => each.instance);
  memory = Object.values(instance.exports).find((value) => value instanceof WebAssembly.Memory);
  instantiate.mockRestore();
});

const matrix = (rows, columns, seed) => ({ data: noise(rows * columns, seed), shape: [rows, columns] });

/** One of every kind of result. */
function results(x) {
  const quantized = SCHEMES.map((scheme) => qs.quantize(x, scheme));
  const [int8] = quantized;
  const codes = { data: Int8Array.from(qs.codes(int8)), shape: x.shape };
  const weights = qs.prepare(int8);
  const matches = qs.search(x.data.subarray(0, x.shape[1]), weights, { k: 3 });
  weights.dispose();
  return {
    quantized,
    decoded: quantized.map((q) => qs.dequantize(q)),
    codes: qs.codes(int8),
    stats: qs.stats(x),
    reports: qs.compare(x, SCHEMES),
    saved: qs.serialize(int8),
    product: qs.matmul(x, int8),
    exact: qs.matmulInt8(codes, codes),
    matches,
  };
}

/** The end of the last page that has ever been written. Whatever leaks pushes later allocations beyond it. */
function highWater() {
  const words = new Int32Array(memory.buffer);
  return 4 * words.findLastIndex((word) => word !== 0);
}

// First, while the heap is small and has no large holes in which a leak could hide.
test('10,000 calls of each kind leak nothing, whether they succeed or fail', () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  const x = matrix(1, 32);
  const q = qs.quantize(x, 'int8');
  const codes = { data: new Int8Array(32), shape: [1, 32] };
  const weights = qs.prepare(q);
  const refused = (call) => () => {
    try {
      call();
    } catch {
      return;
    }
    throw new Error('This call should have failed');
  };
  const calls = {
    quantize: () => qs.dequantize(qs.quantize(x, 'uint4:block=16')),
    gguf: () => qs.codes(qs.quantize(x, 'q4_0')),
    compare: () => qs.compare(x, 'nf4 int99'),
    stats: () => qs.stats(x),
    serialize: () => qs.deserialize(qs.serialize(q)),
    prepare: () => qs.prepare(q).dispose(),
    matmul: () => qs.matmul(x, q),
    matmulInt8: () => qs.matmulInt8(codes, codes),
    search: () => qs.search(x.data, weights, { k: 1 }),
    'a bad scheme': refused(() => qs.quantize(x, 'int8:a-key-that-is-too-long-for-a-short-string=1')),
    'a bad value': refused(() => qs.quantize([1, Number.NaN], 'int8')),
    'a filter that throws': refused(() => qs.search(x.data, weights, { k: 1, filter: () => JSON.parse('{') })),
  };
  const growth = (call) => {
    for (let i = 0; i < 200; i++) call();
    collect();
    const before = { wasm: highWater(), js: process.memoryUsage().heapUsed };
    for (let i = 0; i < 10_000; i++) call();
    collect();
    return { wasm: highWater() - before.wasm, js: process.memoryUsage().heapUsed - before.js };
  };
  // The smallest allocation, 16 bytes, would come to 160 kB. JavaScript's heap also holds newly compiled code.
  for (const [name, call] of Object.entries(calls)) {
    const { wasm, js } = growth(call);
    expect(wasm, name).toBeLessThan(16_000);
    expect(js, name).toBeLessThan(500_000);
  }

  // The measure does see a leak.
  const kept = [];
  expect(growth(() => kept.push(qs.prepare(q))).wasm).toBeGreaterThan(160_000);
  for (const each of [weights, ...kept]) each.dispose();
});

const block = (size, code = 0) => ({ data: new Int8Array(size).fill(code), shape: [size / 1024, 1024] });

test('results and weights survive the growth of memory', () => {
  const x = matrix(8, 256);
  const early = results(x);
  const copy = structuredClone(early);
  const weights = qs.prepare(early.quantized[0]);
  const before = memory.buffer;
  qs.prepare(block(64 * MIB)).dispose();
  expect(before.byteLength).toBe(0);
  expect(early).toEqual(copy);
  expect(qs.matmul(x, weights)).toEqual(copy.product);
  expect(results(x)).toEqual(copy);
  weights.dispose();
});

const OUT_OF_MEMORY = failure('OUT_OF_MEMORY', /memory/i);

test('a result that is too large is an error, and the next call works', () => {
  const x = matrix(8, 256);
  const expected = results(x);
  const tall = { data: new Int8Array(2 ** 20), shape: [2 ** 20, 1] };
  expect(() => qs.matmulInt8(tall, tall)).toThrow(OUT_OF_MEMORY);
  expect(results(x)).toEqual(expected);
});

test('once all 4 GiB are taken, a request is an error; and everything works in what is freed past 2 GiB', () => {
  const x = matrix(8, 256);
  const expected = results(x);
  const tall = qs.prepare({ data: new Int8Array(2 ** 21), shape: [2 ** 21, 1] });
  const held = [tall];
  onTestFinished(() => {
    for (const weights of held) weights.dispose();
  });
  const fillWith = (size) => {
    const codes = block(size);
    expect(() => {
      for (;;) held.push(qs.prepare(codes));
    }).toThrow(OUT_OF_MEMORY);
  };
  fillWith(64 * MIB);
  const highest = held.at(-1);
  // Smaller and smaller ones leave no hole anywhere.
  for (const size of [4 * MIB, 256 * 1024, 16 * 1024, 1024]) {
    fillWith(size);
    // The 8 MiB of matches' scores would end beyond 4 GiB if they began in the hole at the top.
    expect(() => qs.search([1], tall, { k: Infinity })).toThrow(OUT_OF_MEMORY);
  }
  expect(memory.buffer.byteLength).toBeGreaterThan(3.9 * GIB);

  highest.dispose();
  expect(results(x)).toEqual(expected);
  expect(qs.search([1], tall, { k: 1 }).indices).toEqual(Int32Array.of(0));
  const marked = qs.prepare(block(MIB, 91));
  held.push(marked);
  expect(Buffer.from(memory.buffer, 3.5 * GIB).includes(Buffer.alloc(1024, 91))).toBe(true);
  expect(qs.matmulInt8(block(1024, 2), marked).data).toEqual(new Int32Array(1024).fill(1024 * 2 * 91));
});
