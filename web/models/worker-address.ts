// Where the workers' script is. This file lies beside it, because an app that bundles both puts them side by side.
import type { WorkerScript } from '../core/pool/thread.js';

export const script: WorkerScript = {
  inBrowser: () => new Worker(new URL('./quantscope-worker.js', import.meta.url), { type: 'module' }),
  // Not the expression above, which a bundler would take for a second file to copy.
  urlForNode: () => new URL(import.meta.url.replace(/[^/]*$/, 'quantscope-worker.js')),
};
