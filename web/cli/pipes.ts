// Named pipes. An ordinary open, read or write of one waits in a thread that no signal can stop, so these never block.
import { constants, openSync } from 'node:fs';
import { Socket } from 'node:net';
import { addAbortSignal } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';

const RETRY_MS = 50;

/** Waits until the pipe has a reader. The caller destroys the socket. */
export async function openPipe(path: string, signal: AbortSignal): Promise<Socket> {
  for (;;) {
    try {
      return new Socket({ fd: openSync(path, constants.O_WRONLY | constants.O_NONBLOCK), readable: false });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENXIO') throw error;
      await sleep(RETRY_MS, undefined, { signal });
    }
  }
}

/** What the pipe's writer sends. */
export function pipeReader(path: string, signal: AbortSignal): Socket {
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  return addAbortSignal(signal, new Socket({ fd, writable: false }));
}
