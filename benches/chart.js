// Draws the results of `peers` and `download` as bars.

const NAMES = {
  session: 'chatkeep session',
  service: 'chatkeep service',
  floor: 'Hand-written floor',
  openai: 'openai',
  'ai-sdk': 'AI SDK Chat',
  tanstack: 'TanStack ChatClient',
};
const [WIDTH, LABELS, BAR, ROW, HEADING] = [450, 130, 215, 22, 44];
const HEIGHT = HEADING + ROW * Object.keys(NAMES).length + 10;

function panel([title, unit, valueOf], at) {
  const values = Object.keys(NAMES).map(valueOf);
  const bars = Object.values(NAMES).map((name, row) => {
    const [y, width] = [HEADING + row * ROW, Math.max(1, Math.round((values[row] / Math.max(...values)) * BAR))];
    const figure = `${Number(values[row].toPrecision(values[row] < 10 ? 1 : 3)).toLocaleString('en', { maximumFractionDigits: values[row] < 1 ? 1 : 0 })} ${unit}`;
    return `<text x="${LABELS}" y="${y + 12}" text-anchor="end">${name}</text>
<rect x="${LABELS + 8}" y="${y}" width="${width}" height="16" fill="${name.startsWith('chatkeep') ? '#0f766e' : '#a8b0b8'}"/>
<text x="${LABELS + 14 + width}" y="${y + 12}">${figure}</text>`;
  });
  return `<g transform="translate(${(at % 2) * WIDTH} ${(at >> 1) * HEIGHT})">
<text x="12" y="28" font-size="14" font-weight="bold">${title}</text>
${bars.join('\n')}
</g>`;
}

export function chartOf({ peers, download }) {
  const panels = [
    ['A reply of 20,000 deltas', 'ms', (name) => peers.deltas[name].ms],
    ['A tool call of 200 KB', 'ms', (name) => peers.arguments[name].ms],
    ['One turn on 10,000 messages', 'ms', (name) => peers.turn[name].ms],
    ['Download, gzipped', 'kB', (name) => download[name].gzip / 1000],
  ];
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${2 * WIDTH} ${2 * HEIGHT + 8}" font-family="sans-serif" font-size="12" fill="#1f2328" role="img">
<title>chatkeep beside its peers. Shorter is better.</title>
<rect width="100%" height="100%" fill="#fff"/>
${panels.map(panel).join('\n')}
</svg>
`;
}
