// Both routes to a tokenizer give the ids that Transformers recorded in tests/data/tokenizers.
import { convert, open } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { contentsOf } from '../../../dist/lib/models/tensors/contents.js';
import { bundledText } from '../../../dist/lib/run/text/bundled.js';
import { loadTokenizer } from '../../../dist/lib/run/text/tokenizer.js';
import { withScratch, writeFiles } from '../../support/folders.js';
import { CASES, filesOf, tokenizerModel } from '../../support/tokenizers.js';

/** A GGUF file's contents, as far as the tokenizer looks. `changes` sets `tokenizer.ggml.*` keys, or removes them. */
function asFile({ metadata }, changes = {}) {
  const changed = Object.entries(changes).map(([key, value]) => [`tokenizer.ggml.${key}`, value]);
  return { metadata: new Map([...metadata, ...changed]), gguf: {} };
}

const load = (files) =>
  withScratch(async (folder) => {
    writeFiles(folder, files);
    const model = await open(folder);
    try {
      const contents = contentsOf(await convert(model, 'gguf'));
      return { contents, source: await loadTokenizer(contents), file: await loadTokenizer(asFile(contents)) };
    } finally {
      model.close();
    }
  });

const idsOf = (tokenizer, text) => [...tokenizer.encode(text)];

/** llama.cpp puts a space before a text that starts with one, and these tokenizers do not. */
const SKIP_A_SPACE = ['mistral', 'llama2-tuned-5'];

test.each(CASES)('$name', async (each) => {
  const { contents, source, file } = await load(filesOf(each));
  for (const [name, ids] of Object.entries(each.ids).filter(([name]) => name !== 'added')) {
    expect(idsOf(source, each.texts[name]), name).toEqual(ids);
    const found = expect(idsOf(file, each.texts[name]), name);
    (SKIP_A_SPACE.includes(each.name) && name === 'leading space' ? found.not : found).toEqual(ids);
  }
  expect(source.notices.join().includes('those of tokenizer.json')).toBe(SKIP_A_SPACE.includes(each.name));

  const types = contents.metadata.get('tokenizer.ggml.token_type');
  for (const tokenizer of [source, file]) {
    const special = (text) =>
      idsOf(tokenizer, text).filter((id) => types[id] === 3 && tokenizer.decode([id]) !== '[UNK]');
    expect(special(each.texts.added)).toEqual(special(''));
    const added = (ids) => ids.filter((id) => types[id] === 4);
    if (each.ids.added) expect(added(idsOf(tokenizer, each.texts.added))).toEqual(added(each.ids.added));
  }
});

test.each([
  ['gpt2', undefined, ' Café 量化 🙂\n'],
  ['llama3', '<|begin_of_text|>', '<|begin_of_text|> Café 量化 🙂\n'],
  ['llama2', '<s>', '<s>  Café 量化 🙂\n'],
  ['gemma', '<bos>', '<bos> Café 量化 🙂\n'],
])('%s decodes for showing', async (folder, bos, shown) => {
  const { file } = await load(tokenizerModel(folder));
  expect(file.bos === undefined ? undefined : file.decode([file.bos])).toBe(bos);
  expect(file.decode(file.encode(' Café 量化 🙂\n'))).toBe(shown);
  expect(file.decode(file.encode('𓀀').slice(-1))).toBe('\ufffd');
  expect(file.decode([1e6, -1])).toBe('\ufffd\ufffd');
  expect(file.decode([])).toBe('');
});

test('WordPiece decodes with a space before each word', async () => {
  const { file } = await load(tokenizerModel('bert'));
  expect(file.decode(file.encode('The weights'))).toBe('[CLS] the weights[SEP]');
});

test.each([
  ['한국어', 'Korean'],
  ['a'.repeat(101), 'over 100'],
])('WordPiece says where llama.cpp differs: %#', async (text, notice) => {
  const { file } = await load(tokenizerModel('bert'));
  file.encode('Café');
  expect(file.notices).toEqual([]);
  file.encode(text);
  expect(file.notices).toEqual([expect.stringContaining(notice)]);
});

test('a text that is not in NFC gets a notice, once, where that matters', async () => {
  const { source, file } = await load(tokenizerModel('qwen2'));
  expect(idsOf(file, 'é')).toEqual(idsOf(source, 'é'));
  expect(file.notices).toEqual([]);
  expect(idsOf(source, 'e\u0301')).toEqual(idsOf(source, 'é'));
  expect(idsOf(file, 'e\u0301')).not.toEqual(idsOf(file, 'é'));
  file.encode('a\u0301');
  expect(file.notices).toEqual([expect.stringContaining('NFC')]);
});

test('SentencePiece joins tokens of equal score from the left, and across a space', async () => {
  const tokens = ['<unk>', 'a', 'b', 'c', '▁', 'bc', 'ab', 'c▁'];
  const settings = { model: 'llama', tokens, add_bos_token: false, add_space_prefix: false };
  const tokenizer = await loadTokenizer(asFile({ metadata: [] }, settings));
  expect(idsOf(tokenizer, 'abc a b')).toEqual([6, 7, 1, 4, 2]);
});

test.each(['llama2', 'smollm', 'bert'])('%s takes a megabyte', { timeout: 60_000 }, async (folder) => {
  const { file } = await load(tokenizerModel(folder));
  const text = `${await bundledText('evaluation')}\n`;
  const ratio = file.encode(text.repeat(20)).length / file.encode(text).length;
  expect(ratio).toBeCloseTo(20, 1);
});

const { contents } = await load(tokenizerModel('llama3'));

describe('refuses', () => {
  test.each([
    [{ model: 't5' }, 'UNSUPPORTED', 'tokenizer model "t5"'],
    [{ model: undefined }, 'UNSUPPORTED', 'no vocabulary'],
    [{ pre: 'kimi-k2' }, 'UNSUPPORTED', 'pre-tokenizer "kimi-k2"'],
    [{ pre: undefined }, 'UNSUPPORTED', 'names no pre-tokenizer'],
    [{ merges: undefined }, 'INVALID_FILE', 'merges'],
    [{ tokens: [1, 2] }, 'INVALID_FILE', 'tokens'],
    [{ token_type: [1] }, 'INVALID_FILE', 'token_type'],
    [{ bos_token_id: 1e6 }, 'INVALID_FILE', 'bos_token_id'],
    [{ add_bos_token: 'no' }, 'INVALID_FILE', 'add_bos_token'],
  ])('%o', async (changes, code, cause) => {
    const error = await loadTokenizer(asFile(contents, changes)).catch((thrown) => thrown);
    expect(error).toMatchObject({ code, message: expect.stringContaining(cause) });
    expect(error.message).toContain('`tokens`');
  });

  test('to go on once aborted', () =>
    expect(loadTokenizer(asFile(contents), AbortSignal.abort(new Error('stop')))).rejects.toThrow('stop'));
});
