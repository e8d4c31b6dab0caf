// The page's service: the shared one, and a part for each view that only the page has.
import { service as shared } from '../../views/compute/service.js';
import { lazyService } from '../lazy-service.js';

export const service = {
  ...shared,
  model: lazyService(async () => (await import('../model/service/index.js')).modelService),
  matmul: lazyService(async () => (await import('../matmul/service.js')).matmulService),
};

export type PageService = typeof service;
