// NumPy's .npz files: .npy files in a zip archive, compressed or not.
import { quoted, someOf } from '../../limits.js';
import type { Input, Location } from '../../sources/location.js';
import { readBytes } from '../../sources/read.js';
import type { Contents } from '../../tensors/contents.js';
import type { StoredTensor } from '../../tensors/tensor.js';
import { type Context, inBatches } from '../reader.js';
import { locateMember, type Member } from '../zip.js';
import { readNpy } from './npy.js';

/** NumPy pads a header to a multiple of 64 bytes, and nearly all take 128. */
const USUAL_HEADER_BYTES = 128;

async function openMember(archive: Location, member: Member, signal?: AbortSignal): Promise<StoredTensor> {
  const { location, offset, length } = await locateMember(archive, member, signal);
  const head = await readBytes(location, offset, Math.min(length, USUAL_HEADER_BYTES), signal);
  return readNpy(member.name.slice(0, -4), { location, head }, [offset, length], signal);
}

export async function openNpz({ location }: Input, members: Member[], { signal }: Context): Promise<Contents> {
  const isArray = ({ name }: Member) => /\.npy$/i.test(name);
  const others = members.filter((member) => !isArray(member)).map(({ name }) => quoted(name));
  return {
    tensors: await inBatches(members.filter(isArray), (member) => openMember(location, member, signal)),
    metadata: new Map(),
    notices: others.length > 0 ? [`Skipped what is not a .npy array in ${location.name}: ${someOf(others)}.`] : [],
  };
}
