// npm run bench -- embeddings: the ratios of search's speeds, then the example on random and on real vectors.
import { join } from 'node:path';
import { main, run } from '../../../scripts/setup/process.mjs';
import { downloadModel } from '../../../scripts/setup/references.mjs';
import { sentenceEmbeddings } from './sentences.js';

const node = (...args) => run(process.execPath, args);
const example = (...args) => node(join('examples', 'embeddings.js'), ...args);

await main(async () => {
  await node(join('tests', 'bench', 'embeddings', 'speed.js'));
  await example();
  await example(await sentenceEmbeddings(), 'sentences');
  const folder = await downloadModel('sentence-transformers/all-MiniLM-L6-v2');
  await example(join(folder, 'model.safetensors'), 'embeddings.word_embeddings.weight');
});
