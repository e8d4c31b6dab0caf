// The peak memory of `evaluate` on two workers, with Llama 2 7B's layer shapes and a vocabulary of 150,000.
import { join } from 'node:path';
import { withScratch } from '../../support/folders.js';
import { F16, Q4_K, spreadTokens, writeLarge } from './large.js';
import { runOnce } from './once.js';

const vocabulary = 150_000;
/** The default, which gives each worker the largest batch that it ever takes. */
const FULL = { context: 512, windows: 8 };
/** A sixteenth of the tokens. Every weight is still read, so it shows what the number of layers adds. */
const SMALL = { context: 128, windows: 2 };

export async function* memory({ full }) {
  for (const [layers, sizes] of [[2, SMALL], [8, SMALL], [2, FULL], ...(full ? [[8, FULL]] : [])]) {
    const tokens = spreadTokens(sizes.context * sizes.windows, vocabulary);
    const { megabytes } = await withScratch((folder) => {
      const files = [F16, Q4_K].map((matrices, at) =>
        writeLarge(join(folder, `${at}.gguf`), { layers, vocabulary, matrices }),
      );
      return runOnce('evaluate', files, { ...sizes, tokens, workers: 2 });
    });
    const label = `Peak memory, two workers, ${layers} layers of a 7B model, ${sizes.windows} windows of ${sizes.context}`;
    yield [label, `${megabytes.toFixed(0)} MB`, '', ''];
  }
}
