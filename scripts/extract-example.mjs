// node scripts/extract-example.mjs [model.safetensors]
// Writes the page's bundled example. Without a path, the model is downloaded. The package must be built first.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { main, root } from './setup/process.mjs';
import { downloadModel } from './setup/references.mjs';

const MODEL = 'sentence-transformers/all-MiniLM-L6-v2';

/** Each tensor, with how many of its rows to keep. @type {[name: string, rows?: number][]} */
const TENSORS = [
  ['encoder.layer.0.attention.output.dense.weight'],
  ['encoder.layer.5.output.dense.weight', 48],
  ['embeddings.position_embeddings.weight', 48],
  ['embeddings.LayerNorm.weight'],
];

await main(async () => {
  /** @type {typeof import('../web/core/storage/header.js')} */
  const { parseHeader, encodeHeader } = await import(pathToFileURL(join(root, 'dist/lib/core/storage/header.js')).href);
  const file = readFileSync(process.argv[2] ?? join(await downloadModel(MODEL), 'model.safetensors'));
  const { entries } = parseHeader(file, file.length);
  const kept = TENSORS.map(([name, rows]) => {
    const entry = entries.find((candidate) => candidate.name === name);
    if (!entry) throw new Error(`There is no ${name} in this file. It must be the model.safetensors of ${MODEL}.`);
    const [allRows = 1, ...rest] = entry.shape;
    return {
      name: rows ? `${name}[:${rows}]` : name,
      dtype: entry.dtype,
      shape: [rows ?? allRows, ...rest],
      bytes: file.subarray(entry.offset, entry.offset + (entry.byteLength / allRows) * (rows ?? allRows)),
    };
  });
  const header = encodeHeader(kept, Object.entries({ source: MODEL, license: 'Apache-2.0' }));
  const example = Buffer.concat([header, ...kept.map(({ bytes }) => bytes)]);
  const path = join(root, 'web/app/example/minilm.safetensors');
  writeFileSync(path, example);
  console.log(`Wrote ${example.length} bytes to ${path}`);
});
