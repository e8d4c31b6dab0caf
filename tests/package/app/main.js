import * as core from 'quantscope';
import 'quantscope/element';
import * as models from 'quantscope/models';
import { check } from './check.js';

check(core, models, 'model.safetensors')
  .catch((error) => ({ error: error.stack }))
  .then((found) => document.querySelector('output').append(JSON.stringify(found)));
