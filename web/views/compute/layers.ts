// Trials on the made-up layer, on the service's side.
import type { LayerTrial } from '../../core/chart-data/cures.js';
import { loadCuresEngine } from '../../core/engine/cures-engine.js';
import { stats } from '../../core/measure.js';
import { pause } from '../../core/pool/pause.js';
import type { LayerOutcome } from './protocol.js';

/** A trial that is listed twice is made once. Each takes a few milliseconds, and frames are drawn between them. */
export async function tryOnLayer(trials: readonly LayerTrial[]): Promise<LayerOutcome[]> {
  const engine = await loadCuresEngine();
  const outcomes = new Map<string, LayerOutcome>();
  const keyOf = (trial: LayerTrial) => JSON.stringify(trial);
  for (const [key, trial] of new Map(trials.map((each) => [keyOf(each), each]))) {
    const { values, ...damage } = engine.call((wasm) => wasm.tryCures(trial));
    const channels = damage.byColumn.length;
    outcomes.set(key, { ...damage, shape: [values.length / channels, channels], stats: stats(engine, values) });
    await pause();
  }
  return trials.map((trial) => outcomes.get(keyOf(trial)) as LayerOutcome);
}
