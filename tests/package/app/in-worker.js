// A worker has no import map, so it names the files.
import { check } from './check.js';
import * as core from './node_modules/quantscope/dist/lib/core/index.js';
import * as models from './node_modules/quantscope/dist/lib/models/index.js';

postMessage(await check(core, models, 'public/model.safetensors').catch((error) => ({ error: error.stack })));
