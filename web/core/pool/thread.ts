// One worker, in a browser or in Node, as the pool sees it.
import { QuantscopeError } from '../errors.js';
import { importBuiltin, isNode, movedWith, type Reply, type Request, type WorkerThreads } from './protocol.js';

/** A script that calls `serveTasks`. */
export interface WorkerScript {
  /** Bundlers find a worker only by the whole expression `new Worker(new URL(…, import.meta.url))`. */
  inBrowser(): Worker;
  urlForNode(): URL;
}

interface Port {
  post(request: Request, moved: ArrayBuffer[]): void;
  /** Whether Node stays alive for this worker. */
  hold(held: boolean): void;
  terminate(): void;
}

interface Listener {
  reply(reply: Reply): void;
  crash(reason: string): void;
}

/** A server may answer for a missing script with one that never says anything. */
const START_TIMEOUT_MS = 10_000;

function browserPort(script: WorkerScript, { reply, crash }: Listener): Port {
  const worker = script.inBrowser();
  worker.onmessage = (event) => reply(event.data);
  worker.onmessageerror = () => crash('its reply could not be read');
  worker.onerror = (event) => {
    event.preventDefault();
    crash(event.message || 'its script failed');
  };
  return {
    post: (request, moved) => worker.postMessage(request, moved),
    hold() {},
    terminate: () => worker.terminate(),
  };
}

async function nodePort(script: WorkerScript, { reply, crash }: Listener): Promise<Port> {
  const threads = await importBuiltin<WorkerThreads>('worker_threads');
  // Some of the flags that a worker would inherit, such as --input-type, stop it from starting.
  const worker = new threads.Worker(script.urlForNode(), { execArgv: [] });
  worker.on('message', reply);
  worker.on('messageerror', (error) => crash(error.message));
  worker.on('error', (error) => crash(error.message));
  worker.on('exit', (code) => crash(`it exited with code ${code}`));
  return {
    post: (request, moved) => worker.postMessage(request, moved),
    hold: (held) => (held ? worker.ref() : worker.unref()),
    terminate: () => void worker.terminate(),
  };
}

export class Thread {
  #port?: Port;
  #waiting?: (reply: Reply) => void;
  /** The answer to everything, once the worker is gone. */
  #final?: Reply;

  /** Whether the worker came up. If not, it has been disposed of. */
  async start(script: WorkerScript): Promise<boolean> {
    const listener: Listener = {
      reply: (reply) => this.#settle(reply),
      crash: (reason) => this.stop(`A worker crashed: ${reason}`),
    };
    const timer = setTimeout(() => this.stop(), START_TIMEOUT_MS);
    const greeting = this.#reply();
    try {
      this.#port = isNode() ? await nodePort(script, listener) : browserPort(script, listener);
    } catch {
      this.stop();
    }
    const ready = (await greeting)?.kind === 'ready';
    clearTimeout(timer);
    if (!ready) this.stop();
    return ready;
  }

  async *run(task: string, input: unknown): AsyncGenerator<unknown, void> {
    for (let request: Request = { kind: 'start', task, input }; ; request = { kind: 'next' }) {
      this.#port?.post(request, (request.kind === 'start' && movedWith.get(input as object)) || []);
      const reply = await this.#reply();
      if (reply.kind === 'failed') throw new QuantscopeError(reply.code, reply.message);
      if (reply.kind !== 'step') return;
      yield reply.value;
    }
  }

  /** Ends a lease, between tasks. */
  release(): void {
    this.#port?.post({ kind: 'release' }, []);
  }

  stop(message = 'The worker was stopped'): void {
    this.#final ??= { kind: 'failed', code: 'INTERNAL', message };
    this.#settle(this.#final);
    this.#port?.terminate();
    this.#port = undefined;
  }

  #reply(): Promise<Reply> {
    if (this.#final) return Promise.resolve(this.#final);
    this.#port?.hold(true);
    return new Promise((resolve) => {
      this.#waiting = resolve;
    });
  }

  #settle(reply: Reply): void {
    this.#port?.hold(false);
    this.#waiting?.(reply);
    this.#waiting = undefined;
  }
}
