// llama.cpp splits text by a converted model's vocabulary as the model's own tokenizer does.
import { createWriteStream, writeFileSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { convert, write } from 'quantscope/models';
import { expect, test } from 'vitest';
import { writeFiles } from '../support/folders.js';
import { CASES, filesOf } from '../support/tokenizers.js';
import { llama } from './llama-cpp.js';
import { scratchPath, withModel } from './support.js';

const SPACES = { texts: ['leading space', 'added'], notice: 'puts a space after each added or special token' };

/** The texts for which no GGUF file can give the same ids, and the notice that says so. */
const DIFFERENT = {
  'bert-cased': { texts: ['prose', 'code', 'emoji', 'accents'], notice: 'keeps capitals and accents' },
  mistral: SPACES,
  'llama2-tuned-5': SPACES,
};

async function tokenize(model, text) {
  const path = scratchPath('text.txt');
  writeFileSync(path, text);
  const { stdout } = await llama('llama-tokenize', ['-m', model, '-f', path, '--ids', '--no-escape', '--log-disable']);
  return JSON.parse(stdout);
}

test.each(CASES)('$name', async (each) => {
  const [folder, path] = [scratchPath('model'), scratchPath('model.gguf')];
  writeFiles(folder, filesOf(each));
  const notices = await withModel(folder, async (source) => {
    const model = await convert(source, 'gguf');
    await pipeline(write(model, 'fp16', { format: 'gguf', workers: 0 }), createWriteStream(path));
    return model.notices;
  });
  const different = DIFFERENT[each.name];
  if (different) expect(notices.join()).toContain(different.notice);
  for (const [name, ids] of Object.entries(each.ids)) {
    const found = expect(await tokenize(path, each.texts[name]), name);
    (different?.texts.includes(name) ? found.not : found).toEqual(ids);
  }
});
