// The Model view's side of the service.
import { analysisSoFar, analyze, sortSchemes, weigh } from './analysing.js';
import { check, save } from './files.js';
import { hold, open } from './held.js';
import { compare, observe } from './looking.js';
import { exportAs, plan } from './planning.js';
import { prospects } from './running.js';
import { progress, stop } from './tasks.js';

export const modelService = {
  ...{ open, prospects, sortSchemes, weigh, analyze, analysisSoFar, plan, exportAs, check, save, compare, observe },
  ...{ progress, stop },
  close(): void {
    stop('open');
    hold();
  },
};

export type ModelService = typeof modelService;
