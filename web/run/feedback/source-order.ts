// A calibration of a converted model, applied to the model that it was converted from.
import { ARRAYS } from '../../core/assembly.js';
import type { Packed } from '../../core/types.js';
import type { Calibrator, Sensitivity } from '../../models/importance/calibration.js';
import type { ReorderedView, StoredTensor } from '../../models/tensors/tensor.js';
import type { Network } from '../network.js';

/** Joins a matrix's pieces, and undoes the view that reordered its rows. Each array must have as many items for every row. */
function unshuffled(pieces: readonly Packed[], rows: number, columns: number, { outer, inner, run }: ReorderedView) {
  const whole: Record<string, Uint8Array | Int32Array | Float32Array> = {};
  for (const key of ARRAYS) {
    const parts = pieces.flatMap((piece) => (piece[key] ? [piece[key]] : []));
    if (!parts[0]) continue;
    const length = parts.reduce((sum, part) => sum + part.length, 0);
    const items = new (parts[0].constructor as Float32ArrayConstructor)(length);
    const [rowItems, runRows] = [length / rows, run / columns];
    let row = 0;
    for (const part of parts) {
      for (let at = 0; at < part.length; at += rowItems, row++) {
        const index = Math.floor(row / runRows);
        const within = index % (outer * inner);
        const from = index - within + (within % outer) * inner + Math.floor(within / outer);
        items.set(part.subarray(at, at + rowItems), (from * runRows + (row % runRows)) * rowItems);
      }
    }
    whole[key] = items;
  }
  return whole as unknown as Packed;
}

/** The source's matrices must have their outputs first, and its schemes must encode each row by itself. */
export function inSourceOrder(calibrator: Calibrator, { tensors }: Network): Calibrator {
  const tensorOf = (name: string) => tensors.get(name) as StoredTensor;
  const sourceOf = (name: string) => tensorOf(name).convertedFrom as string;
  // Conversion gives a tied head a tensor of its own, where llama.cpp needs one. The first of the two is rounded.
  const firsts = new Map(calibrator.order.toReversed().map((name) => [sourceOf(name), name]));
  return {
    about: calibrator.about,
    order: [...new Set(calibrator.order.map(sourceOf))],
    async measure(running) {
      const found = new Map<string, Sensitivity>();
      for (const [name, { importance, factor }] of await calibrator.measure(running)) {
        const first = found.get(sourceOf(name));
        found.set(sourceOf(name), { importance, ...first, factor: factor + (first?.factor ?? 0) });
      }
      return found;
    },
    async *round(schemes, running) {
      const renamed = new Map([...schemes].map(([name, scheme]) => [firsts.get(name) as string, scheme]));
      const held: Packed[] = [];
      for await (const { name, piece, last } of calibrator.round(renamed, running)) {
        const { view, shape } = tensorOf(name);
        const [rows = 0, columns = 0] = shape;
        if (view?.kind !== 'reordered' || view.outer === 1) yield { name: sourceOf(name), piece, last };
        else if (held.push(piece) && last)
          yield { name: sourceOf(name), piece: unshuffled(held.splice(0), rows, columns, view), last };
      }
    },
  };
}
