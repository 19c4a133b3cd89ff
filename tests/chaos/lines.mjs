/** Calls `onLine` for each line of `stream`. Returns a function that writes lines to `sink`. */
export function converse(stream, sink, onLine) {
  let unfinished = '';
  stream.setEncoding('latin1').on('data', (text) => {
    const lines = text.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    for (const line of lines) onLine(line);
  });
  let unsent = '';
  const flush = () => {
    sink.write(unsent, 'latin1');
    unsent = '';
  };
  return (line) => {
    if (!unsent) setImmediate(flush);
    unsent += `${line}\n`;
  };
}
