// Writes large safetensors files quickly, by repeating one block of normal values.
import { spawnSync } from 'node:child_process';
import { closeSync, fsyncSync, ftruncateSync, openSync, writeSync } from 'node:fs';
import { load } from 'quantscope';
import { encodeHeader } from '../../../dist/lib/core/storage/header.js';
import { sampleRows } from '../../../dist/lib/models/analysis/sample.js';
import { sizeOf } from '../../support/arrays.js';
import { normal } from '../../support/random.js';

const qs = await load();
export const weights = normal([2 ** 22], 1, (x) => 0.02 * x).data;
const BLOCKS = { F32: qs.quantize(weights, 'fp32').data, BF16: qs.quantize(weights, 'bf16').data };

/** `spansOf` gives the positions in a tensor that get values. The rest of the file is a hole. */
function writeFile(path, dtype, shapes, spansOf) {
  const block = BLOCKS[dtype];
  const width = block.length / weights.length;
  const entries = shapes.map((shape, index) => ({ name: `layers.${index}.weight`, dtype, shape }));
  const header = encodeHeader(entries);
  const file = openSync(path, 'w');
  let offset = writeSync(file, header);
  for (const entry of entries) {
    for (const [start, end] of spansOf(entry)) {
      for (let at = start * width; at < end * width; ) {
        at += writeSync(file, block, 0, Math.min(block.length, end * width - at), offset + at);
      }
    }
    offset += sizeOf(entry.shape) * width;
  }
  ftruncateSync(file, offset);
  // Writing back would otherwise compete with the measurements.
  fsyncSync(file);
  closeSync(file);
  return { path, bytes: offset, values: shapes.reduce((sum, shape) => sum + sizeOf(shape), 0) };
}

export const writeModel = (path, dtype, shapes) => writeFile(path, dtype, shapes, ({ shape }) => [[0, sizeOf(shape)]]);

/** Llama 2 7B's shapes, as a sparse file with values in the rows that `sample: true` reads. `cold` if not in the cache. */
export function writeSampledModel(path) {
  const [hidden, wide, vocabulary] = [4096, 11008, 32000];
  const layer = [
    ...Array(4).fill([hidden, hidden]),
    [wide, hidden],
    [wide, hidden],
    [hidden, wide],
    [hidden],
    [hidden],
  ];
  const shapes = [[vocabulary, hidden], ...Array(32).fill(layer).flat(), [hidden], [vocabulary, hidden]];
  const model = writeFile(path, 'BF16', shapes, ({ name, shape }) =>
    (sampleRows(name, shape, { seed: 0 })?.rows ?? [[0, 1]]).map((rows) => rows.map((row) => row * shape.at(-1))),
  );
  return { ...model, cold: spawnSync('dd', [`if=${path}`, 'iflag=nocache', 'count=0']).status === 0 };
}
