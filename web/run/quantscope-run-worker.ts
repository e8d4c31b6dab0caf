// The script of the workers that run models.

import { serveTasks } from '../core/pool/serve-tasks.js';
import { loadRunEngine, tasks } from './tasks.js';

void serveTasks(tasks, loadRunEngine);
