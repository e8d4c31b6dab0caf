// The binary behind the lessons on cures: the codecs, a made-up layer, and rounding with error feedback.
import type { MainModule } from '../wasm/cures.js';
import { type Engine, sharedEngine } from './engine.js';

export const loadCuresEngine: () => Promise<Engine<MainModule>> = sharedEngine(() => import('../wasm/cures.js'));
