// Step 3: check the file, save it, and run it. The buttons come first, so that no result that comes or goes moves them.
import { html, nothing } from 'lit';
import { live } from 'lit/directives/live.js';
import { copyButton, valueOfEvent } from '../../../views/controls.js';
import { bytes } from '../../../views/number-text.js';
import type { Checker } from '../checker.js';
import { modelMessages } from '../messages.js';
import { duration, meter, noticeList, type PanelProps, stepFailure, warning } from '../panels/common.js';
import { type Choice, MOST_HELD } from '../protocol.js';
import type { Saver } from '../saver.js';
import { stepMessages } from './messages.js';
import { checksTable, verdict } from './verdict.js';

type FinishProps = PanelProps & { saver: Saver; checker: Checker };

function buttons({ language, opened, pipeline, saver, checker }: FinishProps) {
  const t = stepMessages[language].finish;
  const { choice, planned, planning, prospects, canRun, isCalibrated } = pipeline;
  // A size that is still being planned may be within the limits, which the service sees to.
  const size = planning.busy ? 0 : (planned?.bytes ?? 0);
  const isReady = choice !== undefined && !saver.busy && !checker.busy;
  const act = (use: (choice: Choice) => void) => (event: Event) => {
    // Some browsers leave the focus in the size's box, which would keep back what was typed there.
    (event.currentTarget as HTMLElement).focus();
    if (pipeline.choice) use(pipeline.choice);
  };
  const save = (now: Choice) => {
    const usual = now.budget === undefined ? pipeline.planned?.mix : undefined;
    void saver.save(
      opened.name,
      `${now.chosen ?? now.mix ?? usual ?? 'plan'}${isCalibrated ? '-calibrated' : ''}`,
      now,
    );
  };
  const { evaluate = 0, write = 0, quickWrite = 0 } = prospects?.seconds ?? {};
  const writing = saver.isSaved || checker.current ? 0 : isCalibrated ? write : quickWrite;
  const format = modelMessages[language].formatNames[opened.format];
  return html`<div class="finishing">
    <button type="button" ?disabled=${!isReady || !canRun || (size > MOST_HELD && !saver.isSaved)}
      @click=${act((now) => checker.check(now))}>${canRun ? t.check(duration(language, writing + evaluate)) : t.checkOnly}</button>
    <button type="button" class="primary" ?disabled=${!isReady || !saver.canSave(size)}
      @click=${act(save)}>${t.save(format, choice && planned ? bytes(planned.bytes) : '…')}</button>
  </div>`;
}

/** Why the buttons do nothing, or else what besides the size will shape the file. */
function standing({ language, state, pipeline, saver }: FinishProps) {
  const t = stepMessages[language].finish;
  const { obstacle, planned, importance, canRun } = pipeline;
  if (obstacle)
    return html`<p class=${obstacle === 'measuring' ? 'note' : 'notice warning'}>${t.obstacles[obstacle]}</p>`;
  if (!planned) return nothing;
  const pinned = planned.pinned.reduce((sum, isPinned) => sum + isPinned, 0);
  const shaping = [
    planned.chosen && t.chosen(planned.chosen),
    state.pins.length > 0 && t.pinned(pinned),
    importance && t.weighted(importance.name),
    planned.bytes > MOST_HELD && saver.canSave(planned.bytes) && canRun && !saver.isSaved && t.saveFirst,
  ].filter(Boolean);
  return html`${shaping.length > 0 ? html`<p class="shaping">${shaping.join(' ')}</p>` : nothing}
    ${saver.canSave(planned.bytes) ? nothing : warning(t.tooLarge(bytes(MOST_HELD)))}
    ${noticeList(planned.notices)}`;
}

function ownText({ language, pipeline, checker }: FinishProps) {
  const t = stepMessages[language].finish;
  const { refusal } = pipeline.prospects ?? {};
  if (refusal) {
    return html`<details><summary>${t.unrunnable}</summary><p class="note reason" lang="en">${refusal.message}</p></details>`;
  }
  if (!pipeline.canRun) return nothing;
  const type = (event: Event) => {
    checker.text = valueOfEvent(event);
    pipeline.changed();
  };
  return html`<details class="own-text">
    <summary>${t.ownText}</summary>
    <label class="field"><span>${t.text}</span><textarea rows="5" .value=${live(checker.text)} @input=${type}></textarea></label>
    <p class="note">${t.textNote}</p>
  </details>`;
}

function savingOutcome({ language, opened, saver }: FinishProps) {
  const t = stepMessages[language].finish;
  const { name = '', saved, failure } = saver.outcome ?? {};
  if (failure?.code === 'ABORTED') return html`<p class="notice">${t.stopped}</p>`;
  if (!saved) return stepFailure(language, failure, t.saveAdvice);
  const { command, notices } = saved;
  return html`<div class="notice"><div class="saved">
    <p><b>${t.saved(name, bytes(saved.bytes))}</b></p>
    ${noticeList(notices)}
    ${
      command
        ? html`<p>${t.run}</p><p><code class="command">${command}</code></p>
          ${copyButton(language, modelMessages[language].copy, () => command)}`
        : html`<p>${t.load[opened.format]}</p>`
    }
  </div></div>`;
}

export function finishStep(props: FinishProps) {
  const { language, saver, checker } = props;
  const { current } = checker;
  return html`${buttons(props)}
    ${checker.busy ? meter(props, 'check') : saver.busy ? meter(props, 'save') : nothing}
    ${standing(props)}
    <div aria-live="polite" class="outcome">${savingOutcome(props)}</div>
    ${ownText(props)}
    ${stepFailure(language, checker.failure, stepMessages[language].finish.checkAdvice)}
    ${current ? verdict(language, current) : nothing}
    ${checksTable(language, checker.comparable, current)}`;
}
