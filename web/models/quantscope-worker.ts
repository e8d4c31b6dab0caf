// The workers' script. Where a bundler leaves its URL pointing at the app's own folder, this name matches nothing.

import { serveTasks } from '../core/pool/serve-tasks.js';
import { loadToolsEngine } from '../core/tools-engine.js';
import { tasks } from './tasks/index.js';

void serveTasks(tasks, loadToolsEngine);
