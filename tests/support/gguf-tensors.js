// Finds the tensors in a GGUF file, with none of quantscope's code.
import { ggufString } from './gguf.js';

/** By name, a view of each tensor's bytes with their padding, in a file that is aligned to 32 and has these tensors. */
export function tensorBytes(file, names) {
  const infos = names.map((name) => {
    const rankAt = file.indexOf(ggufString(name)) + ggufString(name).length;
    const offsetAt = rankAt + 4 + 8 * file.readUInt32LE(rankAt) + 4;
    return { name, offset: Number(file.readBigUInt64LE(offsetAt)), end: offsetAt + 8 };
  });
  const data = file.subarray((Math.max(...infos.map(({ end }) => end)) + 31) & ~31);
  infos.sort((a, b) => a.offset - b.offset);
  return Object.fromEntries(infos.map(({ name, offset }, i) => [name, data.subarray(offset, infos[i + 1]?.offset)]));
}
