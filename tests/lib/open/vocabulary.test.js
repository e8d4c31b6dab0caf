import Papa from 'papaparse';
import { open } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { expectFailure } from '../../support/vitest/matchers.js';

async function read(text) {
  const model = await open({ text });
  return { ...(await model.read('tensor')), notices: model.notices.join('\n') };
}

const WORDS = ['the', 'of', 'and', 'cat', 'dog', 'is'];
const TOKENS = [
  ...['"', '“', '""', '"a', "'", '#', '##ing', '//', '%', ',', '1,000', 'a;', '|', '[PAD]', '[', '[1]', '{', '1990'],
  ...['nan', 'total', '...', '１２', '---', '>>>', 'N/A', '\u00a0', '\u3000', '\u0085', '\u2028', '\u200b'],
  ...['.\u00a0.\u00a0.', '1\u00a01/2', 'a\u20035'],
];

const vectorsOf = (tokens, size) => tokens.map((_, row) => Array.from({ length: size }, (_, i) => row - i / 4 + 0.125));

function linesOf(tokens, size, separator) {
  const vectors = vectorsOf(tokens, size);
  const text = tokens.map((token, row) => `${[token, ...vectors[row]].join(separator)}\n`).join('');
  return { text, data: Float32Array.from(vectors.flat()) };
}

describe.each([
  ['tabs', '\t', false],
  ['spaces', ' ', false],
  ["tabs below word2vec's header", '\t', true],
  ["spaces below word2vec's header", ' ', true],
])('a vocabulary with %s', (_, separator, hasHeader) => {
  async function expectWhole(tokens, size) {
    const { text, data } = linesOf(tokens, size, separator);
    expect((await read(hasHeader ? `${tokens.length} ${size}\n${text}` : text)).data).toEqual(data);
  }

  test.each(TOKENS)('keeps the row of %j, wherever it is', async (token) => {
    for (const size of [1, 3]) {
      await expectWhole([token, ...WORDS], size);
      await expectWhole([...WORDS, token], size);
      await expectWhole(['a', token, ...WORDS, token, 'b'], size);
    }
  });

  test('keeps every row among all such tokens', () =>
    expectWhole([...WORDS, ...TOKENS, 'at name@example.com', ...TOKENS.map((token) => `##${token}`), ...WORDS], 3));

  test.each([
    ['1990 0.5', /row [78], column 3: .*missing/],
    ['fox 0.5 1.5 2.5', /row [78], column 4: .*(longer|more than)/],
    ['fox 0.5 1.5x', /row [78], column 3: "1.5x"/],
  ])('refuses the row %j', (row, message) => {
    const { text } = linesOf(WORDS, 2, separator);
    const whole = `${hasHeader ? '13 2\n' : ''}${text}${row.replaceAll(' ', separator)}\n${text}`;
    return expectFailure(open({ text: whole }), 'INVALID_FILE', message);
  });
});

test.each([
  ['2 2\na 1 2\ntotal 1 2', [1, 2, 1, 2], /word2vec/],
  ['5 2\na 1 2 \nb 3 4 ', [1, 2, 3, 4], /declares 5 rows, but the text has 2/],
  ['2 2\n17 1 2\n40 3 4', [1, 2, 3, 4], /word2vec/],
  ['2 2\nWindows 95\t1\t2\nb\t3\t4', [1, 2, 3, 4], /word2vec/],
  ['2 1\n5 6\n7 8', [2, 1, 5, 6, 7, 8], /^$/],
  ['a 1 2\n\u00a0 3 4\nb 5 6', [1, 2, 3, 4, 5, 6], /label in row 2 as blank/],
  ['1\t2\t"\n3\t4\ta\n5\t6\t"', [1, 2, 3, 4, 5, 6], /quote in row 1 as text/],
  ['",1,2\na,3,4\n##",5,6', [1, 2, 3, 4, 5, 6], /quote in row 1 as text/],
  ['"a\nb,7,8\nc",1,2\nd,3,4', [1, 2, 3, 4], /quotes in row 1 as one cell/],
  ['1 2\u20283 4\n', [1, 2, 3, 4], /^$/],
  ['>>> w\narray([1, 2])\n>>> ', [1, 2], /before the numbers/],
  ['tensor([1., 2.])>>>\n>>>\n', [1, 2], /^$/],
  ['Out[3]: [1, 2]\n\nIn [4]: ', [1, 2], /before the numbers/],
  ['1 2\n3 4\n>>>', [1, 2, 3, 4], /^$/],
])('%j is %j', async (text, values, notice) =>
  expect(await read(text)).toMatchObject({ data: Float32Array.from(values), notices: expect.stringMatching(notice) }),
);

test.each([',', ';', '\t'])('quoted cells with line breaks stay whole between %j', async (delimiter) => {
  const notes = [
    'a\nb',
    'say "hi"\n\nthere',
    `a${delimiter}b\nc${delimiter}d`,
    '"',
    '\n',
    `x\ny${delimiter}7\nz`,
    'a\n# b',
  ];
  const vectors = vectorsOf(notes, 2);
  for (const column of [0, 1, 2]) {
    for (const quotes of [false, true]) {
      const rows = vectors.map((vector, row) => vector.toSpliced(column, 0, notes[row]));
      expect((await read(Papa.unparse(rows, { delimiter, quotes }))).data).toEqual(Float32Array.from(vectors.flat()));
    }
  }
});
