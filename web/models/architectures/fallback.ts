// The one rule for a tensor whose rows hold no whole block of its scheme. Totals, plans and files all follow it.
import type { Engine } from '../../core/engine/engine.js';
import { formatOf, type StoredType, storedType, typeHolding } from '../../core/format-table.js';
import { canonicalScheme, resolveScheme } from '../../core/schemes.js';
import type { TensorInfo } from '../types/model.js';

const bytesPerValue = ({ blockBytes, blockValues }: StoredType): number => blockBytes / blockValues;

/**
 * The scheme, or else llama.cpp's fallback for it, or `keep` where that fallback could lose something and would save
 * nothing: fp16 for a tensor that is stored in bf16, or q5_0 for one in Q4_0.
 */
export function schemeFor(engine: Engine, scheme: string, tensor: Pick<TensorInfo, 'dtype' | 'shape'>): string {
  const used = resolveScheme(engine, scheme, tensor.shape);
  const [stored, fallback] = [typeHolding(storedType(tensor.dtype)?.format ?? ''), typeHolding(used)];
  if (!stored || !fallback || (stored === fallback && stored.family === 'cast')) return used;
  const fellBack = formatOf(used) !== formatOf(canonicalScheme(engine, scheme));
  return fellBack && bytesPerValue(fallback) >= bytesPerValue(stored) ? 'keep' : used;
}
