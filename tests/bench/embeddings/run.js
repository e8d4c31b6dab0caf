// npm run bench -- embeddings: the example on random vectors for its time, and on real ones for its recall.
import { join } from 'node:path';
import { main, run } from '../../../scripts/setup/process.mjs';
import { downloadModel } from '../../../scripts/setup/references.mjs';

const example = (...args) => run(process.execPath, [join('examples', 'embeddings.js'), ...args]);

await main(async () => {
  await example();
  const folder = await downloadModel('sentence-transformers/all-MiniLM-L6-v2');
  await example(join(folder, 'model.safetensors'), 'embeddings.word_embeddings.weight');
});
