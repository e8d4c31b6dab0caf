// Walks the fields of a protocol buffer in a file. pbf decodes each tag and number, but could not skip what is not in memory.
import { PbfReader } from 'pbf';
import { checkLimit, damaged, MAX_ONNX_FIELDS, MAX_ONNX_TEXT_BYTES } from '../../limits.js';
import type { Extent, Location } from '../../sources/location.js';
import { FileWindow } from '../../sources/window.js';
import type { Field } from '../../tensors/onnx-graph.js';

export const WIRE = { varint: 0, fixed64: 1, bytes: 2, fixed32: 5 } as const;
const FIXED_BYTES: Record<number, number> = { [WIRE.fixed64]: 8, [WIRE.fixed32]: 4 };
/** A tag, and a length or a number. */
const HEAD_BYTES = 15;

export interface WireField extends Field {
  wire: number;
  /** If it is a varint. */
  value: number;
}

const utf8 = new TextDecoder('utf-8', { ignoreBOM: true, fatal: true });

export class Wire {
  readonly location: Location;
  readonly #window: FileWindow;
  #count = 0;

  constructor(location: Location, signal?: AbortSignal) {
    this.location = location;
    this.#window = new FileWindow(location, signal);
  }

  fault(problem: string) {
    return damaged(this.location.name, problem);
  }

  #parse(head: Uint8Array, start: number, parent?: Field): WireField | undefined {
    const pbf = new PbfReader(head);
    try {
      const tag = pbf.readVarint();
      const [number, wire, afterTag] = [Math.floor(tag / 8), tag % 8, pbf.pos];
      const value = wire === WIRE.varint || wire === WIRE.bytes ? pbf.readVarint(true) : 0;
      const body = start + (wire === WIRE.bytes ? pbf.pos : afterTag);
      const length = wire === WIRE.bytes ? value : wire === WIRE.varint ? pbf.pos - afterTag : FIXED_BYTES[wire];
      if (number > 0 && length !== undefined && length >= 0)
        return { number, wire, value, start, body, end: body + length, parent };
    } catch {
      // A number of over ten bytes.
    }
    return undefined;
  }

  /** Those of a message, or else of the whole file. */
  async *fields(message?: WireField): AsyncGenerator<WireField> {
    const { size, name } = this.location;
    const { body, end } = message ? this.#sized(message) : { body: 0, end: size };
    for (let at = body; at < end; ) {
      checkLimit(name, ++this.#count, MAX_ONNX_FIELDS, 'fields');
      const field = this.#parse(await this.#window.read(at, Math.min(HEAD_BYTES, size - at)), at, message);
      if (field && field.end > size && !message)
        throw this.fault(`truncated: it should reach byte ${field.end}, but has ${size}`);
      if (!field || field.end > end) throw this.fault(`it is not valid ONNX at byte ${at}`);
      at = field.end;
      yield field;
    }
  }

  #sized(field: WireField): WireField {
    if (field.wire !== WIRE.bytes) throw this.fault(`it is not valid ONNX at byte ${field.start}`);
    return field;
  }

  extent = ({ body, end }: Field): Extent => ({ location: this.location, offset: body, length: end - body });

  bytes = ({ body, end }: Field): Promise<Uint8Array> => this.#window.read(body, end - body);

  async text(field: WireField): Promise<string> {
    checkLimit(this.location.name, this.#sized(field).end - field.body, MAX_ONNX_TEXT_BYTES, 'bytes of one text');
    const bytes = await this.bytes(field);
    try {
      return utf8.decode(bytes);
    } catch {
      throw this.fault(`the text at byte ${field.body} is not valid UTF-8`);
    }
  }

  /** Calls `use` with each varint of a repeated field, packed or not, and the bytes that it came from. */
  async eachVarint(field: WireField, use: (value: number, bytes: () => Uint8Array) => void): Promise<void> {
    const pbf = new PbfReader(await this.bytes(field));
    let [start, value] = [0, 0];
    const bytes = () => pbf.buf.subarray(start, pbf.pos);
    for (; pbf.pos < pbf.length; start = pbf.pos) {
      try {
        value = pbf.readVarint(true);
      } catch {
        pbf.pos = Number.POSITIVE_INFINITY;
      }
      if (pbf.pos > pbf.length) throw this.fault(`it is not valid ONNX at byte ${field.body + start}`);
      use(value, bytes);
    }
  }

  /** The key and the value of a StringStringEntryProto. */
  async entry(field: WireField): Promise<[key: string, value?: WireField]> {
    const entry: [string, WireField?] = [''];
    for await (const each of this.fields(field)) {
      if (each.number === 1) entry[0] = await this.text(each);
      else if (each.number === 2) entry[1] = each;
    }
    return entry;
  }
}
