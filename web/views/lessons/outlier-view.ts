import { html, nothing } from 'lit';
import { sortedErrors } from '../charts/errors.js';
import { figure } from '../charts/figure.js';
import { histogram } from '../charts/histogram.js';
import { type SchemeSeries, seriesOf } from '../charts/series.js';
import { LESSON_OUTLIER } from '../compute/sources.js';
import { type Result, StudyClient } from '../compute/study-client.js';
import { failureBox, slider } from '../controls.js';
import { learnMessages } from '../messages/learn.js';
import { brief } from '../number-text.js';
import { type ColumnName, schemeTable, type TableState } from '../scheme-table.js';
import { type StudyProps, StudyView } from '../study-view.js';
import type { ViewProps } from '../view.js';
import { figuresOf } from './ideas.js';

export interface OutlierState extends TableState {
  outlier: number;
}

export interface OutlierProps extends ViewProps<OutlierState>, StudyProps {
  schemes?: readonly string[];
  without?: readonly ('text' | 'control' | 'save')[];
}

export const OUTLIER_SCHEMES = ['int8', 'int4', 'int3', 'int2'];
export const INITIAL_OUTLIER: OutlierState = { outlier: 5, chosen: 'int4', billions: 7 };
export const OUTLIER_COLUMNS: readonly ColumnName[] = [
  'levels',
  'scale',
  'levelsUsed',
  'maxError',
  'meanError',
  'rmse',
  'memory',
  'saving',
];

/** The two values that `lessonValues` in analysis/generator.hpp plants. */
const plantedAt = (size: number) => [0.5 * size, 0.4 * size] as const;

/** The first lesson: what outliers do to each integer scheme. */
export class OutlierView extends StudyView<OutlierProps> {
  readonly #baseline = new StudyClient(this.compute, this.redraw);

  protected override update(): void {
    const trials = (this.props.schemes ?? OUTLIER_SCHEMES).map((scheme) => ({ scheme }));
    this.studies.ask({ source: { kind: 'lesson', outlier: this.props.state.outlier }, trials });
    this.#baseline.ask({ source: { kind: 'lesson', outlier: 0 }, trials });
  }

  override dispose(): void {
    this.#baseline.close();
    super.dispose();
  }

  #finding({ request: { source } }: Result, now: SchemeSeries): string {
    const t = learnMessages[this.props.language].outlier;
    if (source.kind === 'lesson' && source.outlier === 0) return t.none(figuresOf(now));
    const baseline = this.#baseline.result;
    const before = baseline && seriesOf(baseline, now.outcome.scheme).chosen;
    if (!baseline || before?.label !== now.label) return '';
    const { rmse } = before.outcome.report;
    const { min, max } = baseline.stats;
    const extreme = -min > max ? min : max;
    if (source.kind === 'lesson' && plantedAt(source.outlier)[0] < Math.abs(extreme)) {
      return t.mild(figuresOf(now), brief(rmse), brief(extreme));
    }
    return t.finding(figuresOf(now), brief(rmse), brief(rmse > 0 ? now.outcome.report.rmse / rmse : 1, 2));
  }

  #results(study: Result) {
    const { language, state, onChange, without = [] } = this.props;
    const { slots, drawn, chosen } = seriesOf(study, state.chosen);
    const saving = !without.includes('save');
    return html`<div class="pair">
        ${figure(histogram(language, study, chosen ? [chosen] : [], false), { language, saving })}
        ${figure(sortedErrors(language, drawn, false), { language, saving })}
      </div>
      ${schemeTable({
        language,
        outcomes: study.outcomes,
        slots,
        columns: OUTLIER_COLUMNS,
        state: { ...state, chosen: chosen?.outcome.scheme ?? '' },
        change: (patch) => onChange({ ...this.props.state, ...patch }),
        saving,
        sizing: !without.includes('control'),
      })}`;
  }

  protected template() {
    const { language, state, onChange, without = [] } = this.props;
    const t = learnMessages[language].outlier;
    const { result, failure, busy } = this.studies;
    const chosen = result && seriesOf(result, state.chosen).chosen;
    const [first, second] = plantedAt(state.outlier);
    const move = (outlier: number) => onChange({ ...this.props.state, outlier }, 'outlier');
    return html`<div class="stack outlier" data-lesson="outlier" aria-busy=${busy || this.#baseline.busy}>
      <div class="hero">
        ${without.includes('text') ? nothing : html`<div><h2>${t.title}</h2><p>${t.idea}</p></div>`}
        <div class="words">
          ${without.includes('control') ? nothing : slider(t.control, LESSON_OUTLIER, state.outlier, `${state.outlier}×`, move)}
          <p class="note">${state.outlier === 0 ? t.untouched : t.planted(brief(state.outlier), brief(first), brief(second))}</p>
          <p class="finding" role="status">${result && chosen ? this.#finding(result, chosen) : ''}</p>
        </div>
      </div>
      ${failureBox(language, failure)}
      ${result ? this.#results(result) : failure ? nothing : html`<div class="pair"><div class="card blank"></div><div class="card blank"></div></div><div class="card blank"></div>`}
    </div>`;
  }
}
