import { readFileSync } from 'node:fs';
import Papa from 'papaparse';
import { analysisToCsv, analyze, open, parseAnalysis } from 'quantscope/models';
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
