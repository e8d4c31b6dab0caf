// The script of the workers that run models.

import { serveTasks } from '../core/pool/serve-tasks.js';
import { loadRunEngine } from './feed.js';
import { tasks } from './tasks.js';

void serveTasks(tasks, loadRunEngine);
