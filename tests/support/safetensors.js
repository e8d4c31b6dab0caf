// Writes safetensors from its specification, with none of quantscope's code.
import { u64 } from './bytes.js';

export function rawSafetensors(header, data = Buffer.alloc(0)) {
  const json = Buffer.from(typeof header === 'string' ? header : JSON.stringify(header));
  return Buffer.concat([u64(json.length), json, data]);
}

/** Each tensor is [name, dtype, shape, bytes]. */
export function safetensors(tensors, metadata) {
  let end = 0;
  const entries = tensors.map(([name, dtype, shape, bytes]) => {
    end += bytes.length;
    return [name, { dtype, shape, data_offsets: [end - bytes.length, end] }];
  });
  const data = Buffer.concat(tensors.map(([, , , bytes]) => Buffer.from(bytes)));
  return rawSafetensors({ __metadata__: metadata, ...Object.fromEntries(entries) }, data);
}
