import { learnTab } from './learn.js';
import { matmulTab } from './matmul.js';
import { modelTab } from './model.js';
import { tensorTab } from './tensor.js';
import type { Tab } from './types.js';

/** In the order of the navigation. A key is the link's `view`. */
export const TABS = { learn: learnTab, tensor: tensorTab, model: modelTab, matmul: matmulTab };

export type TabName = keyof typeof TABS;
export type TabStates = { [Name in TabName]: ReturnType<(typeof TABS)[Name]['read']> };
export const TAB_NAMES = Object.keys(TABS) as TabName[];

/** For code that treats all tabs alike. */
export const tabOf = (name: TabName) => TABS[name] as unknown as Tab<unknown>;
