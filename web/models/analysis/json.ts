// Loads a saved analysis. Everything in it is checked, because plans and pages are made from it.
import * as v from 'valibot';
import { isRecord } from '../../core/arguments.js';
import { inWords, QuantscopeError, wrongArgument } from '../../core/errors.js';
import type { Analysis } from '../types/analysis.js';

const invalid = (message: string) => new QuantscopeError('INVALID_FILE', `Not a valid saved analysis: ${message}`);

// Each message is what the value must be.
const text = v.string('a string');
const number = v.custom<number>(Number.isFinite, 'a number');
const magnitude = v.pipe(number, v.minValue(0, 'a number from 0'));
const count = v.custom<number>((value) => Number.isSafeInteger(value) && Number(value) >= 0, 'a whole number from 0');
const mark = v.optional(v.literal(true, 'true'));
const list = (item: v.GenericSchema) => v.array(item, 'an array');
/** Other keys are let through: a later release may add some without changing the version. */
const record = (fields: v.ObjectEntries) => v.pipe(v.custom<object>(isRecord, 'an object'), v.object(fields));

function check(schema: v.GenericSchema, value: unknown): void {
  const [issue] = v.safeParse(schema, value, { abortEarly: true }).issues ?? [];
  if (!issue) return;
  const steps = issue.path?.map(({ key }) => (typeof key === 'number' ? `[${key}]` : `.${key}`)) ?? [];
  const problem = issue.input === undefined ? 'is missing' : `must be ${issue.message}, but is ${inWords(issue.input)}`;
  throw invalid(`${steps.join('').slice(1)} ${problem}`);
}

const measurement = record({
  scheme: text,
  bytes: count,
  bitsPerValue: magnitude,
  maxError: magnitude,
  meanError: magnitude,
  rmse: magnitude,
  weightedRmse: v.optional(magnitude),
  cosine: number,
  sqnrDb: v.nullable(number),
  clipped: count,
  padding: magnitude,
  levels: count,
  levelsUsed: v.nullable(count),
  scale: v.optional(number),
  fallback: v.optional(text),
});
const unfit = record({ scheme: text, error: text, code: text });
const report = v.lazy((value) => (isRecord(value) && value.error !== undefined ? unfit : measurement));

const flagWith = (fields: v.ObjectEntries) => record({ kind: text, message: text, ...fields });
const anyFlag = flagWith({});
const FLAGS = new Map<unknown, v.GenericSchema>([
  ['non-finite', flagWith({ count })],
  ['outliers', flagWith({ axis: text, count, ratio: magnitude, channels: list(count) })],
  ['fallback', flagWith({ scheme: text, fallback: text })],
  ['unfit', flagWith({ scheme: text })],
]);
const flag = v.lazy((value) => (isRecord(value) && FLAGS.get(value.kind)) || anyFlag);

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
  kept: v.optional(text),
  scaleOf: v.optional(text),
  uncounted: mark,
  estimate: mark,
  stats: v.nullable(stats),
  reports: list(report),
  flags: list(flag),
});

const total = record({
  scheme: text,
  bytes: count,
  bitsPerValue: magnitude,
  maxError: magnitude,
  rmse: magnitude,
  sqnrDb: v.nullable(number),
  quantized: count,
  fallbacks: count,
  kept: count,
  unfit: count,
  worst: v.optional(text),
  estimate: mark,
});

const versionOne = record({
  schemes: list(text),
  source: record({ values: count, bytes: count, quantized: v.optional(list(text)) }),
  estimate: mark,
  sample: v.optional(record({ rows: v.optional(count), share: v.optional(magnitude), seed: v.optional(number) })),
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
  check(record({ version: count }), value);
  if (value.version !== 1) {
    const message = `The analysis is saved in version ${value.version}, and this quantscope reads version 1. Update it`;
    throw new QuantscopeError('UNSUPPORTED', message);
  }
  check(versionOne, value);
  checkAgreement(value as unknown as Analysis);
  return value as unknown as Analysis;
}
