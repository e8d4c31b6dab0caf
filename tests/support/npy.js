// Writes NumPy's .npy from its specification, with none of quantscope's code. For .npz, zip these with fflate.
import { u32 } from './bytes.js';

export function npy(descr, shape, data, { version = 1, fortran = false } = {}) {
  const order = fortran ? 'True' : 'False';
  const header = `{'descr': '${descr}', 'fortran_order': ${order}, 'shape': (${shape.map((size) => `${size},`).join(' ')}), }\n`;
  const length = u32(header.length).subarray(0, version === 1 ? 2 : 4);
  return Buffer.concat([Buffer.from('\x93NUMPY', 'latin1'), Buffer.of(version, 0), length, Buffer.from(header), data]);
}
