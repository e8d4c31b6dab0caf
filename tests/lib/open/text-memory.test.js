import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { open } from 'quantscope/models';
import { expect, test } from 'vitest';
import { file } from '../../support/bytes.js';
import { fromRoot } from '../../support/folders.js';
import { LONG_TEXTS } from '../../support/long-texts.js';
import { folderWith } from '../../support/vitest/files.js';
import { expectFailure } from '../../support/vitest/matchers.js';

const SCALE = 1 / 20;
/** That share of 512 MB, and what Node and the library take before they open anything. */
const HEAP_MB = Math.ceil(512 * SCALE) + 8;

const PRINT_SHAPE = `import { open } from 'quantscope/models';
console.log(JSON.stringify((await open(process.argv[1])).tensors[0].shape));`;

test.each(Object.keys(LONG_TEXTS))('%s opens in a small heap', async (name) => {
  const [text, shape] = LONG_TEXTS[name](SCALE);
  const path = join(folderWith({ 'long.txt': text }), 'long.txt');
  const flags = [`--max-old-space-size=${HEAP_MB}`, '--max-semi-space-size=1', '--input-type=module'];
  const { stdout } = await promisify(execFile)(process.execPath, [...flags, '-e', PRINT_SHAPE, path], {
    cwd: fromRoot(''),
  });
  expect(JSON.parse(stdout)).toEqual(shape);
});

test.each([
  [200_001, '[1]', /200000 tensors/],
  [1_000_001, '1', /1000000 names/],
])('an object of %i members such as %s is refused', (count, value, message) => {
  const text = `{${Array.from({ length: count }, (_, i) => `w${i}:${value}`)}}`;
  return expectFailure(open({ text }), 'LIMIT_EXCEEDED', message);
});

test.each(['utf8', 'utf16le'])('%s is read the same wherever its pieces end', async (encoding) => {
  // The line's length is odd, so that each of its bytes comes to be the last of a piece.
  const line = '語\t\x1b[31m−１.5\x1b[0m\t2.0\r\n';
  expect([Buffer.byteLength(line) % 2, line.length % 2]).toEqual([1, 1]);
  const model = await open(file('w.tsv', Buffer.from(line.repeat(40_000), encoding)));
  expect(model.notices).toEqual(['Skipped the text in column 1.']);
  const { data, shape } = await model.read('w');
  expect(shape).toEqual([40_000, 2]);
  expect(data.findIndex((value, i) => value !== (i % 2 ? 2 : -1.5))).toBe(-1);
});
