// The long work that is under way: how far each piece has come, and the means to stop it.
import type { Progress, Task } from '../protocol.js';

/** Before this, an estimate of the time left would be mostly noise. */
const SETTLING_MS = 3000;

export class Running {
  readonly #controller = new AbortController();
  readonly #started = performance.now();
  #progress?: Progress;

  readonly signal = this.#controller.signal;

  /** The options for a call that is this part of the whole task. */
  part(stage: Progress['stage'], from = 0, to = 1) {
    const onProgress = ({ fraction }: { fraction: number }) => {
      this.#progress = { stage, fraction: from + (to - from) * fraction };
    };
    onProgress({ fraction: 0 });
    return { signal: this.signal, onProgress };
  }

  get progress(): Progress | undefined {
    const elapsed = performance.now() - this.#started;
    if (!this.#progress || elapsed < SETTLING_MS || this.#progress.fraction < 0.01) return this.#progress;
    return { ...this.#progress, secondsLeft: (elapsed / 1000) * (1 / this.#progress.fraction - 1) };
  }

  stop(): void {
    this.#controller.abort();
  }
}

const running = new Map<Task, Running>();

export function start(task: Task): Running {
  const started = new Running();
  running.set(task, started);
  return started;
}

export function stop(...tasks: Task[]): void {
  for (const task of tasks) running.get(task)?.stop();
}

export const progress = (task: Task): Progress | undefined => running.get(task)?.progress;
