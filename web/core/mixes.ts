// llama-quantize's names that are not schemes. A mix stands for a size of a whole model, which `plan` can fit.
import { QuantscopeError } from './errors.js';

/** Each mix that a plan takes, with its `general.file_type`. */
export const MIX_FILE_TYPES = { Q3_K_S: 11, Q3_K_M: 12, Q3_K_L: 13, Q4_K_S: 14, Q4_K_M: 15, Q5_K_S: 16, Q5_K_M: 17 };

export type Mix = keyof typeof MIX_FILE_TYPES;

export const MIXES = Object.keys(MIX_FILE_TYPES) as readonly Mix[];

/** Its other types and mixes, and the names that publishers make after them, such as Q4_K_XL. */
const OTHERS = /^(iq[1-3]_\w+|tq[12]_0|q[12]_0|q\d_k_\w+|mxfp4_moe)$/i;

/** In any case. */
export const mixNamed = (name: unknown): Mix | undefined =>
  MIXES.find((mix) => typeof name === 'string' && mix === name.trim().toUpperCase());

export const mainFormat = (mix: Mix): string => mix.slice(0, -2).toLowerCase();

/** Whether a file has the size that its mix stands for, to 2%. */
export const fillsMix = (bytes: number, mixBytes: number): boolean => Math.abs(bytes - mixBytes) <= 0.02 * mixBytes;

/** Says what to do instead, if the scheme is one of these names. */
export function refuseMix(notation: string): void {
  const name = (notation.split(':', 1)[0] as string).trim();
  if (/^f(16|32)$/i.test(name)) {
    throw new QuantscopeError('INVALID_SCHEME', `Unknown format "${name}". It is called fp${name.slice(1)} here`);
  }
  const mix = mixNamed(name);
  if (!mix && !OTHERS.test(name)) return;
  throw new QuantscopeError(
    'INVALID_SCHEME',
    mix
      ? `${mix} is a mix of formats for a whole model, not a scheme. Use plan() with maxBytes: '${mix}', or ` +
          `"quantscope quantize -s ${mix}". Its main format is ${mainFormat(mix)}`
      : `quantscope does not write llama.cpp's ${name}. Its smallest GGUF format is q2_k, and a whole model can be ` +
          `planned to any size, or to that of ${MIXES.join(', ')}`,
  );
}
