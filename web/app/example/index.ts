// The weights that the page comes with.
import type { DataSource } from '../../views/compute/protocol.js';
import licenceUrl from './LICENSE.txt?url&no-inline';
import weightsUrl from './minilm.safetensors?url&no-inline';

/** A new object each time, which is how a view knows to try again after a failure. */
export const exampleSource = (tensor?: string): DataSource & { kind: 'example' } => ({
  kind: 'example',
  url: new URL(weightsUrl, import.meta.url).href,
  tensor,
});

export const EXAMPLE_LICENCE = licenceUrl;
