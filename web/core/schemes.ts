// Schemes, as C++ parses them and lays them out.
import { isRecord } from './arguments.js';
import type { Engine } from './engine/engine.js';
import { wrongArgument } from './errors.js';
import { FORMATS } from './format-table.js';
import { refuseMix } from './mixes.js';
import type { FormatInfo } from './types.js';

/** How long each array of an encoded tensor is. */
export interface Layout {
  scheme: string;
  bits: number;
  /** Whether `scheme` and `data` are final. If not, only encoding the values can tell them. */
  settled: boolean;
  /** Whether each column has parameters of its own. */
  perColumn: boolean;
  /** Codes in `data` that stand for no value. */
  padding: number;
  /** The least it can be, where there are widths. */
  data: number;
  scales: number;
  zeroPoints: number;
  offsets: number;
  widths: number;
  globalScale: boolean;
  /** An index into f32, f16, bf16, e8m0, e4m3. */
  scaleType: number;
  /** What all but `data` take, at their stored types. */
  parameterBytes: number;
}

/** A scheme string or object, in the notation. It is not parsed yet. */
export function toNotation(scheme: unknown): string {
  if (typeof scheme === 'string') {
    refuseMix(scheme);
    return scheme;
  }
  if (!isRecord(scheme) || typeof scheme.format !== 'string') {
    throw wrongArgument('scheme', "a string such as 'int8', or an object such as { format: 'int8' }", scheme);
  }
  refuseMix(scheme.format);
  const settings = Object.entries(scheme)
    .filter(([key, value]) => key !== 'format' && value !== undefined)
    .map(([key, value]) => {
      const isOneValue = typeof value === 'number' || (typeof value === 'string' && !value.includes(','));
      if (!isOneValue && !(Array.isArray(value) && value.every((side) => typeof side === 'number')))
        throw wrongArgument(key, 'one value, such as 32, "f16" or [8, 128]', value);
      return `${key}=${Array.isArray(value) ? value.join('x') : value}`;
    });
  return settings.length > 0 ? `${scheme.format}:${settings.join(',')}` : scheme.format;
}

/** A list of schemes: an array, one scheme, or a string with spaces between them. */
export function toNotations(schemes: unknown): string[] {
  if (typeof schemes !== 'string')
    return Array.isArray(schemes) ? Array.from(schemes, toNotation) : [toNotation(schemes)];
  // A space beside the notation's own punctuation does not begin a new scheme.
  return schemes
    .replace(/\s*([:=])\s*/g, '$1')
    .replace(/\s*,\s*(?=\w+=)/g, ',')
    .split(/\s+/)
    .filter(Boolean)
    .map(toNotation);
}

/** The canonical string of a scheme, or an INVALID_SCHEME error. */
export const canonicalScheme = (engine: Engine, scheme: unknown): string =>
  engine.call((wasm) => wasm.canonical(toNotation(scheme)));

/** The scheme if it can take rows of that shape, or else llama.cpp's fallback for it, which ends at fp16. */
export const resolveScheme = (engine: Engine, scheme: string, shape: readonly number[]): string =>
  engine.call((wasm) => wasm.resolve(scheme, shape));

export const layoutOf = (engine: Engine, scheme: string, shape: readonly number[]): Layout =>
  engine.call((wasm) => wasm.layout(scheme, shape));

export function formats(engine: Engine): FormatInfo[] {
  // So large that a scale for the whole tensor adds nothing.
  const side = 2 ** 20;
  return engine.call((wasm) =>
    FORMATS.map(({ name, family, rowMultiple, summary, bits, keys, fallback }) => {
      const row = { name, family, rowMultiple, summary };
      const layout = bits > 0 ? wasm.layout(row.name, [side, side]) : undefined;
      return {
        ...row,
        bits: bits || null,
        bitsPerValue: layout ? Math.fround((8 * (layout.data + layout.parameterBytes)) / side ** 2) : null,
        keys: keys.split(' ').filter(Boolean),
        example: bits > 0 ? row.name : `${row.name}:tol=0.01`,
        ...(fallback ? { fallback } : {}),
      };
    }),
  );
}
