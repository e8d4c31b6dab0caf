// Giving way to other work on the same thread.
import { isNode } from './protocol.js';

/** Lets events and painting through. A timer would do, but browsers slow timers to one a second in a hidden tab. */
export function pause(): Promise<void> {
  return new Promise((resolve) => {
    if (isNode()) return void setImmediate(resolve);
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
    port2.postMessage(null);
  });
}
