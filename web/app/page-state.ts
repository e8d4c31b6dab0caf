// The page's whole state, and its link.
import { LANGUAGES, type Language } from '../views/messages/language.js';
import { encodeLink, LINK_VERSION, LinkReader } from './links/parameters.js';
import { readSharedTensor, writeSharedTensor } from './links/shared-tensor.js';
import { TAB_NAMES, type TabName, type TabStates, tabOf } from './tabs/index.js';

export interface PageState {
  view: TabName;
  /** Unset, these follow what was chosen on an earlier visit, or else the browser. */
  language?: Language;
  theme?: 'light' | 'dark';
  states: TabStates;
}

/** What could not be restored from a link. */
export interface LinkTrouble {
  version: boolean;
  local: boolean;
  damaged: string[];
}

const initialStates = () =>
  Object.fromEntries(TAB_NAMES.map((name) => [name, tabOf(name).read(new LinkReader(''))])) as TabStates;

/** A link holds one tab's state. The other tabs keep theirs from `before`. */
export function readPageState(hash: string, before?: PageState): { page: PageState; trouble: LinkTrouble } {
  const text = hash.replace(/^#/, '');
  const version = text !== '' && new LinkReader(text).text('v') !== LINK_VERSION;
  const link = new LinkReader(version ? '' : text);
  const view = link.choice('view', TAB_NAMES, 'learn');
  const states = { ...(before?.states ?? initialStates()), [view]: tabOf(view).read(link) };
  if (tabOf(view).usesTensor) states.tensor = { ...states.tensor, ...readSharedTensor(link), focus: undefined };
  const language = link.choice('lang', LANGUAGES, undefined);
  const theme = link.choice('theme', ['light', 'dark'] as const, undefined);
  return {
    page: { view, language, theme, states },
    trouble: { version, local: link.local, damaged: [...link.damaged] },
  };
}

export function hashOf({ view, language, theme, states }: PageState): string {
  const tab = tabOf(view);
  const shared = tab.usesTensor ? writeSharedTensor(states.tensor) : {};
  return `#${encodeLink({ v: LINK_VERSION, view, ...shared, ...tab.write(states[view]), lang: language, theme })}`;
}
