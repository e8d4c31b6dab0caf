import { open } from 'quantscope/models';
import { expect, test } from 'vitest';
import { bytesOf, file } from '../../support/bytes.js';
import { readAll } from '../../support/model-io.js';
import { expectFailure } from '../../support/vitest/matchers.js';

async function read(source) {
  const model = await open(typeof source === 'string' ? { text: source } : source);
  expect(model.tensors).toHaveLength(1);
  return { tensor: await model.read(model.tensors[0].name), notices: model.notices.join('\n') };
}

const tensorOf = (rows) => ({
  data: Float32Array.from(rows.flat(9)),
  shape: Array.isArray(rows[0]) ? [rows.length, rows[0].length] : [rows.length],
});
const MATRIX = [
  [1.5, -2],
  [0.25, 1234.5],
];

test.each([
  ['1.5,-2\n0.25,1234.5'],
  ['1.5, -2,\r\n0.25, 1234.5,\r\n\r\n'],
  ['1.5\t-2\r.25\t1.2345E+03\r\x1a'],
  ['  1.5   -2.\n +0.25\t 1234.5\n'],
  ['1,5;-2\n0,25;1.234,5'],
  ['1,5 -2\n0,25 1234,5'],
  ['1,5\t−2\n0,25\t1\u202f234,5'],
  ['"1,5","-2"\n"0,25","1234,5"'],
  ['1.5,(2)\n0.25,"1,234.5"'],
  ["1.5;2-\n0.25;1'234.5"],
  ['1.5D+00 -2.0D+00\n2.5D-01 1.2345D+03'],
  ['sep=;\n1,5;-2\n0,25;1234,5'],
  ['```csv\n１.５,\x1b[31m-2\x1b[0m\n0.25,1234.5\n```'],
  ['150%,-2\n25%,1234.5', /percentages/],
  ['a,b\n1.5,-2\n,\n0.25,1234.5', /row 1 \("a b"\)[\s\S]*blank row 3/],
  ['Layer 3 weights\n\n1.5 -2\n0.25 1234.5', /Layer 3 weights/],
  ['Layer 3\n1.5 -2\n0.25 1234.5', /Layer 3/],
  ['Weights, exported 2024\n1.5\t-2\n0.25\t1234.5', /Weights/],
  ['Model,gpt2\nDate,2024-01-02\n\nname,a,b\nx,1.5,-2\ny,0.25,1234.5\nSource: a test', /row 7/],
  ['Layer,3,,\nname,a,b,note\nx,1.5,-2,ok\ny,0.25,1234.5,', /column 1 \("name"\), 4/],
  ['# 2 by 2, "saved\n1.5,-2\n# 9,9\n0.25,1234.5', /row 1.*row 3/],
  ['token,a,b\n,-,-\n##ing,1.5,-2\n"a, ""b""\nc",0.25,1234.5', /"token"/],
  ['layer 1\t1.5\t-2\nlayer 2\t0.25\t1234.5', /text in column 1/],
  ['"\t1.5\t-2\nthe\t0.25\t1234.5', /text in column 1/],
  ['a;b,1.5,-2\nc;d,0.25,1234.5', /text in column 1/],
  ['date,a,b\n2024-01-02,1.5,-2\n2024-01-03,0.25,1234.5', /"date"/],
  [',0,1\n0,1.5,-2.0\n1,0.25,1234.5', /numbers the rows/],
  ['id,a,b\n17,1.5,-2\n40,0.25,1234.5', /"id".*numbers the rows/],
  ['      0       1\n0  1.50    -2.0\n1  0.25  1234.5', /numbers the rows/],
  ['"a" "b"\n"1" 1.5 -2\n"2" 0.25 1234.5', /numbers the rows/],
  ['| a | b |\n|---|--:|\n| 1.5 | -2 |\n| 0.25 | 1234.5 |', /row 1/],
  ['w[0],w[1]\n1.5,-2\nw[0],w[1]\n0.25,1234.5', /row 3/],
  ['x,1.5,-2\ny,0.25,1234.5\nTotal,1.75,1232.5', /Skipped row 3/],
  ['a,,b,notes\n1.5,,-2,\n0.25,,1234.5,', /empty column 2, 4 \("notes"\)/],
  ['7B,1.5,-2\n13B,0.25,1234.5', /text in column 1/],
  ['[[1.5, -2], ["0.25", 1234.5,],] // saved'],
  ['[1.5, -2]\n[0.25, 1234.5]\n'],
  ['[[ 1.5000e+00 -2.0000e+00]\n [ 2.5000e-01  1.2345e+03]]'],
  ['array([[1.5, -2.], [0.25, 1234.5]], shape=(2, 2), dtype=float32)'],
  [
    "Parameter containing:\ntensor([[1.5, -2.],\n  [0.25, 1234.5]], device='cuda:0', grad_fn=<AddBackward0>)",
    /Parameter/,
  ],
  ['tf.Tensor(\n[[1.5 -2. ]\n [0.25 1234.5]], shape=(2, 2), dtype=float32)'],
  ['[[np.float32(1.5), np.int64(-2)], (tensor(0.25), 1234.5)]'],
  ['w = [1.5 -2; 0.25 1234.5];', /w =/],
  ['{{1.5f, -2}, {0.25f, 1234.5f}}'],
  ['{"dims": [2, 2], "data": {"0": 1.5, "1": -2, "2": 0.25, "3": 1234.5}}'],
  ['[{"name": "x", "a": 1.5, "b": -2}, {"b": 1234.5, "a": 0.25, "name": "y"}]', /"name"/],
  ['{"id": 1, "embedding": [1.5, -2]}\n{"id": 2, "embedding": [0.25, 1234.5]}', /"id"/],
  ['[["a", "b"], [1.5, -2], [0.25, 1234.5]]', /row 1/],
])('%j is the same matrix', async (text, notice = /^$/) => {
  expect(await read(text)).toEqual({ tensor: tensorOf(MATRIX), notices: expect.stringMatching(notice) });
});

test.each([
  ['1, 2, 3', [1, 2, 3]],
  [
    '1,2,3\n4,5,6',
    [
      [1, 2, 3],
      [4, 5, 6],
    ],
  ],
  ['7', [7]],
  ['1\n2\n3\n', [1, 2, 3]],
  ['(1, 2, 3)', [1, 2, 3]],
  ['[1 2\n 3 4]', [1, 2, 3, 4]],
  ['[ True False]', [1, 0]],
  ['Float32Array(2) [ 1, 2 ]', [1, 2], /Float32Array/],
  ['nan -inf 1e-60 -0', [Number.NaN, Number.NEGATIVE_INFINITY, 0, -0]],
  ['[NaN, Infinity]', [Number.NaN, Number.POSITIVE_INFINITY]],
  ['1,5\n0,05\n-2', [1.5, 0.05, -2], /decimal comma/],
  ['sep=;\n1,5\n2,5', [1.5, 2.5]],
  [
    '1,5\n2,5',
    [
      [1, 5],
      [2, 5],
    ],
    /two numbers/,
  ],
  [
    'a,b\n1,5\n2,5',
    [
      [1, 5],
      [2, 5],
    ],
    /row 1/,
  ],
  ['1,234;0,5', [1.234, 0.5]],
  ['1,234;0.5', [1234, 0.5], /thousands/],
  ['0,1,2\n0.5,1.0,2.0', [0.5, 1, 2], /Skipped row 1/],
  [
    '0,1,2\n3,4,5.5',
    [
      [0, 1, 2],
      [3, 4, 5.5],
    ],
  ],
  ['0,0.5\n1,0.25\n2,4.0', [0.5, 0.25, 4], /numbers the rows/],
  [
    '1,7,7\n2,8,8\n3,9,9',
    [
      [1, 7, 7],
      [2, 8, 8],
      [3, 9, 9],
    ],
    /Kept column 1/,
  ],
  ['the 1.5\n1990 2.5\n, 3.5\nof 4.5\nand 5.5', [1.5, 2.5, 3.5, 4.5, 5.5], /text in column 1/],
  ['token,a\nthe,1.5\nof,2.5\n1990,3.5\nand,4.5', [1.5, 2.5, 3.5, 4.5], /"token"/],
  ['sum,1.5\ntotal,0.25', [1.5, 0.25], /Kept row 2/],
])('%j is %j', async (text, rows, notice = /^$/) => {
  expect(await read(text)).toEqual({ tensor: tensorOf(rows), notices: expect.stringMatching(notice) });
});

test.each([
  ['1,2,3\n4,5', /row 2, column 3: .*missing/],
  ['1,2\n3,4,5\n6,7', /row 2, column 3: .*longer/],
  ['1,,2', /row 1, column 2: .*missing/],
  [',1,2\n3,4,5', /row 1, column 1: .*missing/],
  ['0 1\n5 6 7\n8 9 9', /row 1, column 3: .*missing/],
  ['1\t\t3\n4\t5\t', /row 1, column 2: .*missing/],
  ['1,x,3\n4,5,6', /row 1, column 2: "x"/],
  ['1,2,3\n4,5,six', /row 2, column 3: "six"/],
  ['1,2\nfoo,bar\n3,4', /row 2, column 1: "foo"/],
  ['1,2\n3,4\n5,6\nx,8', /row 4, column 1: "x"/],
  ['1,2\nx,4', /row 2, column 1: "x"/],
  ['1 2 x 4', /row 1, column 3: "x"/],
  ['1 2 3\n4 5 six', /row 2, column 3: "six"/],
  ['1.5\n2.5\n3..5', /row 3, column 1/],
  ['1.5.1,2\n2.5.1,3x', /row 2, column 2/],
  ['#N/A,2\n3,4', /row 1, column 1: "#N\/A"/],
  ['0x10 2\n3 4', /row 1, column 1/],
  ['cat,1.5\ndog,1,2\nfox,3,4', /row 1, column 3/],
  ['cat,1,2\ndog,3,4\nfox,,', /row 3, column 2/],
  ['1,234;5,678', /row 1, column 1: .*ambiguous/],
  ['1.5;2\n3;4,5', /row 2, column 2: .*decimal comma/],
  ['1,5\n2\n3,5', /row 2, column 2: .*sep=;/],
  ['weight\n1,5\n2,5', /row 2, column 1: .*sep=;/],
  ['1,5, 2,5', /row 1, column 1: .*decimal commas/],
  ['a,"b\n1,2\n3,4', /row 1, column 2: .*quote/],
  ['1 2 ... 8 9', /row 1, column 3: .*left out/],
  ['tensor([1., 2.,  ..., 9.])', /row 1, column 18 .*left out/],
  ['[[1, 2],\n [3]]', /row 2, column 2: .*1 values/],
  ['[[1, 2], [3, null]]', /row 2, column 2: .*missing/],
  ['[[1, 2], 3]', /row 2: expected a list/],
  ['[[1, 2],\n [3, 4', /row 2, column 7 .*truncated/],
  ['[1,,2]', /row 1, column 4/],
  ['[1,5 2,5]', /decimal mark/],
  ['[1,5; 2,5]', /decimal mark/],
  ['[1.+2.j 3.+0.j]', /column 1: .*not a number/],
  ['array([1], 2)', /column 12/],
  ['{"a": [1], "a": [2]}', /"a" occurs twice/],
  ['{"w": [[1], ["x"]]}', /in "w", row 2, column 1/],
  ['{"shape": [3], "data": [1, 2]}', /\[3\] does not hold/],
  ['{"layers": 12}', /no list or table of numbers/],
  ['just words', /row 1, column 1: "just" is not a number/],
  [' \n', /no list or table/],
])('%j is refused', (text, message) => expectFailure(open({ text }), 'INVALID_FILE', message));

test.each(['1,2\n3,1e39', '[[1, 2], [3, 1e999]]'])('%j is too large', (text) =>
  expectFailure(open({ text }), 'OVERFLOW', /row 2, column 2/),
);

test('every usual encoding', async () => {
  const text = 'café,a,b\r\nx,1.5,-2\r\ny,0.25,1234.5\r\n';
  const forms = [Buffer.from(text, 'latin1')];
  for (const marked of [text, `\ufeff${text}`]) {
    const utf32 = () => bytesOf(Uint32Array.from(marked, (char) => char.codePointAt(0)));
    const utf16 = () => Buffer.from(marked, 'utf16le');
    forms.push(Buffer.from(marked), utf16(), utf16().swap16(), utf32(), utf32().swap32());
  }
  for (const bytes of forms) {
    expect(await read(file('w.csv', bytes))).toEqual({
      tensor: tensorOf(MATRIX),
      notices: expect.stringMatching(/café/),
    });
  }
});

test('an object holds several tensors, and so do several files', async () => {
  const text = '{"fc": {"w": [[1, 2]], "b": [3]}, "__proto__": [4], "name": "net"}';
  expect(Object.entries(await readAll({ text }))).toEqual([
    ['fc.w', [1, 2]],
    ['fc.b', [3]],
    ['__proto__', [4]],
  ]);
  expect(await readAll({ text: "OrderedDict([('w', tensor([1.])), ('b', tensor([2.]))])" })).toEqual({
    w: [1],
    b: [2],
  });
  expect(await readAll([file('a.csv', '1'), file('b.json', '[2]')])).toEqual({ a: [1], b: [2] });
  expect((await read('[[[1], [2]], [[3], [4]]]')).tensor.shape).toEqual([2, 2, 1]);
});
