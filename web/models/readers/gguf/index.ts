// GGUF models, whole or split.

import { sizeOf } from '../../../core/arguments.js';
import { inWords } from '../../../core/errors.js';
import { STORED_TYPES } from '../../../core/format-table.js';
import { checkLimit, damaged, MAX_SHARDS, quoted, someOf } from '../../limits.js';
import type { Input, Location } from '../../sources/location.js';
import type { Contents } from '../../tensors/contents.js';
import type { StoredTensor } from '../../tensors/tensor.js';
import type { MetadataValue } from '../../types/model.js';
import { IMPORTANCE } from '../foreign.js';
import { type Context, inBatches, missingFiles } from '../reader.js';
import { type GgufTensor, readGgufHeader } from './header.js';

function toStored({ name, shape, type: id, offset }: GgufTensor, location: Location, dataStart: number): StoredTensor {
  const bad = (problem: string) => damaged(location.name, `tensor ${quoted(name)} ${problem}`);
  const type = STORED_TYPES.find(({ ggmlId }) => ggmlId === id);
  if (type && (shape.at(-1) ?? 1) % type.blockValues !== 0) {
    throw bad(`is ${type.name} [${shape.join(', ')}], but its rows are not whole blocks of ${type.blockValues}`);
  }
  const byteLength = type ? (sizeOf(shape) / type.blockValues) * type.blockBytes : 0;
  const data = { location, offset: sizeOf(shape) === 0 ? 0 : dataStart + offset, length: byteLength };
  if (data.offset + byteLength > location.size) {
    throw bad(`is truncated: it ends at byte ${data.offset + byteLength}, but the file has ${location.size}`);
  }
  const tensor = { name, shape, dtype: type?.name ?? `TYPE_${id}`, byteLength, data };
  if (type) return tensor;
  const advice = 'It may come from a fork of llama.cpp, or from a version that is newer or much older';
  return { ...tensor, unreadable: `quantscope does not know GGUF type ${id}, so sizes leave it out. ${advice}.` };
}

function checkOverlap(tensors: readonly StoredTensor[], file: string): void {
  const sorted = tensors.filter(({ byteLength }) => byteLength > 0).sort((a, b) => a.data.offset - b.data.offset);
  for (const [i, { name, data }] of sorted.entries()) {
    const next = sorted[i + 1];
    if (next && data.offset + data.length > next.data.offset) {
      throw damaged(file, `tensor ${quoted(name)} overlaps tensor ${quoted(next.name)}`);
    }
  }
}

async function openPart(input: Input, signal?: AbortSignal): Promise<Contents> {
  const { location } = input;
  const { version, entries, tensors: infos, end } = await readGgufHeader(input, signal);
  const metadata = new Map<string, MetadataValue>();
  for (const { key, value } of entries) {
    if (metadata.has(key)) throw damaged(location.name, `metadata ${quoted(key)} occurs twice`);
    metadata.set(key, value);
  }
  const alignment = metadata.get('general.alignment') ?? 32;
  if (typeof alignment !== 'number' || !Number.isSafeInteger(alignment) || alignment < 1) {
    throw damaged(location.name, `general.alignment must be a whole number from 1, but is ${inWords(alignment)}`);
  }
  const askew = infos.find(({ offset }) => offset % alignment !== 0);
  if (askew) throw damaged(location.name, `tensor ${quoted(askew.name)} is not aligned to ${alignment} bytes`);
  const tensors = infos.map((info) => toStored(info, location, Math.ceil(end / alignment) * alignment));
  checkOverlap(tensors, location.name);
  return { tensors, metadata, notices: [], gguf: { version, alignment, entries } };
}

function splitOf({ metadata }: Contents, file: string): { index: number; count: number } {
  // llama-gguf-split leaves a count of 0 in a file that it has merged.
  const [index = 0, count = 1] = [metadata.get('split.no'), metadata.get('split.count') || 1] as number[];
  if (!Number.isInteger(index) || !Number.isInteger(count) || index < 0 || index >= count) {
    throw damaged(file, `split.no is ${inWords(index)} and split.count is ${inWords(count)}`);
  }
  checkLimit(file, count, MAX_SHARDS, 'shards');
  return { index, count };
}

/** Any part of a split model opens all of it. */
async function openParts(input: Input, context: Context): Promise<Contents> {
  const file = input.location.name;
  const given = await openPart(input, context.signal);
  const { index, count } = splitOf(given, file);
  if (count === 1) return given;

  const parts = new Array<Contents | undefined>(count).fill(undefined);
  parts[index] = given;
  const stem = /^(.*)-\d{5}-of-\d{5}\.gguf$/i.exec(file)?.[1];
  const digits = (number: number) => String(number).padStart(5, '0');
  const nameOf = (part: number) =>
    stem === undefined ? `part ${part + 1} of ${count}` : `${stem}-${digits(part + 1)}-of-${digits(count)}.gguf`;
  const lacking = () => [...parts.keys()].filter((part) => !parts[part]);
  const reader = context.readerOf(input);
  // Files that are not named as llama-gguf-split names them can only be told by their headers.
  const others =
    stem === undefined
      ? context.spares().flatMap(([other, its]) => (its === reader ? context.take(other) : []))
      : await inBatches(lacking(), (part) => context.find(input, nameOf(part)));
  await inBatches(others, async (other) => {
    if (!other) return;
    const { name } = other.location;
    if (context.readerOf(other) !== reader) throw damaged(name, 'this shard is not a GGUF file');
    const part = await openPart(other, context.signal);
    const split = splitOf(part, name);
    if (split.count !== count || parts[split.index]) {
      throw damaged(name, `this is part ${split.index + 1} of ${split.count}, which does not go with ${file}`);
    }
    parts[split.index] = part;
  });
  if (lacking().length > 0) throw missingFiles(input, lacking().map(nameOf));

  const first = parts[0] as Contents;
  const tensors = parts.flatMap((part) => part?.tensors ?? []);
  const expected = first.metadata.get('split.tensors.count') ?? tensors.length;
  if (expected !== tensors.length) {
    throw damaged(file, `the parts hold ${tensors.length} tensors, but split.tensors.count is ${inWords(expected)}`);
  }
  return { ...first, tensors };
}

/**
 * NVFP4, FP8 and BitNet files have a NAME.scale beside NAME.weight, which llama.cpp applies to the product. It stays a
 * tensor of its own, so that it is applied once in a file that is written from this one.
 */
function scaleNotices(tensors: readonly StoredTensor[]): string[] {
  const names = new Set(tensors.map(({ name }) => name));
  const scaled = tensors.filter(({ name }) => name.endsWith('.weight') && names.has(name.replace(/weight$/, 'scale')));
  if (scaled.length === 0) return [];
  const list = someOf(
    scaled.map(({ name }) => quoted(name)),
    2,
  );
  return [`These weights are read as stored, without the ".scale" tensor that llama.cpp applies to each: ${list}.`];
}

export async function openGguf(input: Input, context: Context): Promise<Contents> {
  const contents = await openParts(input, context);
  const warnings =
    contents.metadata.get('general.type') === 'imatrix' ? [`${input.location.name} is ${IMPORTANCE}.`] : [];
  return { ...contents, notices: [...warnings, ...scaleNotices(contents.tensors)], warnings };
}
