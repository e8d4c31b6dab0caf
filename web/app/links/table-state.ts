// The table's part of a link.
import { type ColumnName, MODEL_SIZE, type TableState } from '../../views/scheme-table.js';
import type { LinkReader, LinkValues } from './parameters.js';

export function readTable(
  link: LinkReader,
  schemes: readonly string[],
  columns: readonly ColumnName[],
  initial: TableState,
): TableState {
  return {
    chosen: link.choice('chosen', schemes, schemes.includes(initial.chosen) ? initial.chosen : (schemes[0] ?? '')),
    billions: link.number('billions', MODEL_SIZE, initial.billions),
    sort: link.choice('sort', columns, undefined),
    descending: link.flag('descending'),
  };
}

export const writeTable = ({ chosen, billions, sort, descending }: TableState, initial: TableState): LinkValues => ({
  chosen: chosen === initial.chosen ? undefined : chosen || undefined,
  billions: billions === initial.billions ? undefined : billions,
  sort,
  descending: descending || undefined,
});
