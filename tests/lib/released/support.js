// The tests in this folder hold what release 0.1.0 offers. They use only the package's public entry points and files
// that it saved. An addition passes them; if one fails, mend the product and not the test.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';

export const fromRoot = (path) => fileURLToPath(new URL(`../../../${path}`, import.meta.url));
export const saved = (name) => JSON.parse(readFileSync(fromRoot(`tests/data/v1/${name}`), 'utf8'));
export const SOURCE = fromRoot('tests/data/v1/plans/source.gguf');

export const bytesOf = async (stream) => Buffer.from(await new Response(stream).arrayBuffer());

/** `paths` has spaces between, such as `shape stats.min`. */
export function expectFields(value, paths) {
  const at = (path) => path.split('.').reduce((part, key) => part?.[key], value);
  expect(paths.split(/\s+/).filter((path) => at(path) === undefined)).toEqual([]);
}

export const MEASUREMENT = `scheme bytes bitsPerValue maxError meanError rmse cosine sqnrDb clipped padding levels
  levelsUsed`;
export const STATS = 'count min max mean std kurtosis zeros nonFinite histogram.min histogram.max histogram.counts';

export function expectAnalysis(analysis) {
  expect(analysis).toMatchObject({ format: 'quantscope-analysis', version: 1 });
  expectFields(analysis, 'schemes source.values source.bytes tensors.1.kept');
  expectFields(analysis.tensors[0], 'name shape dtype byteLength flags');
  expectFields(analysis.tensors[0].stats, STATS);
  expectFields(analysis.tensors[0].reports[0], MEASUREMENT);
  expectFields(
    analysis.totals[0],
    'scheme bytes bitsPerValue maxError rmse sqnrDb quantized fallbacks kept unfit worst',
  );
}

/** Later columns go at the end. */
export const CSV_HEADER = new RegExp(
  '^tensor,shape,dtype,storedBytes,kept,estimate,scheme,fallback,bytes,bitsPerValue,sqnrDb,rmse,weightedRmse,' +
    'maxError,meanError,cosine,clipped,min,max,mean,std,kurtosis,zeros,nonFinite,outlierRows,outlierColumns,error[,\r]',
);
