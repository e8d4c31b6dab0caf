// Sorts a model's tensors by layer and kind.
import type { Outline } from '../../../models/index.js';
import type { Grid, GridCell, ListedTensor } from '../protocol.js';

const MOST_KINDS = 24;
const MOST_COLUMNS = 128;

export function gridOf(tensors: readonly ListedTensor[], outlined: Outline['tensors']): Grid {
  const places = outlined.flatMap((tensor, index) =>
    tensor.kept ? [] : { ...tensor, index, values: tensors[index]?.values ?? 0 },
  );
  const layered = places.filter(({ layer }) => layer !== undefined);
  // An encoder's layers and a decoder's share their numbers, so there the stack is part of the kind.
  const severalStacks = new Set(layered.map(({ stack }) => stack)).size > 1;
  const firstLayer = layered.reduce((least, { layer = 0 }) => Math.min(least, layer), layered[0]?.layer ?? 0);
  const endLayer = layered.reduce((most, { layer = 0 }) => Math.max(most, layer), 0) + 1;
  const step = Math.ceil((endLayer - firstLayer) / MOST_COLUMNS);

  const kinds = new Map<string, { values: number; cells: Map<number | undefined, Omit<GridCell, 'row'>> }>();
  for (const { stack, layer, kind, index, values } of places) {
    const label = [severalStacks || kind === '' ? stack : '', kind].filter(Boolean).join('.');
    const row = kinds.get(label) ?? { values: 0, cells: new Map() };
    const from = layer === undefined ? undefined : layer - ((layer - firstLayer) % step);
    const span =
      from === undefined ? { from: firstLayer, to: endLayer } : { from, to: Math.min(from + step, endLayer) };
    const cell = row.cells.get(from) ?? { ...span, tensors: [] };
    cell.tensors.push(index);
    row.values += values;
    row.cells.set(from, cell);
    kinds.set(label, row);
  }
  const largest = new Set([...kinds.values()].sort((a, b) => b.values - a.values).slice(0, MOST_KINDS));
  const rows = [...kinds]
    .filter(([, row]) => largest.has(row))
    .sort(([, a], [, b]) => Number(b.cells.has(undefined)) - Number(a.cells.has(undefined)));
  return {
    kinds: rows.map(([label]) => label),
    firstLayer,
    endLayer,
    cells: rows.flatMap(([, { cells }], row) => [...cells.values()].map((cell) => ({ ...cell, row }))),
    omitted: kinds.size - rows.length,
  };
}
