// Decodes tensors that are stored in one of the schemes.
import type { Engine } from '../core/engine.js';
import { QuantscopeError } from '../core/errors.js';
import type { Span, StoredTensor } from './stored.js';

export function decodeBlocks(_engine: Engine, scheme: string, _data: Uint8Array, _count: number): Float32Array {
  throw new QuantscopeError('UNSUPPORTED', `${scheme} cannot be decoded`);
}

export function readSaved(tensor: StoredTensor, _spans: Span[], _signal?: AbortSignal): AsyncGenerator<Float32Array> {
  throw new QuantscopeError('UNSUPPORTED', `${tensor.dtype} cannot be decoded`);
}
