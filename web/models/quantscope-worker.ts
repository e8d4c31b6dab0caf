// The workers' script. Where a bundler leaves its URL pointing at the app's own folder, this name matches nothing.

import { loadToolsEngine } from '../core/engine/tools-engine.js';
import { serveTasks } from '../core/pool/serve-tasks.js';
import { tasks } from './workers/tasks.js';

void serveTasks(tasks, loadToolsEngine);
