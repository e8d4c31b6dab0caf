// C++'s format table (schemes/formats.hpp), as the build exported it. Ask it, rather than test a name.
import type { FormatInfo } from './types.js';
import * as exported from './wasm/format-table.js';

/** A format that a scheme can name. */
export interface Format extends Pick<FormatInfo, 'name' | 'family' | 'rowMultiple' | 'summary'> {
  /** Of one code; 0 where that varies. */
  bits: number;
  /** Separated by spaces. */
  keys: string;
  fallback: string;
  signed: boolean;
  /** Whether it searches for scales even without `fit=mse` or importance. */
  searches: boolean;
  /** Whether, untiled, each row is encoded by itself and lies wholly in `data`. */
  rowsIndependent: boolean;
}

/** A type that model files store tensors in. */
export interface StoredType {
  /** The `dtype` of a tensor of this type. */
  name: string;
  family: Format['family'] | 'complex';
  /** The fewest values that fill whole bytes. */
  blockValues: number;
  blockBytes: number;
  decodes: boolean;
  /** The format whose `data` is exactly these bytes, where there is one. */
  format?: string;
  ggmlId?: number;
  /** `general.file_type` of a GGUF file that is mostly of this type. */
  ggufFileType?: number;
}

export const FORMATS = exported.formats as readonly Format[];
export const STORED_TYPES = exported.storedTypes as readonly StoredType[];

const formatsByName = new Map(FORMATS.map((row) => [row.name, row]));
const typesByName = new Map(STORED_TYPES.map((row) => [row.name, row]));
const typesByFormat = new Map(STORED_TYPES.map((row) => [row.format, row]));

/** The format of a canonical scheme. */
export const formatOf = (scheme: string): Format | undefined => formatsByName.get(scheme.split(':', 1)[0] as string);

export const storedType = (dtype: string): StoredType | undefined => typesByName.get(dtype);

/** The type that holds all of a canonical scheme's bytes. `fit` only steers the encoder, but other keys add to them. */
export function typeHolding(scheme: string): StoredType | undefined {
  const name = scheme.replace(/:fit=[^,]*$/, '');
  return formatsByName.get(name)?.rowsIndependent ? typesByFormat.get(name) : undefined;
}

/** The bits of one element, for the types that safetensors has: all but GGUF's blocks. */
export function elementBits(dtype: string): number | undefined {
  const type = storedType(dtype);
  return type && type.family !== 'gguf' ? (8 * type.blockBytes) / type.blockValues : undefined;
}

/** Whether a decodable tensor with this `dtype`, be it a stored type, a scheme or a packing, has been quantized. */
export function isQuantizedType(dtype: string): boolean {
  const stored = storedType(dtype)?.family;
  return stored ? stored === 'gguf' || stored === 'minifloat' : formatOf(dtype)?.family !== 'cast';
}
