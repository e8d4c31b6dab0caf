// npm run bench -- onnx [quality]: our files of all-MiniLM-L6-v2 beside the published one, in Transformers.js in Chromium.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { announce, main, root, run } from '../../../scripts/setup/process.mjs';
import { downloadModel } from '../../../scripts/setup/references.mjs';
import { withScratch } from '../../support/folders.js';
import { withTransformersJs } from '../../support/transformers-js.js';

const FILES = [
  'config.json',
  'tokenizer.json',
  'tokenizer_config.json',
  'onnx/model.onnx',
  'onnx/model_quantized.onnx',
];
const OURS = ['--max-size 20MB', '--max-size 17MB', '--max-size 17MB --calibrate', '--max-size 14MB --calibrate'];
const [SENTENCES, TIMED, ROUNDS] = [200, 20, 7];

/** Calibration sees none of this text. */
function sentences() {
  const text = readFileSync(join(root, 'tests/data/quality/evaluation.txt'), 'utf8');
  const all = Array.from(new Intl.Segmenter('en', { granularity: 'sentence' }).segment(text), ({ segment }) =>
    segment.trim(),
  );
  return all.filter(({ length }) => length >= 30 && length <= 400).slice(0, SENTENCES);
}

/** In the page. One at a time, since the published file's rounding of activations would depend on the batch. */
async function embedAll(texts) {
  const [start, vectors] = [performance.now(), []];
  for (const text of texts)
    vectors.push([...(await globalThis.embed(text, { pooling: 'mean', normalize: true })).data]);
  return { vectors, ms: (performance.now() - start) / texts.length };
}

const cosine = (a, b) => {
  const dot = (x, y) => x.reduce((sum, value, i) => sum + value * y[i], 0);
  return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
};

async function measure(folder, paths, open) {
  const texts = sentences();
  const rows = [];
  for (const [label, path] of paths) {
    announce(`Embedding ${texts.length} sentences with ${label}`);
    const page = await open((name) => readFileSync(name.endsWith('.onnx') ? path : join(folder, name)));
    rows.push({ label, page, bytes: readFileSync(path).length, ...(await page.evaluate(embedAll, texts)), times: [] });
  }
  const rounds = process.argv.includes('quality') ? 0 : ROUNDS;
  for (let round = 0; round < rounds; round++)
    for (const { page, times } of rows) times.push((await page.evaluate(embedAll, texts.slice(0, TIMED))).ms);

  const lossOf = ({ vectors }) =>
    1 - vectors.reduce((sum, each, i) => sum + cosine(each, rows[0].vectors[i]), 0) / vectors.length;
  const msOf = ({ times }) => times.toSorted((a, b) => a - b)[rounds >> 1];
  const [, published] = rows;
  console.log('\n| File | MB | 1 − cosine | Over the published | ms a sentence | Speed |\n|---|--:|--:|--:|--:|--:|');
  for (const row of rows) {
    const quality =
      row === rows[0] ? ['', ''] : [lossOf(row).toPrecision(2), `${(lossOf(row) / lossOf(published)).toFixed(2)}×`];
    const speed = rounds > 0 ? [msOf(row).toFixed(0), `${(msOf(published) / msOf(row)).toFixed(2)}×`] : ['', ''];
    console.log(`| ${[row.label, (row.bytes / 1e6).toFixed(1), ...quality, ...speed].join(' | ')} |`);
  }
}

await main(() =>
  withScratch(async (scratch) => {
    const folder = await downloadModel('Xenova/all-MiniLM-L6-v2', FILES);
    const paths = FILES.slice(-2).map((path) => [
      `The published \`${path.slice('onnx/'.length)}\``,
      join(folder, path),
    ]);
    for (const [index, flags] of OURS.entries()) {
      const path = join(scratch, `${index}.onnx`);
      await run(process.execPath, [
        join(root, 'dist/lib/cli/main.js'),
        'quantize',
        folder,
        ...flags.split(' '),
        '-o',
        path,
      ]);
      paths.push([`\`${flags}\``, path]);
    }
    await withTransformersJs((open) => measure(folder, paths, open));
  }),
);
