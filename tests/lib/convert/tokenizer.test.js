// The settings that a tokenizer becomes. tests/runtimes/tokenizer.test.js has llama.cpp use them.
import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { CASES, convertTokenizer, filesOf, tokenizerKeys, tokenizerModel } from '../../support/tokenizers.js';

const converted = (folder, changes) => convertTokenizer(tokenizerModel(folder, changes));
const keysOf = async (folder, changes) => (await converted(folder, changes)).keys;
const set = (values) => (json) => Object.assign(json, values);
const [CONTROL, USER_DEFINED, UNUSED] = [3, 4, 5];

describe("beside llama.cpp's converter", () => {
  const digest = (list) => createHash('sha256').update(list.join('\n')).digest('hex').slice(0, 16);
  /** Where ours differ on purpose. Each has a test of its own below. */
  const OTHER = {
    'bert-tuned-5': ['tokens'],
    'llama2 without tokenizer.model': ['scores'],
    'llama2-tuned-5': ['tokens', 'token_type', 'scores'],
  };

  test.each(CASES.filter(({ keys }) => keys))('$name', async (each) => {
    const { keys } = await convertTokenizer(filesOf(each));
    const theirs = tokenizerKeys(each.keys);
    for (const [key, value] of Object.entries(keys)) if (Array.isArray(value)) keys[key] = digest(value);
    for (const key of OTHER[each.name] ?? []) theirs[key] = expect.any(String);
    // The converter finds special tokens and normalizers only in tokenizer.json.
    if (each.without.includes('tokenizer.json')) expect(keys).toMatchObject(theirs);
    else expect(keys).toEqual(theirs);
  });
});

test.each(CASES.filter(({ without }) => without.includes('tokenizer.json')))(
  '$name has the tokens and special tokens that it has with it',
  async (each) => {
    const chosen = (keys) => Object.entries(keys).filter(([key]) => /^(tokens|merges|pre)$|_id$|normalizer/.test(key));
    const [older, whole] = [await convertTokenizer(filesOf(each)), await converted(each.folder)];
    expect(chosen(older.keys)).toEqual(chosen(whole.keys));
  },
);

test('without tokenizer.model, scores put the joined tokens in the order that it has', async () => {
  const order = ({ tokens, scores, token_type: types }) =>
    [...tokens.keys()].filter((id) => types[id] === 1 && tokens[id].length > 1).sort((a, b) => scores[b] - scores[a]);
  const keys = await keysOf('llama2', { 'tokenizer.model': null });
  expect(new Set(keys.scores).size).toBeGreaterThan(200);
  expect(order(keys)).toEqual(order(await keysOf('llama2')));
});

describe('a fine-tune', () => {
  test.each(CASES.filter(({ name }) => /tuned-\d$/.test(name)))('$name has its added tokens', async (each) => {
    const files = filesOf(each);
    const { keys } = await convertTokenizer(files);
    const { tokens, token_type: types } = keys;
    const rows = JSON.parse(files['config.json']).vocab_size;
    expect([tokens.length, types.length, keys.scores?.length ?? rows]).toEqual([rows, rows, rows]);
    const idOf = (text) => JSON.parse(files['tokenizer.json']).added_tokens.find(({ content }) => content === text).id;
    const found = ['[TOOL]', '<think>'].map((text) => [tokens[idOf(text)], types[idOf(text)]]);
    expect(found).toEqual([
      ['[TOOL]', CONTROL],
      ['<think>', USER_DEFINED],
    ]);
    expect(tokens[keys.padding_token_id]).toBe('<|pad|>');
    expect(tokens[keys.eos_token_id]).toBe(keys.model === 'bert' ? '[SEP]' : '<|im_end|>');
    expect([tokens.at(-1), types.at(-1)]).toEqual([expect.stringContaining(`[PAD${rows - 1}]`), UNUSED]);
  });

  test('whose embedding was not resized loses them, and says so', async () => {
    const { keys, notices } = await converted('llama2-tuned-4', { 'config.json': set({ vocab_size: 640 }) });
    expect(keys.tokens).toEqual((await keysOf('llama2')).tokens);
    expect(notices.join()).toMatch(/no row for these added tokens.*"<think>"/);
  });

  test('may list a token without a row in its vocabulary too', async () => {
    const add = (json) => {
      json.model.vocab['<image>'] = 640;
      json.added_tokens.push({ id: 640, content: '<image>', special: true });
    };
    const { keys, notices } = await converted('gemma', { 'tokenizer.json': add, 'tokenizer.model': null });
    expect(keys.tokens).toHaveLength(640);
    expect(notices).toEqual([expect.stringContaining('left out: "<image>"')]);
  });

  test('of BERT has a word marked as one, and several words left as they are', async () => {
    const added = JSON.stringify({ qubit: 400, 'new york': 401, '[E1]': 402, 模型: 403 });
    const keys = await keysOf('bert', { 'added_tokens.json': added, 'config.json': set({ vocab_size: 404 }) });
    expect(keys.tokens.slice(400)).toEqual(['▁qubit', 'new york', '[E1]', '模型']);
  });

  test('keeps tokens that are also the names of properties, or that an editor would change', async () => {
    const odd = ['__proto__', 'constructor', '“，”', '\ufeff', '\u2028'];
    const files = tokenizerModel('bert', { 'tokenizer.json': null, 'config.json': set({ vocab_size: 405 }) });
    const { keys } = await convertTokenizer({ ...files, 'vocab.txt': `${files['vocab.txt']}${odd.join('\n')}` });
    expect(keys.tokens.slice(400)).toEqual(odd.map((token) => `▁${token}`));
  });
});

describe('the chat template', () => {
  const inConfig = (template) => ({ 'tokenizer_config.json': set({ chat_template: template }) });
  const named = [
    { name: 'default', template: 'A' },
    { name: 'tool-use', template: 'B' },
  ];
  const both = { chat_template: 'A', 'chat_template.tool_use': 'B', chat_templates: ['tool_use'] };
  const tools = { 'additional_chat_templates/tool_use.jinja': 'B' };
  const json = { 'chat_template.json': '{"chat_template": "json"}' };

  test.each([
    ['nowhere', {}, {}],
    ['in tokenizer_config.json', inConfig('A'), { chat_template: 'A' }],
    ['in a list there', inConfig(named), both],
    ['in chat_template.json', { ...inConfig('old'), ...json }, { chat_template: 'json' }],
    ['in chat_template.jinja', { ...inConfig('old'), ...json, 'chat_template.jinja': 'A' }, { chat_template: 'A' }],
    ['in a folder', { 'chat_template.jinja': 'A', ...tools }, both],
    ['only in that folder', tools, { 'chat_template.tool_use': 'B', chat_templates: ['tool_use'] }],
    ['saved on Windows', { 'chat_template.jinja': '\ufeff<s>“a”\r\n' }, { chat_template: '<s>“a”\n' }],
    [
      'saved as UTF-16',
      { 'chat_template.jinja': Buffer.from('\ufeff{{ é }}', 'utf16le') },
      { chat_template: '{{ é }}' },
    ],
  ])('%s', async (_, changes, expected) => {
    const keys = Object.entries(await keysOf('llama3', changes)).filter(([key]) => key.startsWith('chat_'));
    expect(Object.fromEntries(keys)).toEqual(expected);
  });
});

test.each([
  ['gpt2', 'merges.txt'],
  ['bert', 'vocab.txt'],
])(
  "%s's %s may have other line ends, trailing spaces, a byte order mark and empty lines at its end",
  async (folder, name) => {
    const files = tokenizerModel(folder, { 'tokenizer.json': null });
    const expected = await convertTokenizer(files);
    for (const end of ['\r\n', '\r', ' \t\n']) {
      const text = `\ufeff${files[name]}\n\n`.replaceAll('\n', end);
      expect(await convertTokenizer({ ...files, [name]: text })).toEqual(expected);
    }
  },
);

test('a token that is added to the end of every text is the EOS, and the named one still ends a reply', async () => {
  const append = ({ post_processor: { single } }) => single.push({ SpecialToken: { id: '<unk>' } });
  const keys = await keysOf('llama2', { 'tokenizer.json': append });
  expect(keys).toMatchObject({ add_eos_token: true, eos_token_id: 0, eot_token_id: 2 });
});

describe('notices', () => {
  test.each([
    'gpt2',
    'smollm',
    'llama3',
    'llama3-tuned-5',
    'llama2',
    'llama2-tuned-4',
    'gemma',
    'gemma-tuned-5',
    'bert',
  ])('%s has none', async (folder) => expect((await converted(folder)).notices).toEqual([]));

  const json = (change) => ({ 'tokenizer.json': change });
  const config = (values) => ({ 'tokenizer_config.json': set(values) });
  const added = (values) => config({ added_tokens_decoder: { 2: { content: '</s>', special: true, ...values } } });
  /** A later field of a protocol buffer overrules an earlier one. These are the normalizer's. */
  const normalizer = (...bytes) => ({
    'tokenizer.json': null,
    'tokenizer.model': Buffer.from([...tokenizerModel('llama2')['tokenizer.model'], 0x1a, bytes.length, ...bytes]),
  });
  const swap = ({ model: { vocab } }) => Object.assign(vocab, { a: vocab.e, e: vocab.a });

  test.each([
    ['Unicode NFC', 'qwen2', {}],
    ['where their case changes', 'tekken', {}],
    ['keeps capitals and accents', 'bert-cased', {}],
    ['keeps accents', 'bert', config({ strip_accents: false })],
    ['each Chinese character', 'bert', config({ tokenize_chinese_chars: false })],
    ['control characters', 'bert', json(({ normalizer }) => set({ clean_text: false })(normalizer))],
    ['add_prefix_space', 'gpt2', config({ add_prefix_space: true })],
    ['puts a space after each added or special token', 'mistral', {}],
    ['other tokens: "</s>"', 'llama2', added({ rstrip: true })],
    ['other tokens: "</s>"', 'llama2', added({ normalized: true })],
    ['disagree on add_bos_token', 'llama2', config({ add_bos_token: false })],
    ['normalizes text by', 'llama2', normalizer(0x12, 1, 0)],
    ['repeated spaces', 'llama2', normalizer(0x20, 1)],
    ['have different tokens', 'llama2', json(swap)],
    ['only the pairs in its merges', 'llama2', { ...json(({ model }) => model.merges.pop()), 'tokenizer.model': null }],
    ['only 100 merges', 'gpt2', json(({ model }) => model.merges.splice(100))],
    ["642 tokens for the model's 2000 rows", 'gpt2', { 'config.json': set({ vocab_size: 2000 }) }],
    ['will guess one', 'gpt2', { 'tokenizer_config.json': null, 'special_tokens_map.json': null }],
  ])('%s', async (words, folder, changes) => {
    const { notices } = await converted(folder, changes);
    expect(notices).toEqual([expect.stringContaining(words)]);
    expect(notices[0]).toMatch(/\.$/);
  });
});
