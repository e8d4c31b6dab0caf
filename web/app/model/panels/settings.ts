// What an expert may set: pins, the schemes to plan with, and how they are measured.
import { html, nothing } from 'lit';
import type { Failure } from '../../../views/compute/protocol.js';
import { selectField, toggle } from '../../../views/controls.js';
import { modelMessages } from '../messages.js';
import { formatOf } from '../protocol.js';
import type { Pin } from '../state.js';
import { type PanelProps, stepFailure, warning } from './common.js';
import { chip, onDrop, onFiles, onSubmit, TextField } from './forms.js';

/** The schemes in force. Those of an analysis are canonical, and can all be stored. */
const schemesOf = ({ state, pipeline, opened }: PanelProps): readonly string[] =>
  (pipeline.choice && pipeline.findings?.schemes) ?? state.schemes ?? opened.ladder;

export class Settings {
  readonly #pattern = new TextField();
  readonly #scheme = new TextField();
  #pinScheme?: string;
  /** About the scheme that was typed last. */
  #refused?: { format: string; failure?: Failure; unstorable?: string[] };

  #pins(props: PanelProps) {
    const { language, state, opened, pipeline, change } = props;
    const { pins } = state;
    const t = modelMessages[language].pins;
    const names = [...new Set([...(pipeline.findings?.schemes ?? opened.ladder), 'keep'])];
    const isEightBit = (name: string) => formatOf(opened, name)?.bits === 8;
    const scheme = () => names.find((name) => name === this.#pinScheme) ?? names.find(isEightBit) ?? 'keep';
    const set = (to: readonly Pin[]) => change({ pins: to });
    const add = () => {
      const pattern = this.#pattern.value.trim();
      this.#pattern.value = '';
      set([...pins.filter(([other]) => other !== pattern), [pattern, scheme()]]);
    };
    const choose = (name: string) => {
      this.#pinScheme = name;
    };
    const choices = names.map((name) => [name, name] as const);
    const isGguf = opened.converted || opened.format === 'gguf';
    return html`<form class="card stack tight pins" @submit=${onSubmit(add)}>
      <h3 class="title">${t.title}</h3>
      <p class="note">${t.note} ${opened.converted ? t.converted : nothing}</p>
      <ul class="chips" tabindex="-1">
        ${pins.map((pin) => chip(pin.join(' → '), t.remove(pin[0]), () => set(pins.filter((other) => other !== pin))))}
      </ul>
      ${pipeline.obstacle === 'pins' ? stepFailure(language, pipeline.planning.failure, t.advice) : nothing}
      ${this.#pattern.render(t.pattern, isGguf ? 'blk.*.attn_v.weight' : '*embed*')}
      <div class="inline">${selectField(t.scheme, choices, scheme(), choose)}<button>${t.add}</button></div>
    </form>`;
  }

  async #addScheme(props: PanelProps): Promise<void> {
    const { opened, pipeline, change } = props;
    const { value, failure } = await pipeline.service('sortSchemes', this.#scheme.value, opened.format);
    this.#refused = { format: opened.format, failure, unstorable: value?.unstorable };
    if (value?.unstorable.length === 0) {
      this.#scheme.value = '';
      change({ schemes: [...new Set([...schemesOf(props), ...value.schemes])] });
    }
    pipeline.changed();
  }

  #schemes(props: PanelProps) {
    const { language, state, opened, pipeline, change } = props;
    const { schemes: t, formatNames } = modelMessages[language];
    const used = schemesOf(props);
    const all = [...new Set([...opened.ladder, ...used])];
    const set = (scheme: string, on: boolean) => {
      const schemes = all.filter((each) => (each === scheme ? on : used.includes(each)));
      change({
        schemes: schemes.length > 0 ? schemes : undefined,
        ...(scheme === state.chosen && { chosen: undefined }),
      });
    };
    const refused = this.#refused?.format === opened.format ? this.#refused : undefined;
    const unstorable = [...(refused?.unstorable ?? []), ...(pipeline.findings?.unstorable ?? [])];
    const { failure } = pipeline.analysing;
    return html`<form class="card stack tight candidates" @submit=${onSubmit(() => this.#addScheme(props))}>
      <h3 class="title">${t.title}</h3>
      <p class="note">${t.note}</p>
      <div class="ticks">${all.map((scheme) => toggle(scheme, used.includes(scheme), (on) => set(scheme, on)))}</div>
      <div class="inline">${this.#scheme.render(t.another, 'q4_0')}<button>${t.add}</button></div>
      ${unstorable.length > 0 ? warning(t.unstorable(formatNames[opened.format], unstorable.join(', '))) : nothing}
      ${stepFailure(language, refused?.failure ?? (failure?.code === 'INVALID_SCHEME' ? failure : undefined), t.advice)}
      ${state.schemes ? html`<button type="button" @click=${() => change({ schemes: undefined })}>${t.usual}</button>` : nothing}
    </form>`;
  }

  #measuring({ language, state: { exact, importance }, pipeline, change }: PanelProps) {
    const t = modelMessages[language].measuring;
    const weigh = (file?: File) => change({ importance: file });
    return html`<div class="card stack tight measuring">
      <h3 class="title">${t.title}</h3>
      <div>${toggle(t.exact, exact, (on) => change({ exact: on }))}<p class="note">${t.exactNote}</p></div>
      <label class="dropzone" @files-dropped=${onDrop(({ files }) => weigh(files[0]))}>
        <input type="file" aria-label=${t.importance} @change=${onFiles(([file]) => weigh(file))} />
        <b>${t.importance}</b><span class="note">${t.importanceNote}</span>
      </label>
      <ul class="chips" tabindex="-1">${importance ? chip(importance.name, t.removeImportance, weigh) : nothing}</ul>
      ${pipeline.obstacle === 'importance' ? stepFailure(language, pipeline.weighing.failure, t.advice) : nothing}
      ${importance && pipeline.isCalibrated ? warning(t.unused) : nothing}
    </div>`;
  }

  render(props: PanelProps) {
    return html`<div class="settings-cards">${this.#pins(props)}${this.#schemes(props)}${this.#measuring(props)}</div>`;
  }
}
