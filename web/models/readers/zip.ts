// The directory of a zip file. fflate cannot list an archive without reading all of it, so only its inflater is used.
import {
  checkLimit,
  damaged,
  MAX_HEADER_BYTES,
  MAX_TENSORS,
  MAX_UNZIPPED_BYTES,
  quoted,
  unsupported,
} from '../limits.js';
import type { Extent, Location } from '../sources/location.js';
import { readBytes } from '../sources/read.js';

export interface Member {
  name: string;
  /** 0 is stored and 8 is deflated. */
  method: number;
  encrypted: boolean;
  crc: number;
  size: number;
  compressedSize: number;
  headerOffset: number;
}

const END = 0x06054b50;
const END_BYTES = 22;
const LOCATOR_64 = 0x07064b50;
const LOCATOR_BYTES = 20;
const END_64 = 0x06064b50;
const ENTRY = 0x02014b50;
const LOCAL = 0x04034b50;
/** In a 32-bit field: the value is in the Zip64 field. */
const ELSEWHERE = 0xffffffff;
const MOST_DEFLATE_EXPANDS = 1032;

/** Little-endian fields of a part of the file, where reading past the end means that the file is damaged. */
async function fieldsAt(location: Location, offset: number, length: number, signal?: AbortSignal) {
  const bytes = await readBytes(location, offset, length, signal);
  const field = (at: number, size: number): number => {
    if (at + size > length) throw damaged(location.name, `the zip directory is damaged at byte ${offset + at}`);
    let value = 0;
    for (let i = at + size - 1; i >= at; i--) value = value * 256 + (bytes[i] as number);
    return value;
  };
  return { bytes, field };
}

async function findDirectory(location: Location, signal?: AbortSignal) {
  // The end record is last, but for a comment, which is rare.
  for (const comment of [0, 0xffff]) {
    const length = Math.min(location.size, LOCATOR_BYTES + END_BYTES + comment);
    const { field } = await fieldsAt(location, location.size - length, length, signal);
    const earliest = length < location.size ? LOCATOR_BYTES : 0;
    for (let at = length - END_BYTES; at >= earliest; at--) {
      if (field(at, 4) !== END) continue;
      if (at < LOCATOR_BYTES || field(at - LOCATOR_BYTES, 4) !== LOCATOR_64) {
        return { count: field(at + 10, 2), length: field(at + 12, 4), offset: field(at + 16, 4) };
      }
      const wide = (await fieldsAt(location, field(at - 12, 8), 56, signal)).field;
      if (wide(0, 4) === END_64) return { count: wide(32, 8), length: wide(40, 8), offset: wide(48, 8) };
    }
  }
  throw damaged(location.name, 'truncated: the zip directory, which ends the file, is missing');
}

/** Without folders, and the attributes that macOS adds. */
export async function listMembers(location: Location, signal?: AbortSignal): Promise<Member[]> {
  const { count, length, offset } = await findDirectory(location, signal);
  checkLimit(location.name, count, MAX_TENSORS, 'files');
  checkLimit(location.name, length, MAX_HEADER_BYTES, 'bytes of zip directory');
  const { bytes, field } = await fieldsAt(location, offset, length, signal);
  const members: Member[] = [];
  for (let at = 0; at < length; ) {
    if (field(at, 4) !== ENTRY) throw damaged(location.name, `the zip directory is damaged at byte ${offset + at}`);
    const extras = at + 46 + field(at + 28, 2);
    const extrasEnd = extras + field(at + 30, 2);
    let zip64 = extras;
    while (zip64 + 4 <= extrasEnd && field(zip64, 2) !== 1) zip64 += 4 + field(zip64 + 2, 2);
    let widened = 0;
    const [size = 0, compressedSize = 0, headerOffset = 0] = [24, 20, 42].map((place) =>
      field(at + place, 4) === ELSEWHERE && zip64 < extrasEnd
        ? field(zip64 + 4 + 8 * widened++, 8)
        : field(at + place, 4),
    );
    members.push({
      name: new TextDecoder().decode(bytes.subarray(at + 46, extras)),
      method: field(at + 10, 2),
      encrypted: (field(at + 8, 2) & 1) !== 0,
      crc: field(at + 16, 4),
      size,
      compressedSize,
      headerOffset,
    });
    at = extrasEnd + field(at + 32, 2);
  }
  if (members.length !== count) {
    throw damaged(location.name, `the zip directory lists ${members.length} files, but states ${count}`);
  }
  // Members that share their bytes would let a small file unzip without end.
  if (members.reduce((sum, member) => sum + member.compressedSize, 0) > offset) {
    throw damaged(location.name, 'the zip directory claims more bytes than the file has');
  }
  return members.filter(({ name }) => !/\/$|^__MACOSX\//.test(name));
}

/** Where a member's bytes begin. */
async function dataOffsetOf(location: Location, member: Member, signal?: AbortSignal): Promise<number> {
  const { field } = await fieldsAt(location, member.headerOffset, 30, signal);
  const offset = member.headerOffset + 30 + field(26, 2) + field(28, 2);
  if (field(0, 4) !== LOCAL || offset + member.compressedSize > location.size) {
    throw damaged(location.name, 'it is not where the zip directory says it is');
  }
  return offset;
}

/** A member's bytes as they are when unzipped, in a location that is named after it. */
export async function locateMember(archive: Location, member: Member, signal?: AbortSignal): Promise<Extent> {
  const { method, size, compressedSize, crc } = member;
  const name = `${quoted(member.name)} in ${archive.name}`;
  if (member.encrypted) throw unsupported(name, 'it is encrypted');
  if (method !== 0 && method !== 8) throw unsupported(name, `zip method ${method} cannot be read, only deflate`);
  if (method === 8) checkLimit(name, size, MAX_UNZIPPED_BYTES, 'unzipped bytes');
  if (method === 0 ? size !== compressedSize : size > MOST_DEFLATE_EXPANDS * compressedSize) {
    throw damaged(name, `the archive claims that ${compressedSize} bytes unzip to ${size}`);
  }
  const offset = await dataOffsetOf({ ...archive, name }, member, signal);
  if (method === 0) return { location: { ...archive, name }, offset, length: size };
  const compressed = { location: archive, offset, length: compressedSize };
  return { location: { kind: 'deflated', name, size, crc, compressed }, offset: 0, length: size };
}
