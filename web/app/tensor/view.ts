import { TensorView } from '../../views/tensor/view.js';
import { SourceForm } from './source-form.js';

/** The shared view, with a form for choosing the data. An element has none, since its author chooses the data. */
export class PageTensorView extends TensorView {
  protected override readonly form = new SourceForm(this.redraw);
}
