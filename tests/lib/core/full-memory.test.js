// Every allocation can be the one that fails. The memory here is kept from growing, so that it is quick to fill.
import { load } from 'quantscope';
import { expect, test } from 'vitest';
import { loadLibraryEngine } from '../../../dist/lib/core/engine/library-engine.js';
import { noise } from '../../support/random.js';

const qs = await load();
const engine = await loadLibraryEngine(qs.kernels);
const x = { data: noise(64), shape: [2, 32] };
const codes = (rows, columns) => ({ data: new Int8Array(rows * columns).fill(3), shape: [rows, columns] });

test('at every amount of free memory, a call gives its result or OUT_OF_MEMORY', () => {
  const q = qs.quantize(x, 'uint8:axis=1,mode=minmax');
  const [weights, general] = [qs.prepare(q), qs.prepare(qs.quantize(x, 'nvfp4'))];
  const query = x.data.subarray(0, 32);
  const saved = qs.serialize(q);
  const refusal = (call) => () => {
    try {
      return call();
    } catch (error) {
      if (error.code !== 'INVALID_SCHEME') throw error;
      return error.message;
    }
  };
  const calls = {
    search: () => qs.search(query, weights, { k: 2, metric: 'cosine', filter: () => true }),
    'search without a kernel': () => qs.search(query, general, { k: 2 }),
    matmul: () => qs.matmul(x, q),
    linearInt8: () => qs.linearInt8(codes(2, 32), codes(2, 32), { scale: 0.1 }),
    quantize: () => qs.dequantize(qs.quantize(noise(256), 'uint4:block=16,mode=minmax,scale=f16')),
    gguf: () => qs.codes(qs.quantize(x, 'q4_0')),
    stats: () => qs.stats(x, { bins: 512 }),
    compare: () => qs.compare(x, 'int4:axis=0 int99'),
    serialize: () => qs.serialize(q),
    deserialize: () => qs.deserialize(saved),
    calibrator() {
      const calibrator = qs.calibrator('p99');
      calibrator.observe(x);
      return calibrator.range('int8');
    },
    append() {
      const growing = qs.prepare(q);
      try {
        return [growing.append(x), qs.matmul(query, growing)];
      } finally {
        growing.dispose();
      }
    },
    edit() {
      const edited = qs.prepare(q);
      try {
        edited.remove(0);
        edited.replace(1, query);
        return [edited.read(), edited.toQuantized()];
      } finally {
        edited.dispose();
      }
    },
    'a long string': refusal(() => qs.quantize(x, `int8:${'k'.repeat(5000)}=1`)),
  };
  const expected = Object.values(calls).map((call) => call());

  const { grow } = WebAssembly.Memory.prototype;
  const full = new RangeError('Maximum memory size exceeded');
  WebAssembly.Memory.prototype.grow = () => {
    throw full;
  };
  const held = [];
  const outcomes = new Set();
  const callAll = () => {
    for (const [index, [name, call]] of Object.entries(calls).entries()) {
      let result;
      try {
        result = call();
      } catch (error) {
        expect(error.code, `${name}: ${error.message}`).toBe('OUT_OF_MEMORY');
        outcomes.add(`${name} failed`);
        continue;
      }
      expect(result, name).toEqual(expected[index]);
      outcomes.add(`${name} worked`);
    }
  };
  const fillWith = (matrix, afterEach = () => {}) => {
    for (;;) {
      try {
        held.push(qs.prepare(matrix));
      } catch (error) {
        expect(error.code, error.message).toBe('OUT_OF_MEMORY');
        return;
      }
      afterEach();
    }
  };
  fillWith(codes(64, 1024), callAll);
  for (const spare of held.splice(-1)) spare.dispose();
  fillWith(codes(1, 32), callAll);
  fillWith(codes(0, 1), callAll);
  // Appending takes the gaps that are too small to prepare in.
  for (const each of held.slice(-200)) {
    try {
      for (;;) each.append(codes(1, each.shape[1]));
    } catch (error) {
      expect(error.code, error.message).toBe('OUT_OF_MEMORY');
    }
  }
  callAll();
  // A call that fails gives its working memory back. Jobs need none, so they take that too.
  try {
    for (;;) {
      const job = engine.call((wasm) => new wasm.StatsJob([1], 1));
      held.push({ dispose: () => job.delete() });
      callAll();
    }
  } catch (error) {
    expect(error.code, error.message).toBe('OUT_OF_MEMORY');
  }
  callAll();
  expect(outcomes).toEqual(new Set(Object.keys(calls).flatMap((name) => [`${name} failed`, `${name} worked`])));

  for (const each of held) each.dispose();
  WebAssembly.Memory.prototype.grow = grow;
  expect(Object.values(calls).map((call) => call())).toEqual(expected);
});
