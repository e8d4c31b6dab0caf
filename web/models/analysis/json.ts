// Loads a saved analysis. Everything in it is checked, because plans and pages are made from it.
import { isRecord } from '../../core/arguments.js';
import { inWords, QuantscopeError, wrongArgument } from '../../core/errors.js';
import type { Analysis } from '../types/analysis.js';

/** Throws unless the value at that path is right. */
type Check = (value: unknown, path: string) => void;

const invalid = (message: string) => new QuantscopeError('INVALID_FILE', `Not a valid saved analysis: ${message}`);

const is =
  (expected: string, test: (value: unknown) => boolean): Check =>
  (value, path) => {
    if (test(value)) return;
    throw invalid(value === undefined ? `${path} is missing` : `${path} must be ${expected}, but is ${inWords(value)}`);
  };

const text = is('a string', (value) => typeof value === 'string');
const number = is('a number', Number.isFinite);
const magnitude = is('a number from 0', (value) => Number.isFinite(value) && (value as number) >= 0);
const count = is('a whole number from 0', (value) => Number.isSafeInteger(value) && (value as number) >= 0);

const or =
  (allowed: undefined | null, check: Check): Check =>
  (value, path) =>
    value === allowed || check(value, path);
const optional = (check: Check) => or(undefined, check);
const mark = optional(is('true', (value) => value === true));

const list =
  (item: Check): Check =>
  (value, path) => {
    is('an array', Array.isArray)(value, path);
    for (const [index, member] of (value as unknown[]).entries()) item(member, `${path}[${index}]`);
  };

/** Other keys are let through: a later release may add some without changing the version. */
const record =
  (fields: Record<string, Check>): Check =>
  (value, path) => {
    is('an object', isRecord)(value, path);
    for (const [key, check] of Object.entries(fields)) {
      check((value as Record<string, unknown>)[key], path ? `${path}.${key}` : key);
    }
  };

const measurement = record({
  scheme: text,
  bytes: count,
  bitsPerValue: magnitude,
  maxError: magnitude,
  meanError: magnitude,
  rmse: magnitude,
  weightedRmse: optional(magnitude),
  cosine: number,
  sqnrDb: or(null, number),
  clipped: count,
  padding: magnitude,
  levels: count,
  levelsUsed: or(null, count),
  scale: optional(number),
  fallback: optional(text),
});
const unfit = record({ scheme: text, error: text, code: text });
const report: Check = (value, path) =>
  (isRecord(value) && value.error !== undefined ? unfit : measurement)(value, path);

const FLAG_FIELDS = new Map<unknown, Record<string, Check>>([
  ['non-finite', { count }],
  ['outliers', { axis: text, count, ratio: magnitude, channels: list(count) }],
  ['fallback', { scheme: text, fallback: text }],
  ['unfit', { scheme: text }],
]);
const flag: Check = (value, path) =>
  record({ kind: text, message: text, ...(isRecord(value) && FLAG_FIELDS.get(value.kind)) })(value, path);

const stats = record({
  count,
  min: number,
  max: number,
  mean: number,
  std: magnitude,
  kurtosis: number,
  zeros: count,
  nonFinite: count,
  histogram: record({ min: number, max: number, counts: list(count) }),
});

const tensor = record({
  name: text,
  shape: list(count),
  dtype: text,
  byteLength: count,
  kept: optional(text),
  scaleOf: optional(text),
  estimate: mark,
  stats: or(null, stats),
  reports: list(report),
  flags: list(flag),
});

const total = record({
  scheme: text,
  bytes: count,
  bitsPerValue: magnitude,
  maxError: magnitude,
  rmse: magnitude,
  sqnrDb: or(null, number),
  quantized: count,
  fallbacks: count,
  kept: count,
  unfit: count,
  worst: optional(text),
  estimate: mark,
});

const versionOne = record({
  schemes: list(text),
  source: record({ values: count, bytes: count }),
  estimate: mark,
  sample: optional(record({ rows: optional(count), share: optional(magnitude), seed: optional(number) })),
  weighted: mark,
  tensors: list(tensor),
  totals: list(total),
});

function checkAgreement({ schemes, tensors, totals }: Analysis): void {
  const checkSchemes = (entries: readonly { scheme: string }[], path: string) => {
    // A report has inferred keys written in, so only its format is sure to be the same.
    const inPlace = ({ scheme }: { scheme: string }, i: number) => scheme.split(':')[0] === schemes[i]?.split(':')[0];
    if (entries.length === schemes.length && entries.every(inPlace)) return;
    throw invalid(`${path} must have one entry for each of the schemes, in their order`);
  };
  const names = new Set<string>();
  for (const [index, { name, reports }] of tensors.entries()) {
    if (names.has(name)) throw invalid(`tensors[${index}] repeats the name ${inWords(name)}`);
    names.add(name);
    checkSchemes(reports, `tensors[${index}].reports`);
  }
  checkSchemes(totals, 'totals');
}

/** Windows PowerShell saves redirected output as UTF-16, and editors add byte order marks. */
function decode(bytes: Uint8Array): string {
  const [first, second] = bytes;
  const encoding = first === 0xff || second === 0 ? 'utf-16le' : first === 0xfe || first === 0 ? 'utf-16be' : 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw invalid('it is not text in UTF-8 or UTF-16');
  }
}

function parseJson(json: string): unknown {
  try {
    return JSON.parse(json.trim());
  } catch (error) {
    throw invalid(`it is not JSON (${(error as Error).message.replace(/\s+/g, ' ')})`);
  }
}

/** An analysis from the JSON that `JSON.stringify` made of it: as text, as a file's bytes, or already parsed. */
export function parseAnalysis(saved: string | Uint8Array | ArrayBuffer | object): Analysis {
  if (typeof saved !== 'string' && (typeof saved !== 'object' || saved === null)) {
    throw wrongArgument('analysis', 'JSON text, its bytes or an object', saved);
  }
  const bytes = saved instanceof ArrayBuffer ? new Uint8Array(saved) : saved;
  const json = ArrayBuffer.isView(bytes) ? decode(bytes as Uint8Array) : bytes;
  const value = typeof json === 'string' ? parseJson(json) : json;
  if (!isRecord(value) || value.format !== 'quantscope-analysis') {
    throw invalid('it lacks "format": "quantscope-analysis"');
  }
  count(value.version, 'version');
  if (value.version !== 1) {
    const message = `The analysis is saved in version ${value.version}, and this quantscope reads version 1. Update it`;
    throw new QuantscopeError('UNSUPPORTED', message);
  }
  versionOne(value, '');
  checkAgreement(value as unknown as Analysis);
  return value as unknown as Analysis;
}
