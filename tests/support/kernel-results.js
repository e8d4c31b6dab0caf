// Products around every tile edge, in a module that both Node and a page can run.
import { load } from 'quantscope';
import { seeded } from './random.js';

const SCHEMES = [
  'int8:axis=0',
  'uint8:block=32',
  'int4:block=16',
  'int4:axis=0',
  'uint4:block=64,mode=minmax',
  'uint4:axis=1',
  'nf4',
  'nf4:block=16',
  'int5:block=48',
  'mxfp4',
  'fp16',
  'bf16',
  'fp8_e4m3',
  'fp32',
];
const BLOCK_SCHEMES = ['q8_0', 'q4_0', 'q4_k', 'q4_1', 'q5_1', 'q5_k', 'q6_k', 'q3_k', 'q2_k', 'iq4_xs'];

async function digest(array) {
  return new Uint8Array(await crypto.subtle.digest('SHA-256', array)).slice(0, 8).join('.');
}

/** A digest of each result's bytes, by the name of its case, and the path that computed them. */
export async function kernelResults(kernels) {
  const qs = await load({ kernels });
  const next = seeded(1);
  const matrix = (Type, shape, scale) => ({
    shape,
    data: Type.from({ length: shape[0] * shape[1] }, () => scale * (next() - 0.5)),
  });
  const results = {};
  for (const k of [1, 15, 16, 17, 31, 32, 33, 48, 511, 512, 513, 768]) {
    for (const m of [1, 2, 3, 4, 5, 7, ...(k % 48 === 0 ? [15, 29] : [])]) {
      const n = m > 7 ? 50 : 13 + m;
      const [x, w] = [matrix(Float32Array, [m, k], 9), matrix(Float32Array, [n, k], 0.1)];
      for (const scheme of k % 256 === 0 ? [...SCHEMES, ...BLOCK_SCHEMES] : SCHEMES) {
        // The first product measures the weights, and later ones may take another kernel.
        const weights = qs.prepare(qs.quantize(w, scheme));
        results[`${scheme} ${m}×${k}`] = await digest(qs.matmul(x, weights).data);
        if (m <= 2) results[`${scheme} ${m}×${k} again`] = await digest(qs.matmul(x, weights).data);
        weights.dispose();
      }
      const a = { ...matrix(Uint8Array, [m, k], 999), zeroPoint: 255 };
      const b = { ...matrix(Int8Array, [n, k], 999), zeroPoint: -128 };
      results[`matmulInt8 ${m}×${k}`] = await digest(qs.matmulInt8(a, b).data);
      results[`linearInt8 ${m}×${k}`] = await digest(qs.linearInt8(a, b, { scale: 0.004 / k, zeroPoint: 200 }).data);
    }
  }
  // The largest sums that a segment of nibbles can reach, which 16-bit lanes must hold.
  const extremes = [];
  for (const [byte, sign] of [
    [0x88, 1],
    [0x88, -1],
    [0x77, 1],
    [0x77, -1],
  ]) {
    const w = {
      scheme: 'int4:codes=wide',
      shape: [1, 64],
      data: new Uint8Array(32).fill(byte),
      scales: Float32Array.of(1),
    };
    extremes.push(...qs.matmul({ data: new Float32Array(5 * 64).fill(127 * sign), shape: [5, 64] }, w).data);
  }
  return { path: qs.kernels, results, extremes };
}
