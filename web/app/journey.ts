// Keeps the page's state in step with the address and the browser's history.
import { UNDO } from '../views/view.js';
import { hashOf, type LinkTrouble, type Place, readPlace } from './place.js';

/** Safari allows a page 100 changes of address in 30 seconds. */
const ADDRESS_DELAY = 350;
/** A pause this long ends a gesture, so that Back steps through a slider's resting places. */
const GESTURE_PAUSE = 1500;
const MOST_REMEMBERED = 100;

export class Journey {
  place: Place;
  trouble?: LinkTrouble;

  /** Places by history entry. They hold what a link cannot, such as open files. */
  readonly #remembered = new Map<number, Place>();
  readonly #changed: () => void;
  #entry = Math.random();
  #gesture?: { name: string; at: number };
  #timer?: ReturnType<typeof setTimeout>;

  constructor(changed: () => void) {
    this.#changed = changed;
    ({ place: this.place, trouble: this.trouble } = readPlace(location.hash));
    this.#adopt();
    addEventListener('popstate', () => this.#arrive());
  }

  go(place: Place, gesture?: string): void {
    const at = performance.now();
    const continues = gesture !== undefined && gesture === this.#gesture?.name && at - this.#gesture.at < GESTURE_PAUSE;
    this.#gesture = gesture === undefined ? undefined : { name: gesture, at };
    if (continues || gesture === UNDO) {
      this.place = place;
      this.#timer ??= setTimeout(() => this.#flush(), gesture === UNDO ? 0 : ADDRESS_DELAY);
    } else {
      this.#flush();
      this.place = place;
      this.trouble = undefined;
      this.#entry = Math.random();
      history.pushState(this.#entry, '', hashOf(place));
    }
    this.#remember();
    this.#changed();
  }

  /** The whole link to this place. */
  get link(): string {
    return new URL(hashOf(this.place), location.href).href;
  }

  #flush(): void {
    if (this.#timer !== undefined) history.replaceState(this.#entry, '', hashOf(this.place));
    this.#stopTimer();
  }

  #stopTimer(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #remember(): void {
    this.#remembered.set(this.#entry, this.place);
    const [oldest] = this.#remembered.keys();
    if (this.#remembered.size > MOST_REMEMBERED) this.#remembered.delete(oldest as number);
  }

  /** Marks a history entry that this page did not make. */
  #adopt(): void {
    this.#entry = Math.random();
    history.replaceState(this.#entry, '');
    this.#remember();
  }

  #arrive(): void {
    this.#stopTimer();
    this.#gesture = this.trouble = undefined;
    const place = this.#remembered.get(history.state);
    if (place) {
      this.place = place;
      this.#entry = history.state;
    } else {
      ({ place: this.place, trouble: this.trouble } = readPlace(location.hash, this.place));
      this.#adopt();
    }
    this.#changed();
  }
}
