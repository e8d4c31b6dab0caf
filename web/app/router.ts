// Keeps the page's state in step with the address and the browser's history.
import { UNDO } from '../views/view.js';
import { hashOf, type LinkTrouble, type PageState, readPageState } from './page-state.js';

/** Safari allows a page 100 changes of address in 30 seconds. */
const ADDRESS_DELAY = 350;
/** A pause this long ends a gesture, so that Back steps through a slider's resting places. */
const GESTURE_PAUSE = 1500;
const MOST_REMEMBERED = 100;

export class Router {
  page: PageState;
  trouble?: LinkTrouble;

  /** States by history entry. They hold what a link cannot, such as open files. */
  readonly #remembered = new Map<number, PageState>();
  readonly #changed: () => void;
  #entry = Math.random();
  #gesture?: { name: string; at: number };
  #timer?: ReturnType<typeof setTimeout>;

  constructor(changed: () => void) {
    this.#changed = changed;
    ({ page: this.page, trouble: this.trouble } = readPageState(location.hash));
    this.#adopt();
    addEventListener('popstate', () => this.#arrive());
  }

  go(page: PageState, gesture?: string): void {
    const at = performance.now();
    const continues = gesture !== undefined && gesture === this.#gesture?.name && at - this.#gesture.at < GESTURE_PAUSE;
    this.#gesture = gesture === undefined ? undefined : { name: gesture, at };
    if (continues || gesture === UNDO) {
      this.page = page;
      this.#timer ??= setTimeout(() => this.#flush(), gesture === UNDO ? 0 : ADDRESS_DELAY);
    } else {
      this.#flush();
      this.page = page;
      this.trouble = undefined;
      this.#entry = Math.random();
      history.pushState(this.#entry, '', hashOf(page));
    }
    this.#remember();
    this.#changed();
  }

  /** The whole link to this state. */
  get link(): string {
    return new URL(hashOf(this.page), location.href).href;
  }

  #flush(): void {
    if (this.#timer !== undefined) history.replaceState(this.#entry, '', hashOf(this.page));
    this.#stopTimer();
  }

  #stopTimer(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #remember(): void {
    this.#remembered.set(this.#entry, this.page);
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
    const page = this.#remembered.get(history.state);
    if (page) {
      this.page = page;
      this.#entry = history.state;
    } else {
      ({ page: this.page, trouble: this.trouble } = readPageState(location.hash, this.page));
      this.#adopt();
    }
    this.#changed();
  }
}
