// The bundled texts are mixed, separate from each other, and credited.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { bundledText } from '../../../dist/lib/run/text/bundled.js';
import { fromRoot } from '../../support/folders.js';

const texts = { evaluation: await bundledText('evaluation'), calibration: await bundledText('calibration') };

const KINDS = {
  prose: /^[A-Z][ -~]{300}/m,
  dialogue: /^["“].*["”]\n["“]/m,
  code: /^def .*\n {4}/m,
  Chinese: /\p{Script=Han}{10}/u,
  French: /\b(est|une|les)\b.*é/,
};

test.each(Object.entries(texts))('the %s text has every kind near its start', (_, text) => {
  expect(Buffer.byteLength(text)).toBeGreaterThan(45_000);
  expect(Buffer.byteLength(text)).toBeLessThan(65_000);
  for (const [kind, pattern] of Object.entries(KINDS)) expect(text.slice(0, 10_000), kind).toMatch(pattern);
  expect(text).toBe(text.normalize('NFC'));
  expect(text).not.toMatch(/\r|\ufffd|\n{3}/);
});

test('the calibration text shares no run of 50 characters with a text for evaluation', () => {
  const squeeze = (text) => text.replace(/\s+/g, ' ');
  const runsOf = (text) => Array.from({ length: text.length - 49 }, (_, i) => text.slice(i, i + 50));
  const seen = new Set(runsOf(squeeze(texts.calibration)));
  for (const text of [texts.evaluation, readFileSync(fromRoot('tests/data/quality/evaluation.txt'), 'utf8')]) {
    expect(runsOf(squeeze(text)).filter((run) => seen.has(run))).toEqual([]);
  }
});

test.each(['Cyrillic', 'Arabic', 'Devanagari'])('only the evaluation text has %s', (script) => {
  const letter = new RegExp(`\\p{Script=${script}}`, 'u');
  expect(texts.evaluation).toMatch(letter);
  expect(texts.calibration).not.toMatch(letter);
});

test("the package's licences have the texts' credits and the tokenizer's library", () => {
  const licences = readFileSync(fromRoot('dist/lib/LICENSES.txt'), 'utf8');
  expect(licences).toContain(readFileSync(fromRoot('web/run/text/bundled/CREDITS.md'), 'utf8'));
  expect(licences).toContain('@huggingface/tokenizers');
});
