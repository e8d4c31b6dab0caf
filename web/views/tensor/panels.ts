// The Tensor view's results, panel by panel.
import { html, nothing } from 'lit';
import { errorAgainstValue, sortedErrors } from '../charts/errors.js';
import { type Figure, figure } from '../charts/figure.js';
import { heatMap, LAYERS } from '../charts/heat.js';
import { histogram } from '../charts/histogram.js';
import { type SchemeSeries, seriesOf } from '../charts/series.js';
import { tradeOff } from '../charts/tradeoff.js';
import type { Compute } from '../compute/client.js';
import type { Result } from '../compute/study-client.js';
import { failureBox, segmented, toggle } from '../controls.js';
import { common } from '../messages/common.js';
import type { Language } from '../messages/language.js';
import { tensorMessages } from '../messages/tensor.js';
import { COLUMN_NAMES, schemeTable } from '../scheme-table.js';
import { codePanel } from './code.js';
import { inspector, revealInspector } from './inspector.js';
import type { Control, Panel, TensorState } from './state.js';
import { nameOf, summary } from './summary.js';

export interface PanelProps {
  language: Language;
  study: Result;
  state: TensorState;
  panels: readonly Panel[];
  controls: readonly Control[];
  compute: Compute;
  change(patch: Partial<TensorState>): void;
}

/** Why there is nothing to compare, if that is so. */
function obstacle({ language, study: { stats, outcomes } }: PanelProps) {
  const t = tensorMessages[language];
  if (stats.count === 0) return html`<p class="notice">${t.summary.empty}</p>`;
  const [first] = outcomes;
  if (!first) return html`<p class="notice">${t.picker.none}</p>`;
  if (first.report.error === undefined || stats.nonFinite === 0) return undefined;
  return failureBox(language, { code: first.report.code, message: first.report.error });
}

export function panels(props: PanelProps) {
  const { language, study, state, controls, change } = props;
  const t = tensorMessages[language];
  const { slots, drawn, chosen } = seriesOf(study, state.chosen);
  const [saving, options] = [controls.includes('save'), controls.includes('options')];
  const pick = options ? (focus?: number) => change({ focus }) : undefined;
  const tensor = nameOf(study.request.source, study);
  const blocked = obstacle(props);

  const panel = (name: Panel, content: () => unknown) => (props.panels.includes(name) ? content() : nothing);
  const detail = (name: Panel, content: (one: SchemeSeries) => unknown) =>
    chosen && !blocked ? panel(name, () => content(chosen)) : nothing;
  const chart = (spec: Figure, tools?: unknown) =>
    figure(spec, { language, saving, tensor, tools: options ? tools : nothing });
  const log = (key: 'logCounts' | 'logErrors') =>
    toggle(common[language].logScale, state[key], (on) => change({ [key]: on }));

  const table = () =>
    schemeTable({
      language,
      outcomes: study.outcomes,
      slots,
      columns: COLUMN_NAMES,
      state: { ...state, chosen: chosen?.outcome.scheme ?? '' },
      change,
      saving,
      sizing: options,
      tensor,
    });
  const pickCell = (focus: number, canvas: Element) => {
    change({ focus });
    revealInspector(canvas);
  };
  const heat = (one: SchemeSeries) => {
    const layers = LAYERS.filter((name) => one.outcome.heat[name].length > 0);
    const layer = layers.includes(state.layer) ? state.layer : 'errors';
    const mark = props.panels.includes('inspector') ? one.outcome.inspection?.position : undefined;
    return chart(
      heatMap(language, study, one, { layer, mark, pick: options && mark !== undefined ? pickCell : undefined }),
      segmented(
        t.layer,
        layers.map((name) => [name, t.layers[name]] as const),
        layer,
        (to) => change({ layer: to }),
      ),
    );
  };

  const hasValues = study.stats.count > study.stats.nonFinite;
  const values = () => chart(histogram(language, study, chosen ? [chosen] : [], state.logCounts), log('logCounts'));
  const upper = [hasValues ? panel('histogram', values) : nothing, detail('heatmap', heat)];
  const lower = [
    detail('sorted', () => chart(sortedErrors(language, drawn, state.logErrors), log('logErrors'))),
    detail('error', (one) => chart(errorAgainstValue(language, study, drawn, state.logErrors, one), log('logErrors'))),
    detail('tradeoff', () => chart(tradeOff(language, drawn))),
    detail('code', (one) => codePanel(language, study, one, props.compute)),
  ];
  // The inspector comes straight after the heat map that moves it.
  const parted = props.panels.includes('heatmap') && props.panels.includes('inspector');

  return html`${panel('summary', () => summary(language, study, options ? { matrix: state.matrix ?? false, change } : undefined))}
    ${blocked ?? panel('table', table)}
    <div class="pair">${upper}${parted ? nothing : lower}</div>
    ${detail('inspector', (one) => inspector({ language, study, chosen: one, focus: state.focus, saving, tensor, pick }))}
    <div class="pair">${parted ? lower : nothing}</div>`;
}
