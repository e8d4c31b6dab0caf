import { exportName, saveBlob } from '../save.js';
import { colourOf, dashOf, paletteOf } from '../theme.js';
import { canvasFont } from './chart.js';
import type { Series } from './series.js';

const MARGIN = 16;
const TITLE = 28;
const LINE = 20;
const KEY = 28;

interface Caption {
  name: string;
  title: string;
  legend?: readonly Series[];
}

/**
 * Saves a chart on an opaque ground, with the title and legend that the page shows as text around it.
 * `tensor` is the name of what it is a chart of.
 */
export function savePng(chart: HTMLCanvasElement, { name, title, legend = [] }: Caption, tensor?: string): void {
  const palette = paletteOf(chart);
  const picture = document.createElement('canvas');
  const pen = picture.getContext('2d');
  if (!palette || !pen) return;
  const { clientWidth: width, clientHeight: height } = chart;
  const top = TITLE + (tensor ? LINE : 0);

  pen.font = canvasFont(palette, 12);
  let x = 0;
  let y = top + height + LINE;
  const keys = legend.map((series) => {
    const length = KEY + pen.measureText(series.label).width;
    if (x > 0 && x + length > width) [x, y] = [0, y + LINE];
    const key = { ...series, x, y };
    x += length + MARGIN;
    return key;
  });

  const ratio = chart.width / width;
  picture.width = (width + 2 * MARGIN) * ratio;
  picture.height = ((keys.length > 0 ? y : top + height) + 2 * MARGIN) * ratio;
  pen.fillStyle = palette.surface;
  pen.fillRect(0, 0, picture.width, picture.height);
  pen.scale(ratio, ratio);
  pen.translate(MARGIN, MARGIN);
  pen.drawImage(chart, 0, top, width, height);
  pen.fillStyle = palette.text;
  pen.font = `600 ${canvasFont(palette, 14)}`;
  pen.fillText(title, 0, 14, width);
  pen.font = canvasFont(palette, 12);
  if (tensor) pen.fillText(tensor, 0, 14 + LINE, width);
  pen.lineWidth = 3;
  for (const key of keys) {
    pen.strokeStyle = colourOf(palette, key.slot);
    pen.setLineDash(dashOf(key.slot));
    pen.stroke(new Path2D(`M${key.x} ${key.y - 4}h22`));
    pen.fillText(key.label, key.x + KEY, key.y);
  }
  picture.toBlob((blob) => blob && saveBlob(blob, `${exportName(name, tensor)}.png`));
}
