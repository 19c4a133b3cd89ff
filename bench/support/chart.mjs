// Draws each load's ratio to the best peer as a bar on a logarithmic scale, in SVG.

const [WIDTH, LABELS, ROW, MARGIN] = [880, 380, 17, 16];
const [LEAST, MOST, GOAL] = [0.25, 128, 2];
const [INK, FAINT, MET, AHEAD, BEHIND] = ['#1f2328', '#d0d7de', '#0b6e99', '#8ec5de', '#d1701a'];

const escaped = (text) => text.replace(/[<&]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const text = (x, y, words, style = '') =>
  `<text x="${x}" y="${y}"${style}>${escaped(words)}</text>`;

function xOf(ratio) {
  const share = Math.log(Math.min(Math.max(ratio, LEAST), MOST) / LEAST) / Math.log(MOST / LEAST);
  return Math.round(LABELS + share * (WIDTH - LABELS - 3 * MARGIN));
}

function bar({ load, ratio }, y) {
  const [from, to] = [xOf(Math.min(ratio, 1)), xOf(Math.max(ratio, 1))];
  const colour = ratio >= GOAL ? MET : ratio >= 1 ? AHEAD : BEHIND;
  return [
    text(LABELS - 8, y, load, ' text-anchor="end"'),
    `<rect x="${from}" y="${y - 10}" width="${Math.max(to - from, 1)}" height="12" fill="${colour}"/>`,
    text(to + 4, y, `${ratio.toFixed(ratio < 10 ? 2 : 0)}x`),
  ];
}

function rule(ratio, top, bottom) {
  const x = xOf(ratio);
  const stroke = ratio === 1 || ratio === GOAL ? INK : FAINT;
  const dashes = ratio === GOAL ? ' stroke-dasharray="2 4"' : '';
  return [
    `<path d="M${x} ${top + 5}V${bottom}" stroke="${stroke}"${dashes}/>`,
    text(x, top, `${ratio}x`, ' text-anchor="middle"'),
  ];
}

/** `results` are what `compare` entered. */
export function drawChart(results) {
  const title = `How many times as fast as the best peer offloop is. The goal is ${GOAL}x.`;
  const parts = [text(MARGIN, 26, title, ' font-size="15" font-weight="bold"')];
  let y = 30;
  for (const door of new Set(results.map((result) => result.door))) {
    const rows = results.filter((result) => result.door === door).sort((a, b) => b.ratio - a.ratio);
    y += 2 * ROW;
    parts.push(text(MARGIN, y, door, ' font-size="14" font-weight="bold"'));
    for (let ratio = LEAST; ratio <= MOST; ratio *= 2) {
      parts.push(...rule(ratio, y, y + rows.length * ROW + 5));
    }
    for (const row of rows) parts.push(...bar(row, (y += ROW)));
  }
  const size = `viewBox="0 0 ${WIDTH} ${y + MARGIN}" width="${WIDTH}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="12" fill="${INK}">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...parts,
    '</svg>\n',
  ].join('\n');
}
