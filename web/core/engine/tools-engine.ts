// The binary behind whole models and the views. It has no matrix products, and `load()` has none of its extras.

import type { MainModule } from '../wasm/tools.js';
import { type Engine, sharedEngine } from './engine.js';

export type ToolsEngine = Engine<MainModule>;

export const loadToolsEngine: () => Promise<ToolsEngine> = sharedEngine(() => import('../wasm/tools.js'));
