// Sorts a model's tensors by layer and kind, from their names.
import type { Grid, GridCell, ListedTensor } from '../protocol.js';

const MOST_KINDS = 24;
const MOST_COLUMNS = 128;

/** The first number between separators is the layer. Later ones, such as an expert's, do not make another kind. */
function placeOf(name: string): { stack: string; layer?: number; kind: string } {
  const parts = name.replace(/[./]weight$/, '').split(/[./]/);
  const at = parts.findIndex((part) => /^\d{1,9}$/.test(part));
  if (at < 0) return { stack: '', kind: parts.join('.') };
  const rest = parts.slice(at + 1).map((part) => (/^\d+$/.test(part) ? '*' : part));
  return { stack: parts.slice(0, at).join('.'), layer: Number(parts[at]), kind: rest.join('.') };
}

export function gridOf(tensors: readonly ListedTensor[]): Grid {
  const places = tensors.flatMap(({ name, kept, values }, index) => (kept ? [] : { ...placeOf(name), index, values }));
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
