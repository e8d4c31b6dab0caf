import { isMeasured, type Measured, type Study } from '../compute/protocol.js';
import { slotsOf } from '../theme.js';

/** A line or a set of bars. `slot` chooses its colour and dashes. */
export interface Series {
  label: string;
  slot: number;
}

/** A scheme's result, with the name and the look that it has in charts. */
export interface SchemeSeries extends Series {
  outcome: Measured;
}

/** A scheme whose blocks do not fit the rows is named with the one that was used in its place. */
export const labelOf = (scheme: string, fallback?: string): string => (fallback ? `${scheme} → ${fallback}` : scheme);

/** The schemes that could be applied, and among them the chosen one, or else the first. */
export function seriesOf({ outcomes }: Study, chosenScheme?: string) {
  const slots = slotsOf(outcomes.map(({ scheme }) => scheme));
  const drawn: SchemeSeries[] = outcomes.filter(isMeasured).map((outcome) => ({
    label: labelOf(outcome.scheme, outcome.report.fallback),
    slot: slots.get(outcome.scheme) ?? 0,
    outcome,
  }));
  return { slots, drawn, chosen: drawn.find(({ outcome }) => outcome.scheme === chosenScheme) ?? drawn[0] };
}

/** What a chart of these depends on. */
export const inputsOf = (drawn: readonly SchemeSeries[]) => drawn.flatMap(({ outcome, slot }) => [outcome, slot]);
