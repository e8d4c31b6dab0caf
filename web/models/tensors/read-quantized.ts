// A stored tensor as a Quantized, without decoding it.
import { QuantscopeError } from '../../core/errors.js';
import type { Quantized } from '../../core/types.js';
import { gather } from '../sources/read.js';
import { checkReadable, readStored, readValues } from './chunks.js';
import { storedScheme } from './dtypes.js';
import { restoreSaved } from './own-format.js';
import type { StoredTensor } from './tensor.js';

export async function readAsStored(tensor: StoredTensor, signal?: AbortSignal): Promise<Quantized> {
  checkReadable(tensor);
  if (tensor.saved) return restoreSaved(tensor.saved, signal);
  const scheme = storedScheme(tensor);
  if (!scheme) throw new QuantscopeError('UNSUPPORTED', `no scheme is stored as ${tensor.dtype}. Use read() instead`);
  const data = await gather(readStored(tensor, { signal }), new Uint8Array(tensor.byteLength));
  const scales =
    tensor.entry && tensor.view?.kind === 'patches' && (await readValues(tensor.view.sources[1], { signal }));
  return { scheme, shape: [...tensor.shape], data, ...(scales ? { scales } : {}) };
}
