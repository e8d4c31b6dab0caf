// Cells that hold a whole vector, and cells with marks that only look like quotes and separators.
import Papa from 'papaparse';
import { open } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { readAll } from '../../support/model-io.js';
import { expectFailure } from '../../support/vitest/matchers.js';

async function read(text) {
  const model = await open({ text });
  const { data, shape } = await model.read(model.tensors[0].name);
  return { data: [...data], shape, notices: model.notices.join('\n') };
}

const vectorOf = (row) => [row + 0.5, -0.25, row + 0.125];
const matrixOf = (labels) => ({ data: labels.flatMap((_, row) => vectorOf(row)), shape: [labels.length, 3] });

describe('a vector in one cell', () => {
  const TOKENS = ['cat', '"', 'dog', '##s', ',', '1990', '"', '[PAD]', 'two words'];

  test.each([
    ['\t', ','],
    ['\t', ', '],
    ['\t', ';'],
    ['|', ','],
  ])('after %j, joined by %j, keeps every number', async (separator, joiner) => {
    const text = TOKENS.map((token, row) => `${token}${separator}${vectorOf(row).join(joiner)}\n`).join('');
    if (separator === '\t') expect(await read(text)).toMatchObject(matrixOf(TOKENS));
    expect(await read(text.replaceAll('"', 'q'))).toMatchObject(matrixOf(TOKENS));
  });

  test.each([
    ['a list', (v) => `[${v.join(', ')}]`],
    ['a tuple', (v) => `(${v.join(', ')})`],
    ['a NumPy array on two lines', ([a, b, c]) => `[ ${a}  ${b}\n  ${c}]`],
    ['NumPy scalars', (v) => `[${v.map((x) => `np.float32(${x})`).join(', ')}]`],
    ['a tensor', (v) => `tensor([${v.join(', ')}])`],
    ['bare numbers', (v) => v.join(' ')],
  ])('is read from CSV as %s', async (_, print) => {
    const rows = TOKENS.map((token, row) => [row, token, print(vectorOf(row))]);
    expect(await read(Papa.unparse([['', 'text', 'embedding'], ...rows]))).toEqual({
      ...matrixOf(TOKENS),
      notices: expect.stringMatching(/Skipped row 1.*\nRead each list in column 3 as a row, and skipped the other/),
    });
  });

  test.each(['Title,\n,\ntext,v\n', 'sep=,\ntext,v\n', 'Title\n', '# note\n', 'a,b\ntext,v\n'])(
    'is read below %j',
    async (above) => {
      const rows = TOKENS.map((_, row) => `t,"[${vectorOf(row).join(', ')}]"\n`).join('');
      expect(await read(above + rows)).toMatchObject(matrixOf(TOKENS));
    },
  );

  test('gives a tensor for each such column', async () =>
    expect(await readAll({ text: 'a,b\n"[1, 2]","[3, 4]"\n"[5, 6]","[7, 8]"' })).toEqual({
      a: [1, 2, 5, 6],
      b: [3, 4, 7, 8],
    }));

  test('is not taken for the data if it is a shape beside other numbers', async () =>
    expect((await read('name,shape,error\na,"[3, 4]",0.5\nb,"[5, 6]",0.25')).data).toEqual([0.5, 0.25]));

  test.each([
    ['', /row 2, column 2: the list of numbers is missing/],
    ['"[1.5, ...]"', /row 2, column 2: values were left out/],
    ['"[1.5, x]"', /row 2, column 2: "x" is not a number/],
    ['"[1.5, 2, 3]"', /row 3, column 2: this list has a length of 2, but that in row 2 has 3/],
  ])('is refused if it is %j', (cell, message) =>
    expectFailure(open({ text: `text,v\na,${cell}\nb,"[1.5, 2]"\nc,"[1.5, 2]"` }), 'INVALID_FILE', message),
  );

  test('after a space could be part of the label, which a notice says', async () =>
    expect((await read('cat 0.5,1.5,2.5\ndog 0.25,3.5,4.5')).notices).toMatch(/"cat 0.5".*first value, it was lost/));
});

describe('curly and full-width marks', () => {
  test.each([
    [['a', '“', 'b']],
    [['“', 'a', '”', '＂']],
    [['“Hello” he said', '“Hello there', 'he said”', 'x,“y”,z']],
    [['a', '，', '；', '｜']],
    [['你好，世界', '价格，3元', '他说，3', '一，二']],
  ])('are text in the labels %j', async (labels) => {
    const csv = Papa.unparse(labels.map((label, row) => [label, ...vectorOf(row)]));
    expect(await read(csv)).toMatchObject(matrixOf(labels));
    const json = JSON.stringify(labels.map((label, row) => ({ label, vector: vectorOf(row) })));
    expect(await read(json)).toMatchObject(matrixOf(labels));
  });

  test.each([
    '1，2\n3，4',
    'a，1,2\nb，3,4',
    '1,2\n3，4',
    '“1”,2\n“3”,4',
    '[[1，2]，[3，4]]',
    '{\n“w”: [\n1,\n2,\n3,\n4\n]\n}',
  ])('are punctuation in %j', async (text) => expect((await read(text)).data).toEqual([1, 2, 3, 4]));
});

describe('numbers that are skipped', () => {
  test.each([
    ['1 .5 .25\n2 .125 .75\n3 1.5 2.5', [3, 2], [3, 3]],
    ['id,a,b\n17,1.5,-2\n40,0.25,3.5', [2, 2], [2, 3]],
    ['sep=;\n1;0,5\n2;0,25\n3;1,5', [3], [3, 2]],
    ['0,1,2\n0.5,1.5,2.5\n0.25,1.25,2.25', [2, 3], [3, 3]],
    ['a,1,2\nb,3,4\ntotal,4,6', [2, 2], [3, 2]],
    ['[{"id": 7, "a": 0.5}, {"id": 9, "a": 1.5}]', [2], [2, 2]],
  ])('in %j are kept as the notice says', async (text, without, kept) => {
    const { shape, notices } = await read(text);
    expect(shape).toEqual(without);
    const [, line] = /put "(.*)" on the first line\.$/.exec(notices);
    expect(await read(`${line}\n${text}`)).toMatchObject({ shape: kept, notices: expect.not.stringContaining(line) });
  });
});

describe('a spreadsheet’s mark in place of a number', () => {
  test.each([
    ['#####\t1.5\t2\n3\t4\t5\n6\t7\t8', /row 1, column 1: "#####" is not a number\. Widen/],
    ['1 2 3\n##### 4 5\n6 7 8', /row 2, column 1.*Widen/],
    ['1,2,3\n4,5,6\n7,#####,#####', /row 3, column 2.*Widen/],
    ['a,b\n1,2\n########,########', /row 3, column 1.*Widen/],
    ['1.5,###\n2.5,###', /row 1, column 2.*Widen/],
    ['#####,1.5\n#####,2.5\n4,3.5', /row 1, column 1.*Widen/],
    ['1\n#####\n#####\n3', /row 2, column 1.*Widen/],
    ['1.5,2,cat\n#####,4,dog\n5,6,emu', /row 2, column 1.*Widen/],
    ['[1,\n#####,\n3]', /(row|line) 2.*#/],
    ['#NV;2,5\n#NV;3,5\n1,5;4,5', /row 1, column 1: "#NV"/],
    ['1,5;2\n#¡VALOR!;3\n2,5;4', /row 2, column 1: "#¡VALOR!"/],
  ])('in %j is an error', (text, message) => expectFailure(read(text), 'INVALID_FILE', message));

  test.each([
    '#####\n# run 2\n#####\n1\n2\n3\n4',
    '##### Results #####\n1 2\n3 4\n##########',
    '### step 100\n1 2\n3 4',
    '### results\n1\n2\n3\n4',
    'cat 1 2\n### 3 4',
  ])('is not seen in the comments or labels of %j', async (text) =>
    expect((await read(text)).data).toEqual([1, 2, 3, 4]),
  );
});
