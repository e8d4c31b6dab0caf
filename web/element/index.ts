// Defines <quant-scope>, unless there is no document or another copy of this script has done so.
import { elementClass } from './element.js';

if (typeof customElements !== 'undefined' && !customElements.get('quant-scope')) {
  customElements.define('quant-scope', elementClass());
}
