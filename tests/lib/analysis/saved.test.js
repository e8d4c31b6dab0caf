import { constants } from 'node:buffer';
import { readFileSync } from 'node:fs';
import Papa from 'papaparse';
import { analysisToCsv, analyze, open, parseAnalysis, serializeAnalysis } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { mixedModel, weight } from '../../support/models.js';
import { safetensors } from '../../support/safetensors.js';

const VERSION_1 = readFileSync(new URL('../../data/analysis-v1.json', import.meta.url), 'utf8');
const refusal = (code, message) => expect.objectContaining({ code, message: expect.stringMatching(message) });

describe('JSON', () => {
  test('an analysis loads again', async () => {
    const options = { sample: 4, importance: { narrow: Array(64).fill(2) } };
    const analysis = await analyze(await open(mixedModel()), 'q4_k fixed8 fp32 keep int8:axis=2', options);
    expect(parseAnalysis(JSON.stringify(analysis))).toStrictEqual(analysis);
  });

  test('version 1 loads, in the encodings that editors and shells save', () => {
    const wide = (text) => Buffer.from(text, 'utf16le');
    const marked = `\ufeff${VERSION_1}`;
    const forms = [marked, Buffer.from(marked), wide(marked), wide(VERSION_1), wide(marked).swap16()];
    for (const form of forms) expect(parseAnalysis(form)).toEqual(JSON.parse(VERSION_1));
    expect(parseAnalysis(VERSION_1).tensors.flatMap(({ flags }) => flags.map(({ kind }) => kind))).toContain(
      'outliers',
    );
  });

  test.each([
    [(saved) => delete saved.tensors[0].reports[0].bytes, /tensors\[0\]\.reports\[0\]\.bytes is missing/],
    [(saved) => Object.assign(saved.tensors[1].stats, { std: '1' }), /tensors\[1\]\.stats\.std must be a number/],
    [(saved) => Object.assign(saved.totals[0], { bytes: -1 }), /totals\[0\]\.bytes must be a whole number/],
    [(saved) => saved.tensors[0].reports.reverse(), /tensors\[0\]\.reports must have one entry for each/],
    [(saved) => saved.tensors.push(saved.tensors[0]), /repeats the name/],
    [(saved) => delete saved.format, /lacks "format"/],
  ])('damage is placed: %s', (damage, message) => {
    const saved = JSON.parse(VERSION_1);
    damage(saved);
    expect(() => parseAnalysis(JSON.stringify(saved))).toThrow(refusal('INVALID_FILE', message));
  });

  test('a cut file and a later version are told apart', () => {
    expect(() => parseAnalysis(VERSION_1.slice(0, 300))).toThrow(refusal('INVALID_FILE', /not JSON/));
    expect(() => parseAnalysis({ ...JSON.parse(VERSION_1), version: 2 })).toThrow(refusal('UNSUPPORTED', /version 2/));
  });
});

describe('in pieces', () => {
  /** Version 1's first tensor, again and again under names that could be taken for JSON's own marks. */
  function repeated(count, extra = {}) {
    const saved = JSON.parse(VERSION_1);
    const tensors = Array.from({ length: count }, (_, i) => ({ ...saved.tensors[0], name: `é"}]\\${i}\\`, ...extra }));
    return { ...saved, tensors };
  }
  const LONG = repeated(6000);

  test('the text is that of JSON.stringify and of analysisToCsv', () => {
    const [json, csv] = [[...serializeAnalysis(LONG)], [...serializeAnalysis(LONG, 'csv')]];
    expect(json.join('') === JSON.stringify(LONG)).toBe(true);
    expect(csv.join('') === analysisToCsv(LONG)).toBe(true);
    expect(csv.every((piece) => piece.endsWith('\r\n'))).toBe(true);
    expect(Math.max(...[...json, ...csv].map(({ length }) => length))).toBeLessThan(100_000);
    expect(() => serializeAnalysis(LONG, 'xml')).toThrow(refusal('INVALID_ARGUMENT', /"json" or "csv"/));
    expect(() => serializeAnalysis('{}')).toThrow(refusal('INVALID_ARGUMENT', /analysis must be/));
  });

  test('a long file loads, and its damage is found', () => {
    const text = JSON.stringify(LONG);
    expect(text.length).toBeGreaterThan(2 ** 22);
    for (const bytes of [Buffer.from(text), Buffer.from(`\ufeff${JSON.stringify(LONG, null, 1)}\r\n`, 'utf16le')]) {
      expect(JSON.stringify(parseAnalysis(bytes)) === text).toBe(true);
    }
    const last = text.lastIndexOf('{"name"');
    for (const [damaged, message] of [
      [text.slice(0, -5000), /cut short/],
      [`${text}{}`, /not JSON/],
      [text.slice(0, last - 1) + text.slice(last), /not JSON/],
      [`${text.slice(0, last + 1)},${text.slice(last + 1)}`, new RegExp(`starts at character ${last + 1}\\)`)],
      [`${text.slice(0, last)}{"n${text.slice(last + 6)}`, /tensors\[5999\]\.name is missing/],
    ]) {
      expect(() => parseAnalysis(Buffer.from(damaged))).toThrow(refusal('INVALID_FILE', message));
    }
  });

  test('an analysis that is longer than any string is saved and loaded', () => {
    const kept = 'x'.repeat(2 ** 20);
    const count = Math.ceil(constants.MAX_STRING_LENGTH / kept.length);
    const bytes = Buffer.allocUnsafe(count * (kept.length + 10_000));
    let length = 0;
    for (const piece of serializeAnalysis(repeated(count, { kept }))) length += bytes.write(piece, length);
    expect(length).toBeGreaterThan(constants.MAX_STRING_LENGTH);
    const { tensors } = parseAnalysis(bytes.subarray(0, length));
    expect(tensors.filter((tensor) => tensor.kept === kept)).toHaveLength(count);
  });
});

describe('CSV', () => {
  const rowsOf = (analysis) => Papa.parse(analysisToCsv(analysis), { header: true, skipEmptyLines: true }).data;

  test('has a row for each tensor and scheme, with numbers in full', async () => {
    const analysis = await analyze(await open(mixedModel()), 'q4_k int4:block=8,scale=f16', { sample: 4 });
    const rows = rowsOf(analysis);
    const { stats, reports } = analysis.tensors[1];
    expect(rows).toHaveLength(14);
    expect(rows[2]).toMatchObject({
      tensor: 'narrow',
      shape: '[9 64]',
      fallback: 'q5_0',
      bytes: '396',
      estimate: 'true',
    });
    expect(rows[3]).toMatchObject({ scheme: reports[1].scheme, rmse: String(reports[1].rmse), min: String(stats.min) });
    expect(rows[6].kept).toBe('vector');
  });

  test.each([
    ['=1+1', "'=1+1"],
    ['+1', "'+1"],
    ['-1\nx', "'-1\nx"],
    ['@SUM(A1)', "'@SUM(A1)"],
    [' =1', "' =1"],
    ['\tx', "'\tx"],
    ['a;=1+1', "a;'=1+1"],
    ['a "b", c-d', 'a "b", c-d'],
  ])('the name %j cannot act as a formula', async (name, cell) => {
    const analysis = await analyze(await open(safetensors([weight(name, [2, 2])])), 'int8');
    expect(rowsOf(analysis).map(({ tensor }) => tensor)).toEqual([cell]);
  });
});
