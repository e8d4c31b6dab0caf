// The worker's side of the pool.

import { toQuantscopeError } from '../errors.js';
import {
  clearState,
  importBuiltin,
  isNode,
  type Reply,
  type Request,
  type Task,
  type WorkerState,
  type WorkerThreads,
} from './protocol.js';

type Port = Pick<MessagePort, 'postMessage' | 'onmessage'>;

/** The buffers that a step's typed arrays own. A task gives them up by yielding them. */
function buffersIn(value: unknown): ArrayBuffer[] {
  if (ArrayBuffer.isView(value))
    return value.byteLength === value.buffer.byteLength ? [value.buffer as ArrayBuffer] : [];
  return typeof value === 'object' && value !== null && !Array.isArray(value)
    ? Object.values(value).flatMap(buffersIn)
    : [];
}

async function replyTo(action: () => Promise<Reply>): Promise<Reply> {
  try {
    return await action();
  } catch (error) {
    const { code, message } = toQuantscopeError(error);
    return { kind: 'failed', code, message };
  }
}

/** Says `ready` once the engine has loaded, and then runs one task at a time. */
export async function serveTasks<Engine>(
  tasks: Record<string, Task<Engine>>,
  load: () => Promise<Engine>,
): Promise<void> {
  const port = (isNode() ? (await importBuiltin<WorkerThreads>('worker_threads')).parentPort : self) as unknown as Port;
  // WebKit runs a worker's script again when a lazy chunk imports it.
  if (port.onmessage) return;
  const greeting = await replyTo(async () => {
    const engine = await load();
    const state: WorkerState = new Map();
    let steps: AsyncGenerator<unknown, void>;
    let ahead: Promise<Reply>;
    const step = () =>
      replyTo(async () => {
        const { done, value } = await steps.next();
        return done ? { kind: 'end' } : { kind: 'step', value };
      });
    port.onmessage = async ({ data: request }: MessageEvent<Request>) => {
      if (request.kind === 'release') return clearState(state);
      if (request.kind === 'start') {
        steps = (tasks[request.task] as Task<Engine>)(request.input as never, { engine, state });
        ahead = step();
      }
      const reply = await ahead;
      port.postMessage(reply, buffersIn(reply));
      // One step ahead, so that the worker does not wait for a busy main thread.
      if (reply.kind === 'step') ahead = step();
    };
    return { kind: 'ready' };
  });
  port.postMessage(greeting);
}
