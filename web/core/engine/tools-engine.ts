// The binary behind the views: the codecs, chart data and made-up tensors.
import type { MainModule } from '../wasm/tools.js';
import { type Engine, sharedEngine } from './engine.js';

export type ToolsEngine = Engine<MainModule>;

export const loadToolsEngine: () => Promise<ToolsEngine> = sharedEngine(() => import('../wasm/tools.js'));
