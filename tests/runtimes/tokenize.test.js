// A text gets the tokens that llama.cpp gives it, from a GGUF file and from the folder that the file was made from.
import { createWriteStream, writeFileSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { convert, write } from 'quantscope/models';
import { expect, test } from 'vitest';
import { contentsOf } from '../../dist/lib/models/tensors/contents.js';
import { bundledText } from '../../dist/lib/run/text/bundled.js';
import { loadTokenizer } from '../../dist/lib/run/text/tokenizer.js';
import { writeFiles } from '../support/folders.js';
import { CASES, filesOf } from '../support/tokenizers.js';
import { llama } from './llama-cpp.js';
import { scratchPath, withModel } from './support.js';

const BUNDLED = `${await bundledText('evaluation')}\n\n${await bundledText('calibration')}`;

/** Digits, spaces and letters that JavaScript's own classes and cases treat otherwise. */
const UNUSUAL = 'x² ½ ٣٤ １２ a \ufeffb  \u0085c \u00a0 d ΟΔΟΣ a𠀀b';

/** Where the tokens must differ from llama.cpp's, and the notice that says so. */
const DIFFERENT = { 'bert-cased': 'keeps capitals' };

async function tokenize(model, text) {
  const path = scratchPath('text.txt');
  writeFileSync(path, text);
  const flags = ['--ids', '--no-escape', '--no-parse-special', '--log-disable'];
  return JSON.parse((await llama('llama-tokenize', ['-m', model, '-f', path, ...flags])).stdout);
}

test.each(CASES)('$name', async (each) => {
  const [folder, path] = [scratchPath('model'), scratchPath('model.gguf')];
  writeFiles(folder, filesOf(each));
  const source = await withModel(folder, async (original) => {
    const model = await convert(original, 'gguf');
    await pipeline(write(model, 'fp16', { format: 'gguf', workers: 0 }), createWriteStream(path));
    return loadTokenizer(contentsOf(model));
  });
  const file = await withModel(path, (model) => loadTokenizer(contentsOf(model)));

  const isBert = each.folder.startsWith('bert');
  const bundled = isBert ? BUNDLED.replace(/[\p{Script=Hangul}\p{M}]/gu, '') : BUNDLED;
  for (const [name, text] of Object.entries({ bundled, unusual: UNUSUAL, all: Object.values(each.texts).join('\n') })) {
    const theirs = await tokenize(path, text);
    const firstDifference = (tokenizer) => {
      const ours = tokenizer.encode(text);
      const at = [...theirs, undefined].findIndex((id, i) => id !== ours[i]);
      return at < 0 ? undefined : `${name}: ${tokenizer.decode(theirs.slice(Math.max(0, at - 5), at + 9))}`;
    };
    const notice = DIFFERENT[each.name];
    if (notice) {
      expect(file.notices.join()).toContain(notice);
      if (name === 'bundled') expect(firstDifference(file)).toBeDefined();
      continue;
    }
    expect.soft(firstDifference(file)).toBeUndefined();
    // llama.cpp has its own rules for spaces around added tokens.
    if (name === 'all' && source.encode(text).join() !== theirs.join()) {
      expect(source.notices.join()).toContain('those of tokenizer.json');
    } else expect.soft(firstDifference(source)).toBeUndefined();
  }
});
