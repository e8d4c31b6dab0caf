// Floats as the bits of the two 16-bit types, rounded toward zero.

const bitsOf = (values) => new Uint32Array(Float32Array.from(values).buffer);

/** For values within f16's range. Those too small to be normal become zero. */
export const f16Bits = (values) =>
  Uint16Array.from(bitsOf(values), (bits) => {
    const exponent = ((bits >>> 23) & 0xff) - 127 + 15;
    return exponent <= 0 ? 0 : ((bits >>> 16) & 0x8000) | (exponent << 10) | ((bits >>> 13) & 0x3ff);
  });

export const bf16Bits = (values) => Uint16Array.from(bitsOf(values), (bits) => bits >>> 16);
