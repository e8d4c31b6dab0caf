// Seeded inputs for the GGUF formats. tests/bench/formats/record.js saves what llama.cpp makes of them.
import { createHash } from 'node:crypto';
import { seeded } from './random.js';

/** Values and bytes in a block, and where its f16 fields are. */
export const BLOCKS = {
  q8_0: { values: 32, bytes: 34, halves: [0] },
  q5_0: { values: 32, bytes: 22, halves: [0] },
  q5_1: { values: 32, bytes: 24, halves: [0, 2] },
  q4_0: { values: 32, bytes: 18, halves: [0] },
  q4_1: { values: 32, bytes: 20, halves: [0, 2] },
  q6_k: { values: 256, bytes: 210, halves: [208] },
  q5_k: { values: 256, bytes: 176, halves: [0, 2] },
  q4_k: { values: 256, bytes: 144, halves: [0, 2] },
  q3_k: { values: 256, bytes: 110, halves: [108] },
  q2_k: { values: 256, bytes: 84, halves: [80, 82] },
  iq4_nl: { values: 32, bytes: 18, halves: [0] },
  iq4_xs: { values: 256, bytes: 136, halves: [0] },
};
export const FORMATS = Object.keys(BLOCKS);
/** The formats that encode to llama.cpp's bytes by default. */
export const PLAIN = FORMATS.filter((format) => /_[01]$/.test(format));

export const digest = (array) => createHash('sha256').update(array).digest('hex').slice(0, 16);

const bell = (random) => random() + random() + random() + random() - 2;

/** Weights from 1/16 to 16. */
export function unevenImportance(columns) {
  const random = seeded(7);
  return Float32Array.from({ length: columns }, () => 2 ** Math.round(2 * bell(random)));
}

/** Like a layer's weights: bell-shaped, with a few outliers. */
export function weightLike() {
  const random = seeded(1);
  const data = Float32Array.from({ length: 32 * 512 }, () => bell(random) * (random() < 0.03 ? 0.1 : 0.04));
  return { data, shape: [32, 512] };
}

/** A row for each thing that an encoder might round or sign differently. */
export function awkward() {
  const random = seeded(2);
  const pick = (...values) => values[Math.floor(random() * values.length)];
  const halves = (low, high) => (i) => [low, high][i % 32] ?? low + Math.floor(random() * (high - low) * 2) / 2;
  const rows = [
    () => 0,
    () => pick(0, -0),
    () => pick(0, -0, 1),
    () => pick(-3, 3, 1),
    () => 0.7,
    () => -0.7,
    () => 5 + random(),
    (i) => (i % 32 === 0 ? 127 : pick(1, -1) * pick(0.5 - 2 ** -25, 0.5, 1.5 - 2 ** -23)),
    ...[halves(-127, 127), halves(-16, 16), halves(-8, 8), halves(0, 15), halves(0, 31)],
    ...[1e-44, 1e-39, 1e-37, 1e-20, 1e-7, 1e-5, 1, 3e4].map((size) => () => size * bell(random)),
  ];
  const data = Float32Array.from({ length: rows.length * 256 }, (_, i) => rows[i >> 8](i));
  return { data, shape: [rows.length, 256] };
}

/** Random bytes, but for finite f16 fields. The count of blocks leaves a short last batch where it can. */
export function randomBlocks(format) {
  const { values, bytes, halves } = BLOCKS[format];
  const random = seeded(3);
  const count = 523;
  const data = Uint8Array.from({ length: count * bytes }, () => 256 * random());
  for (let first = 0; first < data.length; first += bytes) {
    for (const at of halves) if ((data[first + at + 1] & 0x7c) === 0x7c) data[first + at + 1] &= 0x83;
  }
  return { scheme: format, shape: [count, values], data };
}
