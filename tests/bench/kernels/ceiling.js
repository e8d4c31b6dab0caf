// The most that this machine's wasm can multiply and add: independent chains of x = dot(x, c) + d, all in registers.
// The module is assembled here so that no optimizer can change the loop.
const CHAINS = 12;
const STEPS = 100_000;

const [GET, SET, TEE, LOOP, BRANCH_IF, END, CONSTANT, SUBTRACT, VECTOR] = [32, 33, 34, 3, 13, 11, 65, 107, 253];
const [I32, V128, NO_RESULT] = [127, 123, 64];
const [SPLAT, XOR, ANY_TRUE] = [17, 81, 83];

const leb = (n) => (n < 128 ? [n] : [128 + (n % 128), ...leb(n >> 7)]);
const sized = (bytes) => [...leb(bytes.length), ...bytes];
const vector = (opcode) => [VECTOR, ...leb(opcode)];

/** `words` multiplies 8 pairs of 16 bits, and `bytes`, which needs relaxed SIMD, 16 pairs of 8 bits. */
const KINDS = { words: { dot: 186, add: 174, products: 8 }, bytes: { dot: 274, add: 142, products: 16 } };

export function ceiling(kind) {
  const { dot, add, products } = KINDS[kind];
  // Local 0 counts the steps down, locals 1 and 2 are c and d, and the chains follow.
  const chains = Array.from({ length: CHAINS }, (_, chain) => 3 + chain);
  const code = [
    ...[1, 2, ...chains].flatMap((local) => [GET, 0, CONSTANT, local, SUBTRACT, ...vector(SPLAT), SET, local]),
    ...[LOOP, NO_RESULT],
    ...chains.flatMap((x) => [GET, x, GET, 1, ...vector(dot), GET, 2, ...vector(add), SET, x]),
    ...[GET, 0, CONSTANT, 1, SUBTRACT, TEE, 0, BRANCH_IF, 0, END, GET, 1],
    ...chains.flatMap((x) => [GET, x, ...vector(XOR)]),
    ...[...vector(ANY_TRUE), END],
  ];
  const sections = {
    1: [1, 96, 1, I32, 1, I32], // types: (i32) → i32
    3: [1, 0], // functions
    7: [1, 1, 'f'.charCodeAt(0), 0, 0], // exports
    10: [1, ...sized([1, CHAINS + 2, V128, ...code])],
  };
  const body = Object.entries(sections).flatMap(([id, bytes]) => [Number(id), ...sized(bytes)]);
  const { f } = new WebAssembly.Instance(new WebAssembly.Module(Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0, ...body)))
    .exports;
  return { work: 2 * products * CHAINS * STEPS, run: () => f(STEPS) };
}
