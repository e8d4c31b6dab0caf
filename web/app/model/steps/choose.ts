// Step 2: how large the file is to be, and whether to calibrate.
import { html, nothing } from 'lit';
import { live } from 'lit/directives/live.js';
import { figure } from '../../../views/charts/figure.js';
import { failureBox, numberField, slider } from '../../../views/controls.js';
import { brief, bytes, count, decimals } from '../../../views/number-text.js';
import { decibels, duration, facts, meter, type PanelProps, stepFailure, warning } from '../panels/common.js';
import type { PlanSummary } from '../protocol.js';
import { NO_SIZE } from '../state.js';
import { lossCurve } from './charts.js';
import { stepMessages } from './messages.js';

const STEPS = { min: 0, max: 200, step: 1 };
const MEGABYTES = { min: 0, max: 1e9, step: 0.1 };

function mixButtons({ language, change }: PanelProps, { mixes, mix }: PlanSummary) {
  const t = stepMessages[language].choose;
  if (mixes.length === 0) return nothing;
  const button = ({ name, bytes: size }: (typeof mixes)[number]) =>
    html`<button type="button" aria-pressed=${name === mix} @click=${() => change({ ...NO_SIZE, mix: name })}>
      <b>${name}</b> <small>${bytes(size)}</small></button>`;
  return html`<div class="field" role="group" aria-label=${t.mixes}>
    <span aria-hidden="true">${t.mixes}</span><div class="mixes">${mixes.map(button)}</div>
  </div>`;
}

/** The slider is logarithmic, because the small budgets are the ones that differ most. */
function budgetControls({ language, state, change }: PanelProps, planned: PlanSummary) {
  const t = stepMessages[language].choose;
  const { min, max } = planned.range;
  const given = (state.chosen ?? state.mix) === undefined ? state.budget : undefined;
  const budget = given ?? planned.budget;
  const span = Math.log(max / min);
  const position = span > 0 ? Math.round((STEPS.max * Math.log(Math.max(budget, min) / min)) / span) : STEPS.max;
  const move = (to: number) => {
    const exact = min * Math.exp((span * to) / STEPS.max);
    // Rounding must move a budget by less than half a step, or the arrow keys would stick.
    const round = Math.round(Number(exact.toPrecision(span > 0.3 ? 4 : 15)));
    change({ ...NO_SIZE, budget: to === 0 ? min : to === STEPS.max ? max : round }, 'budget');
  };
  const type = (megabytes: number) => change({ ...NO_SIZE, budget: Math.round(megabytes * 1e6) });
  return html`<div class="inline">
    <div>
      ${slider(t.budget, STEPS, Math.min(position, STEPS.max), bytes(budget), move)}
      <div class="ends note" aria-hidden="true"><span>${bytes(min)}</span><span>${bytes(max)}</span></div>
    </div>
    ${numberField(t.megabytes, MEGABYTES, (given ?? Number(budget.toPrecision(5))) / 1e6, type)}
  </div>`;
}

function figures({ language, opened, pipeline }: PanelProps, planned: PlanSummary) {
  const t = stepMessages[language].choose;
  const isLossy = planned.assignment.sqnrDb.some(Number.isFinite);
  return facts([
    [t.size, html`<data value=${planned.bytes} title="${count(planned.bytes)} B">${bytes(planned.bytes)}</data>`],
    [t.bits, opened.values > 0 ? decimals((8 * planned.bytes) / opened.values, 2) : '–'],
    [t.share, opened.sourceBytes > 0 ? `${brief((100 * planned.bytes) / opened.sourceBytes)}%` : '–'],
    planned.predicted === undefined
      ? [
          planned.weighted ? t.weighted : t.error,
          decibels(isLossy ? -10 * Math.log10(planned.error) : undefined, planned.estimate),
        ]
      : [t.predicted[pipeline.prospects?.kind ?? 'language'], `≈ ${brief(planned.predicted, 2)}`],
  ]);
}

function methods({ language, state, pipeline, change }: PanelProps) {
  const t = stepMessages[language].choose;
  const { prospects, probing, canCalibrate, isCalibrated, planned } = pipeline;
  const { quickWrite = 0, calibrate = 0, write = 0 } = prospects?.seconds ?? {};
  const left = write + (planned?.curve.length ? 0 : calibrate);
  const option = (calibrated: boolean, title: string, time: unknown, note: unknown) => html`<label>
    <input type="radio" name="method" .checked=${live(calibrated === isCalibrated)} ?disabled=${calibrated && !canCalibrate}
      @change=${() => change({ calibrated })} />
    <span><b>${title}</b> <span class="time">${time}</span></span><span class="note">${note}</span>
  </label>`;
  const whyNot = prospects ? (prospects.refusal ? t.unrunnable : t.notSafetensors) : probing.failure ? '' : t.probing;
  const remote = state.source?.kind === 'url' ? t.remote : '';
  return html`<div class="methods" role="radiogroup" aria-label=${t.method}>
    ${option(false, t.quick, prospects ? duration(language, quickWrite) : nothing, t.quickNote)}
    ${option(true, t.calibrated, canCalibrate ? duration(language, left) : nothing, canCalibrate ? `${t.calibratedNote} ${remote}` : whyNot)}
  </div>`;
}

function analysisStatus(props: PanelProps) {
  const { language, opened, pipeline, change } = props;
  const t = stepMessages[language].choose;
  const { analysing, partial, isCalibrated } = pipeline;
  const [done, all] = [count(partial?.tensorsDone ?? 0), count(opened.tensors.length)];
  if (analysing.busy) {
    return meter(
      props,
      'analyze',
      isCalibrated ? { stop: () => change({ calibrated: false }) } : { label: t.measuring(done, all) },
    );
  }
  const again = html`<button type="button" @click=${() => pipeline.retry('analysing')}>${t.again}</button>`;
  if (analysing.failure?.code === 'ABORTED') return warning(t.stopped(done, all), again);
  // That one is shown beside the schemes.
  if (analysing.failure?.code === 'INVALID_SCHEME') return nothing;
  return stepFailure(language, analysing.failure, isCalibrated ? t.calibrationAdvice : t.advice, again);
}

function sizing(props: PanelProps, planned: PlanSummary) {
  const { language, state, pipeline, change } = props;
  const t = stepMessages[language].choose;
  const { range, budget, refusal, curve } = planned;
  const choose = (size: number) => change({ ...NO_SIZE, budget: size });
  const kind = pipeline.prospects?.kind ?? 'language';
  const tooSmall = (asked: string) => warning(t.tooSmall(asked, bytes(range.min), count(range.min)));
  const advice = state.chosen === undefined ? t.mixAdvice : t.schemeAdvice;
  return html`<div class="plan summary stack tight">
      ${mixButtons(props, planned)}${budgetControls(props, planned)}${figures(props, planned)}
      ${budget < range.min ? tooSmall(bytes(budget)) : nothing}
      ${refusal?.code === 'BUDGET_TOO_SMALL' ? tooSmall(`${state.mix}`) : stepFailure(language, refusal, advice)}
    </div>
    ${curve.length > 1 ? figure(lossCurve(language, kind, planned, choose), { language, saving: true }) : nothing}`;
}

export function chooseStep(props: PanelProps) {
  const { language, state, pipeline } = props;
  const { planned, planning } = pipeline;
  const failure = pipeline.findings && state.pins.length === 0 ? planning.failure : undefined;
  return html`${methods(props)}${failureBox(language, pipeline.probing.failure)}${analysisStatus(props)}
    ${stepFailure(language, failure, stepMessages[language].choose.planAdvice)}
    ${planned ? sizing(props, planned) : nothing}`;
}
