// Colours for canvases, read from the style sheet so that charts follow custom properties and `color-scheme`.
import { html } from 'lit';

const ROLES = ['text', 'muted', 'line', 'surface', 'bars', 'shade', 'dark'] as const;
const SERIES = 8;

export type Palette = Record<(typeof ROLES)[number], string> & { series: string[]; font: string; isDark: boolean };

/**
 * One empty element for each colour. Each has a transition on `color`, so any change of theme, wherever in the host
 * page it was made, ends in an event here.
 */
export const probes = (changed: () => void) =>
  html`<span class="probes" aria-hidden="true" @transitionend=${changed}>
    ${ROLES.map((role) => html`<i class="probe-${role}"></i>`)}
    ${Array.from({ length: SERIES }, (_, slot) => html`<i class="series-${slot}"></i>`)}
  </span>`;

let palettes = new WeakMap<Element, Palette>();

export function forgetPalette(): void {
  palettes = new WeakMap();
}

/** The colours of the view that holds this element, or undefined while it is outside the document. */
export function paletteOf(element: Element): Palette | undefined {
  const holder = element.closest('.qs')?.querySelector('.probes');
  if (!holder?.isConnected) return undefined;
  if (!palettes.has(holder)) {
    const colours = Array.from(holder.children, (probe) => getComputedStyle(probe).color);
    const roles = Object.fromEntries(ROLES.map((role, index) => [role, colours[index]])) as unknown as Palette;
    const font = getComputedStyle(holder).fontFamily;
    palettes.set(holder, { ...roles, series: colours.slice(ROLES.length), font, isDark: roles.dark.includes('255') });
  }
  return palettes.get(holder);
}

const USUAL_SLOTS = new Map(['int8', 'int4', 'int3', 'int2'].map((scheme, slot) => [scheme, slot]));

function preferredSlot(scheme: string): number {
  let hash = 0;
  for (let i = 0; i < scheme.length; i++) hash = (hash * 31 + scheme.charCodeAt(i)) >>> 0;
  return USUAL_SLOTS.get(scheme) ?? 4 + (hash % (SERIES - 4));
}

/**
 * A slot for each scheme, no two alike. A slot gives a colour and a dash. It comes from the scheme's name, so a scheme
 * keeps its look from view to view unless an earlier one in the list has taken it.
 */
export function slotsOf(schemes: readonly string[]): Map<string, number> {
  const slots = new Map<string, number>();
  const taken = new Set<number>();
  for (const scheme of [...schemes.filter((name) => USUAL_SLOTS.has(name)), ...schemes]) {
    if (slots.has(scheme)) continue;
    const round = Math.floor(taken.size / SERIES) * SERIES;
    let slot = preferredSlot(scheme);
    while (taken.has(round + slot)) slot = (slot + 1) % SERIES;
    taken.add(round + slot);
    slots.set(scheme, round + slot);
  }
  return slots;
}

export const colourOf = (palette: Palette, slot: number): string => palette.series[slot % SERIES] as string;

/** The class that sets an element's `color` to the slot's. */
export const seriesClass = (slot: number): string => `series-${slot % SERIES}`;

const DASHES = [[], [], [7, 3], [2, 3], [10, 3, 2, 3], [4, 3], [12, 4]];

/** A second cue beside colour. Its cycle differs from the colours', so slots that share a colour differ here. */
export const dashOf = (slot: number): number[] => DASHES[slot % DASHES.length] as number[];

/** A short line in the slot's colour and dash. */
export const swatch = (slot: number) =>
  html`<svg class="swatch ${seriesClass(slot)}" viewBox="0 0 22 8" preserveAspectRatio="xMinYMid slice" aria-hidden="true">
    <path d="M0 4h22" stroke-dasharray=${dashOf(slot).join(' ') || 'none'} />
  </svg>`;
