import { html } from 'lit';
import { figure } from '../charts/figure.js';
import { seriesOf } from '../charts/series.js';
import { failureBox } from '../controls.js';
import { learnMessages } from '../messages/learn.js';
import { StudyView } from '../study-view.js';
import { IDEAS, type IdeaInput, type IdeaName } from './ideas.js';
import { type LessonProps, lessonControl, lessonText } from './parts.js';

/** One short lesson on a tensor: a control, a picture, and a sentence on the live figures. */
export class IdeaView extends StudyView<LessonProps<IdeaName>> {
  protected override update(): void {
    this.studies.ask(IDEAS[this.props.lesson].request(this.props.state));
  }

  protected template() {
    const { language, lesson, state: value, without } = this.props;
    const t = learnMessages[language][lesson];
    const study = this.studies.result;
    const shown =
      study && IDEAS[lesson].present({ language, study, value, drawn: seriesOf(study).drawn as IdeaInput['drawn'] });
    return html`<div class="lesson" data-lesson=${lesson} aria-busy=${this.studies.busy}>
      <div class="words">
        ${lessonText(this.props, t)}${lessonControl(this.props, t, IDEAS[lesson])}
        ${failureBox(language, this.studies.failure)}
        <p class="finding" role="status">${shown?.finding}</p>
      </div>
      ${shown ? figure(shown.figure, { language, saving: !without?.includes('save') }) : html`<div class="card blank"></div>`}
    </div>`;
  }
}
