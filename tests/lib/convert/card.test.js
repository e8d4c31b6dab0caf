// The general.* settings of a converted model.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../../support/vitest/files.js';
import { saying } from '../../support/vitest/matchers.js';
import { converted, convertedFrom, filesOf } from './support.js';

const withCard = (text) => converted('llama', { files: { 'README.md': text } });
const keysUnder = (prefix, { metadata }) =>
  Object.fromEntries(Object.entries(metadata).filter(([key]) => key.startsWith(prefix)));

test.each([
  '---\nlicense: apache-2.0\n---\n# A model',
  '\uFEFF---\r\ntags:\r\n- text\r\nlicense: apache-2.0 \r\nlanguage: en\r\n---\r\n',
  '\n--- \nlicense: "apache-2.0"  # See below\n---',
  "---\nlicense: 'apache-2.0'\nlicense_name:\n---",
  '---\nlicense: apache-2.0 # See below\n# A comment\ndata:\n  license: mit\n---\nlicense: gpl\n---',
  '---\nlicense:\n- apache-2.0\ntags:\n- text\n---',
])('%j gives the licence', async (card) => {
  const model = await withCard(card);
  expect(keysUnder('general.license', model)).toEqual({ 'general.license': 'apache-2.0' });
  expect(model.notices).toEqual([]);
});

test.each([
  ['latin1', ''],
  ['utf16le', '\uFEFF'],
])('a card in %s gives its licence', async (encoding, mark) => {
  const model = await withCard(Buffer.from(`${mark}---\nlicense: mit\n---\nUn modèle entraîné`, encoding));
  expect(model.metadata['general.license']).toBe('mit');
});

test.each([' ', ' >-\n  '])("a licence of the maker's own has its name and its link, after %j", async (gap) => {
  const link = 'https://example.com/terms#use';
  const model = await withCard(`---\nlicense_name: Research only\nlicense: other\nlicense_link:${gap}${link}\n---`);
  expect(keysUnder('general.license', model)).toEqual({
    'general.license': 'other',
    'general.license.name': 'Research only',
    'general.license.link': link,
  });
});

test.each([
  '',
  'license: mit',
  '# A model\n---\nlicense: mit\n---',
  '<div>A model</div>',
  '---\nlicense: mit',
  '---\nlicense: null\n---',
])('%j gives no licence', async (card) => {
  const model = await withCard(card);
  expect([keysUnder('general.license', model), model.notices]).toEqual([{}, []]);
});

test.each(['[mit, gpl]', '\n- mit\n- gpl', 'mit\n  or gpl', '*other', '"m\\x69t"'])(
  'the licence %j is left out, with a notice',
  async (value) => {
    const model = await withCard(`---\nlicense: ${value}\n---`);
    expect([keysUnder('general.license', model), model.notices]).toEqual([{}, [saying('no general.license')]]);
  },
);

test.each(['tiny-chat', 'models--someone--tiny-chat/snapshots/0a1b2c'])(
  'the folder %s names the model',
  async (path) => {
    const files = Object.entries(filesOf('llama')).map(([name, content]) => [`${path}/${name}`, content]);
    const model = await convertedFrom(join(folderWith(Object.fromEntries(files)), path));
    expect(model.metadata['general.name']).toBe('tiny-chat');
  },
);

test('generation_config.json gives the defaults for sampling', async () => {
  const config = JSON.stringify({ temperature: 0.5, top_k: 20, top_p: null, do_sample: true });
  const model = await converted('llama', { files: { 'generation_config.json': config } });
  expect(keysUnder('general.sampling', model)).toEqual({ 'general.sampling.temp': 0.5, 'general.sampling.top_k': 20 });
});
