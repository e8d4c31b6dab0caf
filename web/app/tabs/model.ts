import { exampleSource } from '../example/index.js';
import { writeSource } from '../links/data-source.js';
import type { LinkReader } from '../links/parameters.js';
import { LIST_COLUMNS, type ModelSource, type ModelState, type Pin, withSource } from '../model/state.js';
import type { Tab } from './types.js';

const BYTES = { min: 0, max: Number.MAX_SAFE_INTEGER, step: 1 };

function readModelSource(link: LinkReader): ModelSource | undefined {
  const kind = link.choice('source', ['example', 'url', 'local'] as const, undefined);
  const url = link.text('url');
  link.local = kind === 'local' || link.choice('imatrix', ['local'], undefined) !== undefined;
  if (kind === 'url' && !url) link.damaged.add('url');
  if (kind === 'url' && url) return { kind, url };
  return kind === 'example' ? exampleSource() : undefined;
}

function readOther(link: LinkReader): ModelSource | undefined {
  const url = link.text('other');
  link.local ||= url === 'local';
  return url && url !== 'local' ? { kind: 'url', url } : undefined;
}

/** A pin is a scheme, a space and a pattern, and each has a line. A scheme holds no space. */
function parsePins(text: string): Pin[] | undefined {
  const pins = text.split('\n').map((line) => /^(\S+) (.*)$/.exec(line));
  return pins.every((pin) => pin !== null) ? pins.map(([, scheme = '', pattern = '']) => [pattern, scheme]) : undefined;
}

export const modelTab: Tab<ModelState> = {
  label: { en: 'Model', zh: '模型' },
  read: (link) => ({
    source: readModelSource(link),
    format: link.text('format'),
    calibrated: link.flag('calibrate'),
    schemes: link.parsed('schemes', undefined, (text) => (text.trim() ? [...new Set(text.match(/\S+/g))] : undefined)),
    exact: link.flag('exact'),
    budget: link.number('budget', BYTES, undefined),
    mix: link.text('mix'),
    pins: link.parsed('pins', [], parsePins),
    chosen: link.text('chosen'),
    other: readOther(link),
    query: link.text('query') ?? '',
    sort: link.choice('sort', LIST_COLUMNS, undefined),
    descending: link.flag('descending'),
  }),
  write: (state) => ({
    ...(state.source && writeSource(state.source)),
    format: state.format,
    calibrate: state.calibrated || undefined,
    schemes: state.schemes?.join(' '),
    exact: state.exact || undefined,
    imatrix: state.importance && 'local',
    budget: state.budget,
    mix: state.mix,
    pins: state.pins.map(([pattern, scheme]) => `${scheme} ${pattern}`).join('\n') || undefined,
    chosen: state.chosen,
    other: state.other && (state.other.kind === 'url' ? state.other.url : 'local'),
    query: state.query || undefined,
    sort: state.sort,
    descending: state.descending || undefined,
  }),
  drop: withSource,
  load: async () => (await import('../model/view.js')).ModelView,
};
