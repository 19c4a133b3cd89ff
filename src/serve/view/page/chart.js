/* global document */
import { element } from './format.js';

export const WINDOW_SECONDS = 120;
const margin = { left: 46, right: 4, top: 8, bottom: 20 };

/** @type {(tag: string, attributes: Record<string, string | number>, text?: string) => SVGElement} */
function shape(tag, attributes, text = '') {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.textContent = text;
  return made;
}

/** The next of 2, 4, 6, 10, 20 and so on, whose halves are round too. */
function roundUp(/** @type {number} */ value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([2, 4, 6].find((step) => step * power >= value) ?? 10);
}

/**
 * Adds a line chart to a figure, and returns the function that draws it. A point has a `time` in
 * seconds and a value for each series; NaN leaves a gap.
 * @param {HTMLElement} figure
 * @param {{series: Record<string, string>, format: (value: number) => string, least: number}} options
 * @returns {(points: Record<string, number>[]) => void}
 */
export function chart(figure, { series, format, least }) {
  const keys = Object.keys(series);
  const legend = Object.assign(element('div'), { className: 'legend' });
  const svg = shape('svg', { role: 'img', 'aria-label': Object.values(series).join(', ') });
  figure.append(svg, legend);

  return (points) => {
    const latest = points.at(-1);
    if (!latest) return;
    const { width, height } = svg.getBoundingClientRect();
    const [right, bottom] = [width - margin.right, height - margin.bottom];
    const top = roundUp(
      Math.max(least, ...points.flatMap((at) => keys.map((key) => at[key] || 0))),
    );
    const span = latest.time - points[0].time > 30 ? WINDOW_SECONDS : 30;
    const x = (/** @type {number} */ time) =>
      right - ((latest.time - time) / span) * (right - margin.left);
    const y = (/** @type {number} */ value) => bottom - (value / top) * (bottom - margin.top);

    const grid = [0, top / 2, top].flatMap((value) => [
      shape('line', { x1: margin.left, x2: right, y1: y(value), y2: y(value) }),
      shape('text', { x: margin.left - 6, y: y(value) + 4, 'text-anchor': 'end' }, format(value)),
    ]);
    const lines = keys.map((key, index) => {
      const steps = points.map((at, i) => {
        if (Number.isNaN(at[key])) return '';
        const joined = i > 0 && !Number.isNaN(points[i - 1][key]);
        return `${joined ? 'L' : 'M'}${x(at.time)} ${y(at[key])}h0.01`;
      });
      return shape('path', { class: `series-${index}`, d: steps.join('') });
    });
    svg.replaceChildren(
      ...grid,
      shape('text', { x: margin.left, y: height - 3 }, `${span} s ago`),
      shape('text', { x: right, y: height - 3, 'text-anchor': 'end' }, 'now'),
      ...lines.reverse(),
    );
    legend.replaceChildren(
      ...keys.map((key, index) =>
        Object.assign(element('span', `${series[key]} ${format(latest[key])}`), {
          className: `series-${index}`,
        }),
      ),
    );
  };
}
