// How tall an iframe must be. It cannot follow its content without a script, so the preview is measured at every width.

/** An iframe that is narrower than `below` needs this height. The last step has no `below`. */
export interface Step {
  below?: number;
  height: number;
}

const WIDTHS = Array.from({ length: 47 }, (_, i) => 280 + 20 * i);
/** On each side, in frame.css. An element with a theme has this margin inside. */
const MARGIN = 12;
/** For other fonts, a sentence that grows as the reader moves a control, and the button of a table that folds. */
const SPARE = 80;
/** A step is worth its words in the snippet if it leaves at most this share of the height before it. */
const LEAST_DROP = 0.85;

/** From narrow to wide. The preview is back at its own width before anything is painted or observed. */
export function measureSteps(preview: HTMLElement): Step[] {
  const margins = preview.hasAttribute('theme') ? 0 : 2 * MARGIN;
  const heights = WIDTHS.map((width) => {
    preview.style.width = `${width - margins}px`;
    return Math.ceil((preview.offsetHeight + margins + SPARE) / 10) * 10;
  });
  preview.style.width = '';
  const steps: Step[] = [];
  for (const [i, width] of WIDTHS.entries()) {
    const height = Math.max(...heights.slice(i));
    const last = steps.at(-1);
    if (last && height > LEAST_DROP * last.height) continue;
    if (last) last.below = width;
    steps.push({ height });
  }
  return steps;
}

/** The steps as one length of CSS, within a container. Each term is its height in a narrower one, and else 0 or less. */
export function heightRule(steps: readonly Step[]): string {
  const term = ({ below, height }: Step) => (below ? `min(${height}px, (${below}px - 100cqw) * 9999)` : `${height}px`);
  return `max(${steps.map(term).join(', ')})`;
}
