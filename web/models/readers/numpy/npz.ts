// NumPy's .npz files: .npy files in a zip archive, compressed or not.
import { checkLimit, damaged, MAX_UNZIPPED_BYTES, quoted, someOf, unsupported } from '../../limits.js';
import type { Input, Location } from '../../sources/location.js';
import { readBytes } from '../../sources/read.js';
import type { Contents } from '../../tensors/contents.js';
import type { StoredTensor } from '../../tensors/tensor.js';
import { PICKLE } from '../foreign.js';
import { type Context, inBatches } from '../reader.js';
import { dataOffsetOf, listMembers, type Member } from '../zip.js';
import { readNpy } from './npy.js';

const MOST_DEFLATE_EXPANDS = 1032;
/** NumPy pads a header to a multiple of 64 bytes, and nearly all take 128. */
const USUAL_HEADER_BYTES = 128;

async function openMember(archive: Location, member: Member, signal?: AbortSignal): Promise<StoredTensor> {
  const { method, size, compressedSize, crc } = member;
  const name = `${quoted(member.name)} in ${archive.name}`;
  if (member.encrypted) throw unsupported(name, 'it is encrypted');
  if (method !== 0 && method !== 8) throw unsupported(name, `zip method ${method} cannot be read, only deflate`);
  if (method === 8) checkLimit(name, size, MAX_UNZIPPED_BYTES, 'unzipped bytes');
  if (method === 0 ? size !== compressedSize : size > MOST_DEFLATE_EXPANDS * compressedSize) {
    throw damaged(name, `the archive claims that ${compressedSize} bytes unzip to ${size}`);
  }
  const offset = await dataOffsetOf({ ...archive, name }, member, signal);
  const compressed = { location: archive, offset, length: compressedSize };
  const [location, start]: [Location, number] =
    method === 0 ? [{ ...archive, name }, offset] : [{ kind: 'deflated', name, size, crc, compressed }, 0];
  const head = await readBytes(location, start, Math.min(size, USUAL_HEADER_BYTES), signal);
  return readNpy(member.name.slice(0, -4), { location, head }, [start, size], signal);
}

export async function openNpz({ location }: Input, { signal }: Context): Promise<Contents> {
  const members = (await listMembers(location, signal)).filter(({ name }) => !/\/$|^__MACOSX\//.test(name));
  if (members.some(({ name }) => /(^|\/)data\.pkl$/.test(name))) throw unsupported(location.name, PICKLE);
  if (members.some(({ name }) => name === 'xl/workbook.xml' || name === 'content.xml')) {
    throw unsupported(location.name, 'this is a spreadsheet workbook. Save the sheet as CSV');
  }
  const isArray = ({ name }: Member) => /\.npy$/i.test(name);
  const others = members.filter((member) => !isArray(member)).map(({ name }) => quoted(name));
  if (others.length > 0 && others.length === members.length) {
    throw unsupported(location.name, `this zip archive holds no .npy arrays, only ${someOf(others)}. Unpack it first`);
  }
  return {
    tensors: await inBatches(members.filter(isArray), (member) => openMember(location, member, signal)),
    metadata: new Map(),
    notices: others.length > 0 ? [`Skipped what is not a .npy array in ${location.name}: ${someOf(others)}.`] : [],
  };
}
