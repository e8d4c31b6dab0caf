// Loads a saved analysis. Everything in it is checked, because plans and pages are made from it.
import * as v from 'valibot';
import { isRecord } from '../../core/arguments.js';
import { inWords, QuantscopeError, wrongArgument } from '../../core/errors.js';
import type { Analysis } from '../types/analysis.js';
import { parseLongJson } from './long-json.js';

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

function check(schema: v.GenericSchema, value: unknown, place = ''): void {
  const [issue] = v.safeParse(schema, value, { abortEarly: true }).issues ?? [];
  if (!issue) return;
  const steps = issue.path?.map(({ key }) => (typeof key === 'number' ? `[${key}]` : `.${key}`)) ?? [];
  const problem = issue.input === undefined ? 'is missing' : `must be ${issue.message}, but is ${inWords(issue.input)}`;
  throw invalid(`${(place + steps.join('')).slice(1)} ${problem}`);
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
  sensitivity: v.optional(magnitude),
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
  notices: v.optional(list(text)),
  estimate: mark,
  sample: v.optional(record({ rows: v.optional(count), share: v.optional(magnitude), seed: v.optional(number) })),
  weighted: mark,
  calibration: v.optional(
    record({ kind: v.picklist(['language', 'embedding'], 'language or embedding'), tokens: count, thin: mark }),
  ),
  // Each is checked apart, because checking makes a copy.
  tensors: list(v.unknown()),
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

const PIECE_BYTES = 2 ** 22;

/** Windows PowerShell saves redirected output as UTF-16, and editors add byte order marks. */
function* decode(bytes: Uint8Array): Generator<string> {
  const [first, second] = bytes;
  const encoding = first === 0xff || second === 0 ? 'utf-16le' : first === 0xfe || first === 0 ? 'utf-16be' : 'utf-8';
  const decoder = new TextDecoder(encoding, { fatal: true });
  try {
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
      yield decoder.decode(bytes.subarray(at, at + PIECE_BYTES), { stream: at + PIECE_BYTES < bytes.length });
    }
  } catch {
    throw invalid('it is not text in UTF-8 or UTF-16');
  }
}

function parseJson(json: string | ArrayBufferView): unknown {
  try {
    if (typeof json === 'string') return JSON.parse(json.trim());
    const pieces = decode(new Uint8Array(json.buffer, json.byteOffset, json.byteLength));
    return json.byteLength > PIECE_BYTES ? parseLongJson(pieces) : JSON.parse([...pieces].join('').trim());
  } catch (error) {
    if (error instanceof QuantscopeError) throw error;
    throw invalid(`it is not JSON (${(error as Error).message.replace(/\s+/g, ' ')})`);
  }
}

/** An analysis from the JSON that `JSON.stringify` made of it: as text, as a file's bytes, or already parsed. */
export function parseAnalysis(saved: string | Uint8Array | ArrayBuffer | object): Analysis {
  if (typeof saved !== 'string' && (typeof saved !== 'object' || saved === null)) {
    throw wrongArgument('analysis', 'JSON text, its bytes or an object', saved);
  }
  const json = saved instanceof ArrayBuffer ? new Uint8Array(saved) : saved;
  const value = typeof json === 'string' || ArrayBuffer.isView(json) ? parseJson(json) : json;
  if (!isRecord(value) || value.format !== 'quantscope-analysis') {
    throw invalid('it lacks "format": "quantscope-analysis"');
  }
  check(record({ version: count }), value);
  if (value.version !== 1) {
    const message = `The analysis is saved in version ${value.version}, and this quantscope reads version 1. Update it`;
    throw new QuantscopeError('UNSUPPORTED', message);
  }
  check(versionOne, value);
  for (const [index, item] of (value.tensors as unknown[]).entries()) check(tensor, item, `.tensors[${index}]`);
  checkAgreement(value as unknown as Analysis);
  return value as unknown as Analysis;
}
