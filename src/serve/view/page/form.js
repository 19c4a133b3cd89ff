/* global document, Option */
import { addressOf, duration, size } from './format.js';

const LONGEST_SHOWN = 100_000;
const form = /** @type {HTMLFormElement} */ (document.getElementById('try'));
const [run, outcome, result, download] = /** @type {any[]} */ (
  ['#try button', '#outcome', '#result', '#download'].map((query) => document.querySelector(query))
);

/** Leaves the choice alone unless the tasks have changed. */
export function offerTasks(/** @type {string[]} */ names) {
  const offered = Array.from(form.task.options, (option) => option.value);
  if (JSON.stringify(offered) === JSON.stringify(names)) return;
  const chosen = form.task.value;
  form.task.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
}

function textOf(/** @type {ArrayBuffer} */ bytes) {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    return '';
  }
}

/** @type {(text: string, className: string) => void} */
function report(text, className) {
  Object.assign(outcome, { textContent: text, className });
}

async function call(/** @type {AbortSignal} */ signal) {
  const started = performance.now();
  const reply = await fetch(addressOf(`../${encodeURIComponent(form.task.value)}`), {
    method: 'POST',
    headers: { 'Content-Type': form.type.value },
    body: form.file.files[0] ?? form.input.value,
    signal,
  });
  const bytes = await reply.arrayBuffer();
  const took = duration((performance.now() - started) * 1e6);
  report(
    `${reply.status} ${reply.statusText}, ${size(bytes.byteLength)} in ${took}`,
    reply.ok ? 'good' : 'bad',
  );
  const text = textOf(bytes);
  result.textContent = text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN)}…` : text;
  result.hidden = text === '';
  URL.revokeObjectURL(download.href);
  download.href = URL.createObjectURL(new Blob([bytes], { type: 'application/octet-stream' }));
  download.hidden = !reply.ok;
}

form.addEventListener('submit', async (event) => {
  event.preventDefault();
  const controller = new AbortController();
  form.cancel.onclick = () => controller.abort();
  form.cancel.hidden = false;
  run.disabled = result.hidden = download.hidden = true;
  report('Running', '');
  await call(controller.signal).catch(() =>
    report(controller.signal.aborted ? 'Cancelled' : 'The server did not answer', 'bad'),
  );
  form.cancel.hidden = true;
  run.disabled = false;
});

form.file.addEventListener('change', () => {
  if (form.file.files[0]) form.type.value = 'application/octet-stream';
});
