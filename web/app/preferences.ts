// The language and the theme that were last chosen on this device.
import { LANGUAGES } from '../views/messages/language.js';
import type { PageState } from './page-state.js';

export type Preferences = Pick<PageState, 'language' | 'theme'>;

const keyOf = (name: keyof Preferences) => `quantscope.${name}`;

// A browser may refuse storage. A choice then lasts only as long as the link that holds it.

export function readPreferences(): Preferences {
  try {
    return {
      language: LANGUAGES.find((language) => language === localStorage.getItem(keyOf('language'))),
      theme: (['light', 'dark'] as const).find((theme) => theme === localStorage.getItem(keyOf('theme'))),
    };
  } catch {
    return {};
  }
}

/** Without a value, the page follows the browser again. */
export function keepPreference<Name extends keyof Preferences>(name: Name, value: Preferences[Name]): void {
  try {
    if (value) localStorage.setItem(keyOf(name), value);
    else localStorage.removeItem(keyOf(name));
  } catch {}
}
