// npm run bench [-- OPTIONS]: the kernels against their peers. docs/performance.md lists the options.
import { readFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { chromium } from '@playwright/test';
import { chromiumPath, QUIET_FLAGS } from '../../../scripts/setup/browser.mjs';
import { announce, main, root } from '../../../scripts/setup/process.mjs';
import { hasByteActivations, MAIN_SCHEMES, OTHER_SCHEMES, SCHEMES } from './schemes.js';
import { serveLibrary } from './server.js';

const [MANY, ONE] = ['256×1024×1024', '1×4096×4096'];
const SHAPES = [MANY, ONE, '4×4096×4096', '32×2048×2048', '61×1280×1003', '640×2048×2048'];
const SUBSETS = { main: [MANY, ONE], quantize: [] };
const QUANTIZED = '4M values';

const PRODUCT_PEERS = ['MatMulInteger', 'MatMulNBits', 'LiteRT'];
const FLOAT_PEERS = ['MatMul', 'LiteRT32'];
const LABELS = {
  MatMul: 'ONNX Runtime Web `MatMul`, f32',
  LiteRT32: 'LiteRT.js, f32 weights',
  MatMulInteger: 'ONNX Runtime Web `MatMulInteger`',
  MatMulNBits: 'ONNX Runtime Web `MatMulNBits`',
  DynamicQuantizeLinear: 'ONNX Runtime Web `DynamicQuantizeLinear`',
  LiteRT: 'LiteRT.js, int8 weights',
  words: 'Ceiling, 16-bit dot',
  bytes: 'Ceiling, relaxed 8-bit dot',
  matmulInt8: '`matmulInt8`',
  matmulInt8Out: '`matmulInt8` with `out`',
  linearInt8: '`linearInt8`',
  quantize: '`quantize` to `uint8`',
  quantizeOut: '`quantize` to `uint8` with `out`',
};

const labelOf = (name) => LABELS[name] ?? `\`matmul\`, \`${name}\``;
const versionOf = (name) => JSON.parse(readFileSync(join(root, 'node_modules', name, 'package.json'), 'utf8')).version;

function printTable(header, rows) {
  console.log(`\n${[header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n')}`);
}

function printQuantize(rates) {
  const rate = (value) => `${(1000 * value).toFixed(0)} M/s`;
  const theirs = rates.DynamicQuantizeLinear;
  console.log(`\nQuantizing ${QUANTIZED}. M/s is millions of values a second.`);
  printTable(
    ['Work', 'quantscope', LABELS.DynamicQuantizeLinear, 'Ratio'],
    ['quantize', 'quantizeOut'].map((name) => [
      labelOf(name),
      rate(rates[name]),
      rate(theirs),
      `${(rates[name] / theirs).toFixed(2)}×`,
    ]),
  );
}

function cellOf(name, rates) {
  const rate = rates[name];
  if (rate === undefined) return '';
  if ([...PRODUCT_PEERS, ...FLOAT_PEERS, 'words', 'bytes'].includes(name)) return rate.toFixed(1);
  const against = (peers) => `${(rate / Math.max(...peers.map((peer) => rates[peer]))).toFixed(2)}×`;
  if (name === 'fp32') return `${rate.toFixed(1)} (${against(FLOAT_PEERS)} the best in f32)`;
  const ceiling = (hasByteActivations(name) && rates.bytes) || rates.words;
  const peer = name.includes('Int8') ? 'MatMulInteger' : 'LiteRT';
  return `${rate.toFixed(1)} (${against(PRODUCT_PEERS)}, ${against([peer])}, ${((100 * rate) / ceiling).toFixed(0)}%)`;
}

function printShapes(results, shapes) {
  const names = new Set(['words', 'bytes', ...shapes.flatMap((shape) => Object.keys(results[shape]))]);
  printTable(
    ['GOP/s (against the best peer, against the like peer, share of the ceiling)', ...shapes],
    [...names]
      .filter((name) => shapes.some((shape) => results[shape][name]))
      .map((name) => [labelOf(name), ...shapes.map((shape) => cellOf(name, results[shape]))]),
  );
}

function readOptions() {
  const { values } = parseArgs({
    options: {
      kernels: { type: 'string', default: 'auto' },
      rounds: { type: 'string', default: '21' },
      shape: { type: 'string', multiple: true },
      scheme: { type: 'string', multiple: true },
      only: { type: 'string' },
      'no-vnni': { type: 'boolean', default: false },
    },
  });
  if (!/^[1-9]\d*$/.test(values.rounds))
    throw new Error(`--rounds must be a whole number from 1, not ${values.rounds}.`);
  if (values.only && !Object.hasOwn(SUBSETS, values.only))
    throw new Error(`--only takes main or quantize, not ${values.only}.`);
  const shapes = values.shape?.map((shape) => shape.replaceAll('x', '×')) ?? SUBSETS[values.only] ?? SHAPES;
  const wrong = shapes.find((shape) => !/^[1-9]\d*×[1-9]\d*×[1-9]\d*$/.test(shape) || shape.split('×')[1] % 32 !== 0);
  if (wrong) throw new Error(`--shape must be MxKxN with K a multiple of 32, not ${wrong}.`);
  const schemesFor = (shape) =>
    values.scheme ??
    (values.only === 'main' ? MAIN_SCHEMES : [MANY, ONE].includes(shape) ? [...SCHEMES, ...OTHER_SCHEMES] : SCHEMES);
  return {
    shapes,
    schemesFor,
    quantize: !values.shape,
    flags: values['no-vnni'] ? ['--js-flags=--no-enable-avx-vnni'] : [],
    settings: { kernels: values.kernels, rounds: Number(values.rounds) },
  };
}

await main(async () => {
  const { shapes, schemesFor, quantize, flags, settings } = readOptions();
  const browser = await chromium.launch({ executablePath: await chromiumPath(), args: [...QUIET_FLAGS, ...flags] });
  const server = await serveLibrary();
  try {
    const page = await browser.newPage();
    await page.goto(server.url);
    const contest = (name, options) =>
      page.evaluate(
        async ([race, input]) => (await import('/tests/bench/kernels/contest.js'))[race](input),
        [name, { ...settings, ...options }],
      );
    const results = {};
    for (const shape of shapes) {
      announce(`Timing ${shape}`);
      results[shape] = await contest('raceProducts', {
        shape: shape.split('×').map(Number),
        schemes: schemesFor(shape),
      });
    }
    if (quantize) results[QUANTIZED] = await contest('raceQuantize', { count: 2 ** 22 });
    const path = await page.evaluate(
      async (kernels) => (await (await import('quantscope')).load({ kernels })).kernels,
      settings.kernels,
    );
    console.log(
      `\n${cpus()[0]?.model}, one thread; Chromium ${[browser.version(), ...flags].join(' ')}; ${path} kernels; ONNX Runtime Web ` +
        `${versionOf('onnxruntime-web')}; LiteRT.js ${versionOf('@litertjs/core')}. Shapes are m×k×n.`,
    );
    if (shapes.length > 0) printShapes(results, shapes);
    if (quantize) printQuantize(results[QUANTIZED]);
  } finally {
    server.close();
    await browser.close();
  }
});
