import { LESSON_OUTLIER } from '../../views/compute/sources.js';
import { OUTLIER_COLUMNS, OUTLIER_SCHEMES } from '../../views/lessons/outlier-view.js';
import { ALL_LESSONS, LESSON_NAMES, LESSONS } from '../../views/lessons/table.js';
import { INITIAL_LEARN, type LearnState, LearnView } from '../learn/view.js';
import { readTable, writeTable } from '../links/table-state.js';
import type { Tab } from './types.js';

export const learnTab: Tab<LearnState> = {
  label: { en: 'Learn', zh: '入门' },
  read: (link) => ({
    ...INITIAL_LEARN,
    ...Object.fromEntries(
      LESSON_NAMES.map((name) => [name, link.number(name, LESSONS[name].limits, INITIAL_LEARN[name])]),
    ),
    lesson: link.choice('lesson', ALL_LESSONS, undefined),
    first: {
      ...readTable(link, OUTLIER_SCHEMES, OUTLIER_COLUMNS, INITIAL_LEARN.first),
      outlier: link.number('outlier', LESSON_OUTLIER, INITIAL_LEARN.first.outlier),
    },
  }),
  write: (state) => ({
    lesson: state.lesson,
    outlier: state.first.outlier,
    ...writeTable(state.first, INITIAL_LEARN.first),
    ...Object.fromEntries(
      LESSON_NAMES.filter((name) => state[name] !== INITIAL_LEARN[name]).map((name) => [name, state[name]]),
    ),
  }),
  load: async () => LearnView,
};
