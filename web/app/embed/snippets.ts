// The page's state as an element's attributes, and those as HTML.
import { type Attribute, toText } from '../../element/attributes.js';
import type { ViewConfig } from '../../element/config.js';
import type { DataSource } from '../../views/compute/protocol.js';
import { isConverted } from '../../views/compute/sources.js';
import { INITIAL_OUTLIER } from '../../views/lessons/outlier-view.js';
import type { AnyLesson } from '../../views/lessons/table.js';
import type { TableState } from '../../views/scheme-table.js';
import { INITIAL_TENSOR, type TensorState } from '../../views/tensor/state.js';
import type { LearnState } from '../learn/view.js';
import { encodeLink } from '../links/parameters.js';
import { heightRule, type Step } from './heights.js';

export type Settings = Partial<Record<Attribute, string | number>>;

/** Where an author is to put the address of data that only this browser has. */
export const PLACEHOLDER = 'URL-OF-YOUR-FILE';

/** More pasted values than this would make an iframe's address too long for some servers. */
const MOST_VALUES = 400;

/** The fewest digits that give the same f32. */
function shortest(value: number): number {
  for (let digits = 1; digits < 9; digits++) {
    const rounded = Number(value.toPrecision(digits));
    if (Math.fround(rounded) === value) return rounded;
  }
  return Number(value.toPrecision(9));
}

async function pasted(text: string, tensor?: string): Promise<Settings | undefined> {
  const { open } = await import('./open.js');
  const model = await open({ text });
  try {
    const { data, shape } = await model.read(tensor ?? model.tensors[0]?.name ?? '');
    if (data.length === 0 || data.length > MOST_VALUES || !data.every(Number.isFinite)) return undefined;
    return { values: toText(Array.from(data, shortest)), shape: shape.length > 1 ? shape.join('x') : undefined };
  } finally {
    model.close();
  }
}

function madeUpSettings(source: Extract<DataSource, { kind: 'lesson' | 'generator' }>): Settings {
  if (source.kind === 'lesson') return { outlier: source.outlier };
  const { distribution, rows, columns, seed, shift, outliers, outlierKind, outlierSize } = source;
  const disturbance = { outliers, 'outlier-kind': outlierKind, outlier: outlierSize, shift: shift || undefined };
  return { generator: distribution, shape: `${rows}x${columns}`, seed, ...disturbance };
}

export async function dataSettings(source: DataSource): Promise<Settings> {
  // The element does not convert, so it needs the saved GGUF, which has the tensor under this name.
  if (isConverted(source)) return { src: PLACEHOLDER, tensor: 'tensor' in source ? source.tensor : undefined };
  switch (source.kind) {
    case 'lesson':
    case 'generator':
      return madeUpSettings(source);
    case 'example':
      return { src: source.url, tensor: source.tensor };
    case 'url':
      return {
        src: URL.canParse(source.url, document.baseURI) ? onThisSite(source.url) : source.url,
        tensor: source.tensor,
      };
    case 'text':
      // The Tensor view already says what is wrong with text that cannot be read.
      return (await pasted(source.text, source.tensor).catch(() => undefined)) ?? { src: PLACEHOLDER };
    default:
      return { src: PLACEHOLDER, tensor: 'tensor' in source ? source.tensor : undefined };
  }
}

const tableSettings = ({ chosen, billions, sort, descending }: TableState): Settings => ({
  chosen: chosen || undefined,
  billions: billions === INITIAL_OUTLIER.billions ? undefined : billions,
  sort: sort && (descending ? `-${sort}` : sort),
});

export const lessonSettings = (state: LearnState, lesson: AnyLesson): Settings =>
  lesson === 'outlier'
    ? { lesson, outlier: state.first.outlier, ...tableSettings(state.first) }
    : { lesson, setting: state[lesson] };

export const tensorSettings = (state: TensorState): Settings => ({
  matrix: state.matrix && ['url', 'files'].includes(state.source.kind) ? 1 : undefined,
  schemes: toText(state.schemes),
  ...tableSettings(state),
  log: [state.logCounts && 'counts', state.logErrors && 'errors'].filter(Boolean).join(' ') || undefined,
  layer: state.layer === INITIAL_TENSOR.layer ? undefined : state.layer,
  inspect: state.focus,
});

/** What a reader of an element can change in it. */
export function readerSettings({ kind, state }: ViewConfig): Settings {
  if (kind === 'lesson') return { setting: state.setting };
  if (kind === 'outlier') return { outlier: state.outlier, ...tableSettings(state) };
  const { source } = state;
  const madeUp = source.kind === 'lesson' || source.kind === 'generator' ? madeUpSettings(source) : {};
  return { ...madeUp, ...(source.kind === 'url' && { tensor: source.tensor }), ...tensorSettings(state) };
}

const ENTITIES: Record<string, string> = { '&': '&amp;', '"': '&quot;', '<': '&lt;', '>': '&gt;' };
const escaped = (value: string | number) => String(value).replace(/[&"<>]/g, (sign) => ENTITIES[sign] as string);
const quoted = (value: string | number) => `"${escaped(value)}"`;
const onThisSite = (path: string) => new URL(path, document.baseURI).href;

/** `fallback` is the text of a link to the figure, which shows where the script does not run. */
export function elementSnippet(settings: Settings, fallback: string): string {
  const attributes = Object.entries(settings).map(([name, value]) =>
    value === undefined ? '' : ` ${name}=${quoted(value)}`,
  );
  const script = `<script type="module" src=${quoted(onThisSite('quant-scope.js'))}></script>`;
  const link = `<a href=${quoted(frameAddress(settings))}>${escaped(fallback)}</a>`;
  return `${script}\n<quant-scope${attributes.join('')}>\n  ${link}\n</quant-scope>`;
}

export const frameAddress = (settings: Settings): string => onThisSite(`embed.html?${encodeLink(settings)}`);

/** `height` is that of the narrowest column, so the figure is whole even where a site drops the styles. */
export function frameSnippet(address: string, steps: readonly Step[]): string {
  const frame = (style = '') =>
    `<iframe src=${quoted(address)} title="quantscope" width="100%" height="${steps[0]?.height}"${style} loading="lazy" frameborder="0"></iframe>`;
  if (steps.length === 1) return frame();
  return `<div style="container-type: inline-size; width: 100%">\n  ${frame(` style="height: ${heightRule(steps)}"`)}\n</div>`;
}
