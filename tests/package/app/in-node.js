import * as core from 'quantscope';
import 'quantscope/element';
import * as models from 'quantscope/models';
import { check } from './check.js';

console.log(JSON.stringify(await check(core, models, 'public/model.safetensors')));
