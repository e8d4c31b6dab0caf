// Many dark pages never declare a `color-scheme`. An element there would inherit the light one, and be black on black.

const parentOf = (element: Element): Element | undefined =>
  element.parentElement ?? (element.getRootNode() as Partial<ShadowRoot>).host;

/** A canvas reads every notation of CSS. The lightness and the opacity are from 0 to 1. */
function measure(colour: string): { lightness: number; opacity: number } {
  const pen = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
  if (!pen) return { lightness: 0, opacity: 0 };
  pen.fillStyle = colour;
  pen.fillRect(0, 0, 1, 1);
  const [red = 0, green = 0, blue = 0, alpha = 0] = pen.getImageData(0, 0, 1, 1).data;
  return { lightness: (0.3 * red + 0.59 * green + 0.11 * blue) / 255, opacity: alpha / 255 };
}

/** By the nearest background colour. Over an image, or where there is none, by the colour of the text. */
function isOnDark(element: Element): boolean {
  for (let box: Element | undefined = element; box; box = parentOf(box)) {
    const { backgroundColor, backgroundImage } = getComputedStyle(box);
    if (backgroundImage !== 'none') break;
    const { lightness, opacity } = measure(backgroundColor);
    if (opacity > 0.5) return lightness < 0.5;
  }
  return measure(getComputedStyle(element).color).lightness > 0.5;
}

/** Keeps the class `on-dark` on an element's frame while that is so and no `color-scheme` says which theme to take. */
export function followGround(host: Element, frame: HTMLElement, signal: AbortSignal): () => void {
  const look = () => {
    const undeclared =
      getComputedStyle(host).colorScheme === 'normal' && !document.querySelector('meta[name="color-scheme"]');
    frame.classList.toggle('on-dark', undeclared && isOnDark(host));
  };
  // host.css gives the frame a transition on the colour that it inherits. A page may fade its background in later.
  const changed = ({ propertyName }: TransitionEvent) => propertyName.endsWith('color') && look();
  frame.addEventListener('transitionend', (event) => event.target === frame && changed(event), { signal });
  const around = (event: TransitionEvent) => (event.target as Element).contains(host) && changed(event);
  document.addEventListener('transitionend', around, { signal });
  return look;
}
