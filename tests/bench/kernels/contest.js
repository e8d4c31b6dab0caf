// Runs in the browser: sets up each contestant, checks its result, then times them all in turn.
import { load } from 'quantscope';
import { sizeOf } from '../../support/arrays.js';
import { seeded } from '../../support/random.js';
import { ceiling } from './ceiling.js';
import { fullyConnected } from './litert.js';
import { dynamicQuantizeLinear, matMul, matMulInteger, matMulNBits } from './onnx.js';
import { hasByteActivations } from './schemes.js';

const WARM_UP_MS = 150;
const TURN_MS = 15;
const CHECKED_RESULTS = 500;

const uniform = seeded(1);

function filled(Type, shape, next) {
  const data = new Type(sizeOf(shape));
  for (let i = 0; i < data.length; i++) data[i] = next();
  return { data, shape };
}
const bellCurve = (shape) => filled(Float32Array, shape, () => uniform() + uniform() + uniform() - 1.5);

/** Compares results all over the matrix with sums in f64. `tolerance` is a share of the products' root sum square. */
function productCheck(x, w, tolerance, expectedOf = (sum) => sum) {
  const [n, k] = w.shape;
  const size = x.shape[0] * n;
  return (results) => {
    if (results.length !== size) return `it has ${results.length} values, not ${size}`;
    for (let sample = 0; sample < CHECKED_RESULTS; sample++) {
      const at = sample === 0 ? size - 1 : Math.floor(uniform() * size);
      let [sum, squares] = [0, 0];
      for (let i = 0; i < k; i++) {
        const product = x.data[Math.floor(at / n) * k + i] * w.data[(at % n) * k + i];
        sum += product;
        squares += product * product;
      }
      const expected = expectedOf(sum);
      if (!(Math.abs(results[at] - expected) <= tolerance * Math.sqrt(squares)))
        return `[${at}] is ${results[at]}, not ${expected}`;
    }
  };
}

/** The milliseconds that a call takes, over at least `duration`. */
async function timeOf(run, duration) {
  const start = performance.now();
  let calls = 0;
  do {
    await run();
    calls++;
  } while (performance.now() - start < duration);
  return (performance.now() - start) / calls;
}

/** Each contestant's median rate, in units of work per nanosecond. */
async function race(contestants, work, rounds) {
  const entries = Object.entries(contestants).map(([name, entry]) => ({ name, work, ...entry, times: [] }));
  for (const { name, run, check } of entries) {
    const fault = check?.(await run());
    if (fault) throw new Error(`${name} gave a wrong result: ${fault}`);
    await timeOf(run, WARM_UP_MS);
  }
  for (let round = 0; round < rounds; round++) {
    for (const { run, times } of entries) {
      // An untimed call brings the weights back into cache, unless it is so long that this cannot matter.
      const first = await timeOf(run, 0);
      times.push(first > TURN_MS ? first : await timeOf(run, TURN_MS));
    }
  }
  for (const { dispose } of entries) await dispose?.();
  const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];
  return Object.fromEntries(entries.map((entry) => [entry.name, entry.work / median(entry.times) / 1e6]));
}

export async function raceProducts({ shape: [m, k, n], schemes, kernels, rounds }) {
  const qs = await load({ kernels });
  const [x, w] = [bellCurve([m, k]), bellCurve([n, k])];
  const a = filled(Uint8Array, [m, k], () => 256 * uniform());
  const [bytes, nibbles] = [qs.quantize(w, 'int8:axis=0'), qs.quantize(w, 'int4:block=32')];
  const b = { data: new Int8Array(bytes.data.buffer, bytes.data.byteOffset, n * k), shape: [n, k] };
  const floatCheck = (quantized, tolerance = 0.03) => productCheck(x, qs.dequantize(quantized), tolerance);
  const ours = (encoded, multiply, check) => {
    const weights = qs.prepare(encoded);
    return { run: () => multiply(weights).data, check, dispose: () => weights.dispose() };
  };
  const out = new Int32Array(m * n);
  const halved = (sum) => Math.floor(sum / 2 + 0.5);
  const layerCode = (sum) => Math.max(-128, Math.min(127, Math.sign(sum) * Math.round(Math.abs(halved(sum)) / 4096)));
  const contestants = {
    MatMulInteger: { ...(await matMulInteger(a, b)), check: productCheck(a, b, 0) },
    MatMulNBits: { ...(await matMulNBits(x, nibbles)), check: floatCheck(nibbles) },
    LiteRT: { ...(await fullyConnected(x, bytes)), check: floatCheck(bytes) },
    matmulInt8: ours(b, (weights) => qs.matmulInt8(a, weights), productCheck(a, b, 0)),
    matmulInt8Out: ours(b, (weights) => qs.matmulInt8(a, weights, { out }), productCheck(a, b, 0)),
    linearInt8: ours(
      b,
      (weights) => qs.linearInt8(a, weights, { multiplier: 2 ** 30, shift: 12, type: 'int8' }),
      productCheck(a, b, 0, layerCode),
    ),
    words: ceiling('words'),
    ...(qs.kernels === 'relaxed' && { bytes: ceiling('bytes') }),
  };
  for (const scheme of schemes) {
    const quantized = qs.quantize(w, scheme);
    const tolerance = hasByteActivations(scheme) ? 0.03 : scheme === 'fp32' ? 1e-5 : 2e-3;
    contestants[scheme] = ours(quantized, (weights) => qs.matmul(x, weights), floatCheck(quantized, tolerance));
  }
  if (schemes.includes('fp32')) {
    contestants.MatMul = { ...(await matMul(x, w)), check: productCheck(x, w, 1e-4) };
    contestants.LiteRT32 = { ...(await fullyConnected(x, w)), check: productCheck(x, w, 1e-4) };
  }
  return race(contestants, 2 * m * k * n, rounds);
}

export async function raceQuantize({ count, kernels, rounds }) {
  const qs = await load({ kernels });
  const x = bellCurve([count]);
  const [min, max] = [Math.min, Math.max].map((pick) => x.data.reduce((most, value) => pick(most, value), 0));
  const scale = (max - min) / 255;
  // A code is the nearest, give or take the rounding of f32 near a tie.
  const check = (codes) => {
    const at = x.data.findIndex(
      (value, i) => !(Math.abs(Math.min(255, value / scale + Math.round(-min / scale)) - codes[i]) < 0.501),
    );
    return at >= 0 && `[${at}] is ${codes[at]}`;
  };
  const out = new Uint8Array(count);
  const contestants = {
    DynamicQuantizeLinear: { ...(await dynamicQuantizeLinear(x)), check },
    quantize: { run: () => qs.quantize(x, 'uint8').data, check },
    quantizeOut: { run: () => qs.quantize(x, 'uint8', { out }).data, check },
  };
  return race(contestants, count, rounds);
}
