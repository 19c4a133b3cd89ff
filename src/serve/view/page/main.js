/* global document, window */
// Polls status.json, whose counters only grow, and shows how they changed since the last poll.
import { chart, WINDOW_SECONDS } from './chart.js';
import { offerTasks } from './form.js';
import { addressOf, compact, duration, element, size, whole } from './format.js';

/** @typedef {Record<string, any>} Figures */

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const charts = [
  chart(byId('throughput'), {
    series: { completed: 'completed', failed: 'failed', refused: 'refused' },
    format: compact,
    least: 1,
  }),
  chart(byId('latency'), {
    series: { runP50: 'run p50', runP99: 'run p99', waitP99: 'wait p99' },
    format: duration,
    least: 1e4,
  }),
  chart(byId('queue'), {
    series: { queued: 'waiting', running: 'running' },
    format: compact,
    least: 2,
  }),
];
/** @type {Record<string, number>[]} */
let points = [];
/** @type {Figures | undefined} */
let previous;

/**
 * Over what was recorded between two polls; NaN if nothing was.
 * @type {(now: Figures, before: Figures, name: string, share: number) => number}
 */
function percentile(now, before, name, share) {
  /** @type {number[]} */
  const counts = now[name].map(
    (/** @type {number} */ count, /** @type {number} */ i) => count - before[name][i],
  );
  const total = counts[counts.length - 1];
  return total > 0 ? now.bounds[counts.findIndex((count) => count >= total * share)] : NaN;
}

/** @type {(now: Figures, before: Figures) => void} */
function addPoint(now, before) {
  const time = now.uptime / 1e9;
  const rate = (/** @type {string} */ name) =>
    (now[name] - before[name]) / (time - before.uptime / 1e9);
  points = points.filter((point) => point.time >= time - WINDOW_SECONDS);
  points.push({
    time,
    completed: rate('completed'),
    failed: rate('failed'),
    refused: rate('refused'),
    runP50: percentile(now, before, 'run', 0.5),
    runP99: percentile(now, before, 'run', 0.99),
    waitP99: percentile(now, before, 'wait', 0.99),
    queued: now.queued,
    running: now.running,
  });
}

/** @type {(id: string, rows: Figures[], columns: Record<string, (row: Figures) => string>) => void} */
function fillTable(id, rows, columns) {
  const cells = Object.values(columns);
  byId(id).replaceChildren(
    element('thead', element('tr', ...Object.keys(columns).map((name) => element('th', name)))),
    element(
      'tbody',
      ...rows.map((row) => element('tr', ...cells.map((cell) => element('td', cell(row))))),
    ),
  );
}

/** @type {(now: Figures) => void} */
function showTables(now) {
  const timed = (/** @type {string} */ name) => (/** @type {Figures} */ task) =>
    duration(task.runs ? task[name] : NaN);
  const counted = (/** @type {string} */ name) => (/** @type {Figures} */ row) => whole(row[name]);
  const work = {
    Holds: counted('held'),
    Runs: counted('runs'),
    'Busy for': (/** @type {Figures} */ row) => duration(row.busy),
    Age: (/** @type {Figures} */ row) => duration(row.age),
  };
  fillTable('tasks', now.tasks, {
    Task: (task) => task.name,
    Declared: (task) => [task.sharing, task.sliced && 'sliced'].filter(Boolean).join(', ') || '–',
    Pending: counted('pending'),
    Completed: counted('completed'),
    Failed: counted('failed'),
    Coalesced: counted('coalesced'),
    Cached: counted('cached'),
    'Wait p99': timed('waitP99'),
    'Run p50': timed('runP50'),
    'Run p99': timed('runP99'),
  });
  fillTable('workers', now.workers, {
    Worker: (worker) => String(worker.id),
    State: (worker) => (worker.phase !== 'ready' ? worker.phase : worker.held ? 'busy' : 'idle'),
    Process: (worker) => String(worker.pid),
    Generation: counted('generation'),
    ...work,
  });
  fillTable('machines', now.machines, {
    Machine: (machine) => machine.name,
    State: (machine) => (machine.leaving ? 'leaving' : 'ready'),
    Version: (machine) => machine.version.slice(0, 16),
    Workers: counted('workers'),
    ...work,
  });
  byId('workers')
    .closest('section')
    ?.toggleAttribute('hidden', now.mode === 'remote');
  byId('machines')
    .closest('section')
    ?.toggleAttribute('hidden', now.mode !== 'remote');
}

/** @type {(now: Figures, before: Figures) => void} */
function showSummary(now, before) {
  document.title = `${now.module} · offloop`;
  byId('module').textContent = now.module;
  byId('about').textContent =
    `${now.mode} mode · up ${duration(now.uptime)} · version ${now.version}`;
  const figures = {
    Completed: compact(now.completed),
    Failed: compact(now.failed),
    Refused: compact(now.refused),
    Shared: compact(now.coalesced + now.cached),
    Cache: size(now.cacheBytes),
    Connections: whole(now.connections),
    Restarts: whole(now.restarts),
    'Loop delay': duration(percentile(now, before, 'loopDelay', 0.99)),
  };
  byId('figures').replaceChildren(
    ...Object.entries(figures).map(([name, value]) =>
      element('div', element('dt', name), element('dd', value)),
    ),
  );
}

function showState(/** @type {string} */ trouble) {
  const state = byId('state');
  const textContent = trouble || 'Live';
  if (state.textContent !== textContent)
    Object.assign(state, { textContent, className: trouble ? 'bad' : 'good' });
}

const drawCharts = () => charts.forEach((draw) => draw(points));

async function poll() {
  const reply = await fetch(addressOf('status.json'), { signal: AbortSignal.timeout(5000) });
  if (!reply.ok) return showState(`The server answers ${reply.status}`);
  const now = await reply.json();
  const before = previous && previous.started === now.started ? previous : now;
  if (before === now) points = [];
  previous = now;
  addPoint(now, before);
  showSummary(now, before);
  showTables(now);
  offerTasks(now.tasks.map((/** @type {Figures} */ task) => task.name));
  drawCharts();
  showState(now.trouble);
}

window.addEventListener('resize', drawCharts);
for (;;) {
  await poll().catch(() => showState('No answer; trying again'));
  await new Promise((resolve) => setTimeout(resolve, 1000));
}
