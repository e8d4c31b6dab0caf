// Numbers, strings and metadata entries as GGUF stores them.

export const MAGIC = 0x46554747;
const [U32_TYPE, STRING_TYPE] = [4, 8];

export type Entries = ReadonlyMap<string, number | string>;

/** Little-endian 32-bit words. */
export function words(...values: number[]): Uint8Array {
  const view = new DataView(new ArrayBuffer(4 * values.length));
  for (const [index, value] of values.entries()) view.setUint32(4 * index, value, true);
  return new Uint8Array(view.buffer);
}

export const u64 = (value: number): number[] => [value % 2 ** 32, Math.floor(value / 2 ** 32)];

const utf8 = new TextEncoder();
export function text(value: string): Uint8Array[] {
  const bytes = utf8.encode(value);
  return [words(...u64(bytes.length)), bytes];
}

/** A number is written as a u32. */
export const entryParts = (entries: Entries): Uint8Array[] =>
  [...entries].flatMap(([key, value]) =>
    typeof value === 'number'
      ? [...text(key), words(U32_TYPE, value)]
      : [...text(key), words(STRING_TYPE), ...text(value)],
  );

export const lengthOf = (parts: readonly Uint8Array[]): number => parts.reduce((sum, part) => sum + part.length, 0);
