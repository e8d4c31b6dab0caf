// One quantized tensor as a safetensors file.
import type { Engine } from '../engine/engine.js';
import { bytesOf } from '../engine/jobs.js';
import { QuantscopeError, wrongArgument } from '../errors.js';
import { toQuantized } from '../quantize.js';
import type { Quantized } from '../types.js';
import { packPart, REMOVED_METADATA, restore, savedTensors, storedForm, VERSION_METADATA } from './entries.js';
import { type Entry, encodeHeader, parseHeader } from './header.js';

const NAME = 'tensor';
const REMOVED = `${NAME}:removed`;
const FILE = 'The serialized tensor';

/** Decodes without keeping the values, so that damage is found now and not at the first use. */
const validate = (engine: Engine, q: Quantized) =>
  engine.call((wasm) => wasm.decode(q.scheme, q.shape, q, undefined, undefined));

export function serialize(engine: Engine, q: unknown): Uint8Array<ArrayBuffer> {
  return engine.call(() => {
    const checked = toQuantized(engine, q);
    validate(engine, checked);
    const form = storedForm(engine, NAME, checked.scheme, checked.shape, checked.data.length);
    const { removed } = checked;
    // The removed rows come first, where they are aligned.
    const entries = removed
      ? [{ name: REMOVED, dtype: 'I32', shape: [removed.length] }, ...form.entries]
      : form.entries;
    const pieces = [
      encodeHeader(entries, [removed ? REMOVED_METADATA : VERSION_METADATA, form.metadata]),
      bytesOf(removed ?? new Int32Array()),
      ...form.entries.map((entry) => packPart(engine, form, entry, checked)),
    ];
    const file = new Uint8Array(pieces.reduce((size, piece) => size + piece.length, 0));
    let filled = 0;
    for (const piece of pieces) {
      file.set(piece, filled);
      filled += piece.length;
    }
    return file;
  });
}

function toBytes(source: unknown): Uint8Array {
  if (ArrayBuffer.isView(source)) return bytesOf(source);
  if (Object.prototype.toString.call(source).endsWith('ArrayBuffer]')) return new Uint8Array(source as ArrayBuffer);
  throw wrongArgument('bytes', 'a Uint8Array or an ArrayBuffer', source);
}

export function deserialize(engine: Engine, source: unknown): Quantized {
  return engine.call(() => {
    const bytes = toBytes(source);
    const header = parseHeader(bytes, bytes.length, FILE);
    const [saved] = savedTensors(engine, header, FILE, { allowRemoved: true });
    const hasRemoved = header.metadata.get(REMOVED_METADATA[0]) === REMOVED_METADATA[1];
    const removed = header.entries.find(({ name, dtype }) => name === REMOVED && dtype === 'I32');
    if (hasRemoved !== (removed !== undefined)) {
      throw new QuantscopeError(
        'INVALID_FILE',
        `${FILE} is damaged: the I32 array "${REMOVED}" belongs in every file of version 2, and in no other`,
      );
    }
    if (!saved || saved.entries.length + Number(hasRemoved) !== header.entries.length) {
      const holds = saved ? 'more than one tensor' : 'no tensor that quantscope saved';
      throw new QuantscopeError(
        'INVALID_FILE',
        `This safetensors file holds ${holds}; read it with open() from 'quantscope/models'`,
      );
    }
    const copyOf = ({ offset, byteLength }: Entry) => bytes.slice(offset, offset + byteLength);
    const q = restore(engine, saved, saved.entries.map(copyOf));
    if (removed) q.removed = new Int32Array(copyOf(removed).buffer);
    validate(engine, toQuantized(engine, q));
    return q;
  });
}
