// The binary behind whole models: the codecs, the decoders of stored types, the optimiser and the matrix products.
import type { MainModule } from '../wasm/models.js';
import { type Engine, sharedEngine } from './engine.js';

export type ModelsEngine = Engine<MainModule>;

export const loadModelsEngine: () => Promise<ModelsEngine> = sharedEngine(() => import('../wasm/models.js'));
