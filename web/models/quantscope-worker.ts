// The workers' script. Where a bundler leaves its URL pointing at the app's own folder, this name matches nothing.

import { loadModelsEngine } from '../core/engine/models-engine.js';
import { serveTasks } from '../core/pool/serve-tasks.js';
import { tasks } from './workers/tasks.js';

void serveTasks(tasks, loadModelsEngine);
