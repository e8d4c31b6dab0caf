// Tokenizers that llama.cpp does not have, and files that are missing or damaged.
import { describe, expect, test } from 'vitest';
import { convertTokenizer, tokenizerModel } from '../../support/tokenizers.js';

const set = (values) => (json) => Object.assign(json, values);
const json = (change) => ({ 'tokenizer.json': change });
const model = (values) => json((file) => set(values)(file.model));
const vocab = (values) => json((file) => set(values)(file.model.vocab));
const config = (values) => ({ 'tokenizer_config.json': set(values) });
const older = (changes) => ({ 'tokenizer.json': null, ...changes });
const fileOf = (folder, name) => tokenizerModel(folder)[name];

const PIECES = fileOf('llama2', 'tokenizer.model');
/** A later field of a protocol buffer overrules an earlier one. */
const withField = (tag, ...bytes) =>
  older({ 'tokenizer.model': Buffer.from([...PIECES, tag, bytes.length, ...bytes]) });
const [TRAINER, NORMALIZER] = [0x12, 0x1a];

const template = (...single) =>
  json(
    set({
      post_processor: {
        type: 'TemplateProcessing',
        single: single.map((id) => (id === 'A' ? { Sequence: { id } } : { SpecialToken: { id } })),
      },
    }),
  );
const splitDigitsInPairs = ({ pre_tokenizer: { pretokenizers } }) => {
  pretokenizers[0].pattern.Regex = pretokenizers[0].pattern.Regex.replace('{1,3}', '{1,2}');
};

async function refusal(folder, changes) {
  const outcome = await convertTokenizer(tokenizerModel(folder, changes)).catch((error) => error);
  expect(outcome).toBeInstanceOf(Error);
  return outcome;
}

describe('unsupported', () => {
  test.each([
    ['model is "Unigram"', 'llama2', model({ type: 'Unigram', vocab: [['a', 0]] })],
    ['model is "WordLevel"', 'gpt2', json(set({ model: { vocab: { a: 0 } } }))],
    ['{1,2}', 'llama3', json(splitDigitsInPairs)],
    ['pre-tokenizer is not a known one: none', 'gpt2', json(set({ pre_tokenizer: null }))],
    ['ignore_merges true', 'qwen2', model({ ignore_merges: true })],
    ['normalizer is not a known one: [{"type":"NFKC"}]', 'gpt2', json(set({ normalizer: { type: 'NFKC' } }))],
    ['normalizer is not a known one: [{"type":"NFKC"}]', 'llama2', json(set({ normalizer: { type: 'NFKC' } }))],
    ['normalizer is not a known one: none', 'bert', json(set({ normalizer: null }))],
    ['"type":"Whitespace"', 'bert', json(set({ pre_tokenizer: { type: 'Whitespace' } }))],
    ['"split":true', 'mistral', json((file) => set({ split: true })(file.pre_tokenizer))],
    ['end_of_word_suffix "</w>"', 'gpt2', model({ end_of_word_suffix: '</w>' })],
    ['continuing_subword_prefix is "@@"', 'bert', model({ continuing_subword_prefix: '@@' })],
    ['both byte_fallback and ignore_merges', 'llama2', model({ ignore_merges: true })],
    ['lacks the token <0xF0>', 'llama2-tuned-5', vocab({ '<0xF0>': undefined })],
    ['post-processor is not a known one', 'gpt2', json(set({ post_processor: { type: 'Other' } }))],
    ['"<s> <s> $A"', 'llama2', template('<s>', '<s>', 'A')],
    ['adds "<go>" to every text', 'llama2', template('<go>', 'A')],
    ['such as [CLS] and [SEP]', 'bert', template('A')],
    ['"a" has two ids', 'qwen2', config({ added_tokens_decoder: { 650: { content: 'a' } } })],
    ['its class "BloomTokenizer" is unknown', 'gpt2', older(config({ tokenizer_class: 'BloomTokenizerFast' }))],
    ['its class "BertJapaneseTokenizer"', 'bert', older(config({ tokenizer_class: 'BertJapaneseTokenizer' }))],
    ['names no class', 'gpt2', older({ 'tokenizer_config.json': null })],
    ['is a Unigram model', 'llama2', withField(TRAINER, 0x18, 1)],
    ['no byte_fallback', 'llama2', withField(TRAINER, 0x98, 2, 0)],
    ['treat_whitespace_as_suffix', 'llama2', withField(TRAINER, 0xc0, 1, 1)],
    ['escape_whitespaces', 'llama2', withField(NORMALIZER, 0x28, 0)],
  ])('%s', async (words, folder, changes) => {
    const { code, message } = await refusal(folder, changes);
    expect(message).toContain(words);
    expect(message).toContain('convert_hf_to_gguf.py');
    expect(code).toBe('UNSUPPORTED');
  });
});

describe('missing', () => {
  test.each([
    ['tokenizer.json, tokenizer.model, vocab.json or vocab.txt', 'llama3', older()],
    ['merges.txt', 'gpt2', older({ 'merges.txt': null })],
  ])('%s', async (words, folder, changes) => {
    expect(await refusal(folder, changes)).toMatchObject({
      code: 'NOT_FOUND',
      message: expect.stringContaining(words),
    });
  });
});

describe('damaged', () => {
  const whole = fileOf('gpt2', 'tokenizer.json');
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${'0'.repeat(64)}\nsize 1000\n`;
  const fewRows = { 'config.json': set({ vocab_size: 600 }) };

  test.each([
    ['tokenizer.json: it is not valid JSON', 'gpt2', json(whole.subarray(0, 100))],
    ['tokenizer.json: it is not valid JSON', 'gpt2', json('')],
    ['tokenizer.json: it is not valid UTF-8', 'gpt2', json(Buffer.from(whole).fill(0xff, 2000, 2001))],
    ['Git LFS', 'gpt2', json(pointer)],
    ['Git LFS', 'llama2', { 'tokenizer.model': pointer }],
    ['model.vocab is not valid', 'gpt2', vocab({ a: -1 })],
    ['model.vocab must give each token its id', 'gpt2', model({ vocab: [] })],
    ['model.merges is missing', 'gpt2', model({ merges: null })],
    ['model.merges is not valid', 'gpt2', model({ merges: ['a b c'] })],
    ['tokenizer.json: the merge "z z" needs "zz"', 'gpt2', model({ merges: [['z', 'z']] })],
    ['a Sequence has no list of steps', 'gpt2', json(set({ normalizer: { type: 'Sequence' } }))],
    ['a step has no type', 'gpt2', json(set({ normalizer: { type: 'Sequence', normalizers: [1] } }))],
    ['both "!" and "a" the id 0', 'gpt2', vocab({ a: 0 })],
    ["the id 600, but the model's embedding has 600 rows", 'gpt2', fewRows],
    ["the id 600, but the model's embedding has 600 rows", 'llama2', older(fewRows)],
    ['tokenizer_config.json: add_bos_token is not valid', 'llama2', config({ add_bos_token: 'false' })],
    ['tokenizer_config.json: chat_template is not valid', 'llama2', config({ chat_template: 1 })],
    ['merges.txt: the line "abc" is not a pair', 'gpt2', older({ 'merges.txt': 'abc\n' })],
    ['vocab.txt: it has no tokens', 'bert', older({ 'vocab.txt': '' })],
    ['merges.txt: it has no merges', 'gpt2', older({ 'merges.txt': '#version: 0.2\n' })],
    ['merges.txt: the merge "z z" needs "zz"', 'gpt2', older({ 'merges.txt': 'z z\n' })],
    ['not a whole SentencePiece model', 'llama2', older({ 'tokenizer.model': 'IQ== 0\nIg== 1\n' })],
  ])('%s', async (words, folder, changes) => {
    const { code, message } = await refusal(folder, changes);
    expect(message).toContain(words);
    expect(code).toBe('INVALID_FILE');
  });

  test('tokenizer.model, wherever it is cut', async () => {
    for (let length = 0; length < PIECES.length; length += 397) {
      const { message } = await refusal('llama2', older({ 'tokenizer.model': PIECES.subarray(0, length) }));
      expect(message).toContain('not a whole SentencePiece model');
    }
  });
});
