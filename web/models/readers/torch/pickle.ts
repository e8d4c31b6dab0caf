// Python's pickles, protocols 2 to 5, as inert data: a call is recorded and never made, and no name is looked up.
// The parsers on npm construct objects and set no limits, so they do not suit files from strangers.
import { checkLimit, damaged, MAX_PICKLE_STEPS, unsupported } from '../../limits.js';

/** Lists, tuples and sets are arrays. An integer beyond 2⁵³ is rounded. */
export type Value = null | boolean | number | string | Uint8Array | Value[] | Name | Instance | Reference;

/** A class, a function or a constant, such as `torch.FloatStorage`. */
export interface Name {
  kind: 'name';
  name: string;
}

/** The result of a call, with what the pickle then put in it. A plain dict is an instance of `dict`. */
export interface Instance {
  kind: 'instance';
  type: string;
  args: readonly Value[];
  state?: Value;
  /** Keys and values in turn. */
  entries?: Value[];
  items?: Value[];
}

/** A persistent id: something that is stored outside the pickle. */
export interface Reference {
  kind: 'reference';
  id: Value;
}

type Tagged = Name | Instance | Reference;

export const is = <Kind extends Tagged['kind']>(
  value: Value | undefined,
  kind: Kind,
): value is Extract<Tagged, { kind: Kind }> => (value as Tagged | null | undefined)?.kind === kind;

export interface Pickle {
  value: Value;
  /** The byte after its last. */
  end: number;
  /** How many instructions it has. */
  steps: number;
  references: Reference[];
}

const NO_ARGUMENTS: readonly Value[] = [];
/** Thrown within this file when the bytes run out. */
const ENDED = Symbol('ended');
const utf8 = new TextDecoder('utf-8', { ignoreBOM: true });

class Machine {
  at: number;
  readonly references: Reference[] = [];
  readonly stack: Value[] = [];
  readonly marks: number[] = [];
  readonly memo = new Map<number, Value>();
  readonly bytes: Uint8Array;
  readonly file: string;

  constructor(bytes: Uint8Array, start: number, file: string) {
    this.bytes = bytes;
    this.at = start;
    this.file = file;
  }

  fail(problem: string): never {
    throw damaged(this.file, `the pickle is damaged before byte ${this.at}: ${problem}`);
  }

  take(length: number): Uint8Array {
    if (length > this.bytes.length - this.at) throw ENDED;
    this.at += length;
    return this.bytes.subarray(this.at - length, this.at);
  }

  unsigned(size: number): number {
    if (size > this.bytes.length - this.at) throw ENDED;
    let value = 0;
    for (let i = size - 1; i >= 0; i--) value = value * 256 + (this.bytes[this.at + i] as number);
    this.at += size;
    return value;
  }

  signed(size: number): number {
    const bytes = this.take(size);
    return bytes.reduceRight((sum, byte) => sum * 256 + byte, (bytes.at(-1) ?? 0) > 127 ? -1 : 0);
  }

  /** Bytes that follow their length, which takes `size` bytes. */
  counted(size: number): Uint8Array {
    return this.take(this.unsigned(size));
  }

  line(): string {
    const end = this.bytes.indexOf(10, this.at);
    if (end < 0) throw ENDED;
    return utf8.decode(this.take(end + 1 - this.at)).trimEnd();
  }

  push(value: Value): void {
    this.stack.push(value);
  }

  /** The top `count` values, or those since the last mark. */
  popMany(count?: number): Value[] {
    const start =
      count === undefined ? (this.marks.pop() ?? this.fail('a mark is missing')) : this.stack.length - count;
    if (start < (this.marks.at(-1) ?? 0)) this.fail('a value is missing');
    return this.stack.splice(start);
  }

  top(): Value {
    if (this.stack.length <= (this.marks.at(-1) ?? 0)) this.fail('a value is missing');
    return this.stack.at(-1) as Value;
  }

  pop(): Value {
    this.top();
    return this.stack.pop() as Value;
  }

  instance(): Instance {
    const target = this.top();
    return is(target, 'instance') ? target : this.fail('it fills something that is not an object');
  }

  name(module: Value | undefined, name: Value | undefined): void {
    if (typeof module !== 'string' || typeof name !== 'string') this.fail('a name is not text');
    this.push({ kind: 'name', name: `${module.slice(0, 200)}.${name.slice(0, 200)}` });
  }

  call([callee, args]: Value[]): void {
    if (!Array.isArray(args)) this.fail('arguments are not a tuple');
    // PyTorch's older form refers to a module's class as ('module', class, file, source).
    const named = is(callee, 'reference') && Array.isArray(callee.id) ? callee.id[1] : callee;
    this.push({ kind: 'instance', type: is(named, 'name') ? named.name : 'object', args });
  }

  append(values: Value[]): void {
    const target = this.top();
    if (!Array.isArray(target)) this.instance().items ??= [];
    const items = Array.isArray(target) ? target : (this.instance().items as Value[]);
    for (const value of values) items.push(value);
  }

  setItems(values: Value[]): void {
    if (values.length % 2 !== 0) this.fail('a key has no value');
    const target = this.instance();
    target.entries ??= [];
    for (const value of values) target.entries.push(value);
  }

  recall(index: number): void {
    const value = this.memo.get(index);
    this.push(value === undefined ? this.fail(`it refers to object ${index}, which it has not defined`) : value);
  }
}

const text = (size: number) => (m: Machine) => m.push(utf8.decode(m.counted(size)));
const bytes = (size: number) => (m: Machine) => m.push(m.counted(size));
const tuple = (count?: number) => (m: Machine) => m.push(m.popMany(count));

/** By opcode. The comments give the names that Python's `pickletools` uses. */
const INSTRUCTIONS: Record<string, (machine: Machine) => unknown> = {
  '\x80': (m) => {
    const protocol = m.unsigned(1);
    if (protocol > 5) throw unsupported(m.file, `this is pickle protocol ${protocol}; 2 to 5 can be read`);
  },
  '\x95': (m) => m.take(8), // FRAME
  '(': (m) => m.marks.push(m.stack.length), // MARK
  '0': (m) => (m.marks.at(-1) === m.stack.length ? m.marks.pop() : m.pop()), // POP
  '1': (m) => m.popMany(), // POP_MARK
  '2': (m) => m.push(m.top()), // DUP

  N: (m) => m.push(null), // NONE
  '\x88': (m) => m.push(true), // NEWTRUE
  '\x89': (m) => m.push(false), // NEWFALSE
  K: (m) => m.push(m.unsigned(1)), // BININT1
  M: (m) => m.push(m.unsigned(2)), // BININT2
  J: (m) => m.push(m.signed(4)), // BININT
  '\x8a': (m) => m.push(m.signed(m.unsigned(1))), // LONG1
  '\x8b': (m) => m.push(m.signed(m.unsigned(4))), // LONG4
  I: (m) => m.push(Number(m.line())), // INT, which Python 2 writes for 64 bits
  G: (m) => m.push(new DataView(Uint8Array.from(m.take(8)).buffer).getFloat64(0)), // BINFLOAT
  '\x8c': text(1), // SHORT_BINUNICODE
  X: text(4), // BINUNICODE
  '\x8d': text(8), // BINUNICODE8
  U: text(1), // SHORT_BINSTRING
  T: text(4), // BINSTRING
  C: bytes(1), // SHORT_BINBYTES
  B: bytes(4), // BINBYTES
  '\x8e': bytes(8), // BINBYTES8
  '\x96': bytes(8), // BYTEARRAY8

  ')': tuple(0), // EMPTY_TUPLE
  ']': tuple(0), // EMPTY_LIST
  '\x8f': tuple(0), // EMPTY_SET
  '\x85': tuple(1), // TUPLE1
  '\x86': tuple(2), // TUPLE2
  '\x87': tuple(3), // TUPLE3
  t: tuple(), // TUPLE
  l: tuple(), // LIST
  '\x91': tuple(), // FROZENSET
  a: (m) => m.append(m.popMany(1)), // APPEND
  e: (m) => m.append(m.popMany()), // APPENDS
  '\x90': (m) => m.append(m.popMany()), // ADDITEMS
  '}': (m) => m.push({ kind: 'instance', type: 'dict', args: NO_ARGUMENTS }), // EMPTY_DICT
  s: (m) => m.setItems(m.popMany(2)), // SETITEM
  u: (m) => m.setItems(m.popMany()), // SETITEMS

  q: (m) => m.memo.set(m.unsigned(1), m.top()), // BINPUT
  r: (m) => m.memo.set(m.unsigned(4), m.top()), // LONG_BINPUT
  '\x94': (m) => m.memo.set(m.memo.size, m.top()), // MEMOIZE
  h: (m) => m.recall(m.unsigned(1)), // BINGET
  j: (m) => m.recall(m.unsigned(4)), // LONG_BINGET

  c: (m) => m.name(m.line(), m.line()), // GLOBAL
  '\x93': (m) => m.name(...(m.popMany(2) as [Value, Value])), // STACK_GLOBAL
  R: (m) => m.call(m.popMany(2)), // REDUCE
  '\x81': (m) => m.call(m.popMany(2)), // NEWOBJ
  '\x92': (m) => m.call(m.popMany(3)), // NEWOBJ_EX
  // OBJ, for Python 2's old-style classes
  o: (m) => {
    const [callee = null, ...args] = m.popMany();
    m.call([callee, args]);
  },
  // BUILD
  b: (m) => {
    const state = m.pop();
    m.instance().state = state;
  },
  // BINPERSID
  Q: (m) => {
    const reference: Reference = { kind: 'reference', id: m.pop() };
    m.references.push(reference);
    m.push(reference);
  },
};

/** The pickle that begins at `start`, or undefined if the bytes end before it does. */
export function parsePickle(source: Uint8Array, start: number, file: string): Pickle | undefined {
  const machine = new Machine(source, start, file);
  try {
    for (let steps = 1; ; steps++) {
      checkLimit(file, steps, MAX_PICKLE_STEPS, 'pickle instructions');
      const code = machine.unsigned(1);
      if (steps === 1 && code !== 0x80) {
        throw unsupported(file, 'this is not a pickle of protocol 2 to 5. Save it with the default pickle_protocol');
      }
      const opcode = String.fromCharCode(code);
      if (opcode === '.') return { value: machine.pop(), end: machine.at, steps, references: machine.references };
      (INSTRUCTIONS[opcode] ?? machine.fail(`the instruction 0x${code.toString(16)} is unknown`))(machine);
    }
  } catch (error) {
    if (error === ENDED) return undefined;
    throw error;
  }
}
