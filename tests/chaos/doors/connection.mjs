// A keep-alive client that is light enough for a million requests, and hides no stray byte.
import { connect } from 'node:net';

/** Returns `{ status, body, size }` once `text` starts with a whole reply. */
function parseReply(text) {
  const start = text.indexOf('\r\n\r\n') + 4;
  if (start < 4) return undefined;
  const status = Number(text.slice(9, 12));
  const length = /^content-length: (\d+)/im.exec(text.slice(0, start))?.[1];
  if (length) {
    const size = start + Number(length);
    return text.length < size ? undefined : { status, body: text.slice(start, size), size };
  }
  if (!text.includes('\r\n0\r\n\r\n', start - 2)) return undefined;
  let [body, size] = ['', start];
  for (let chunk = -1; chunk !== 0;) {
    chunk = parseInt(text.substr(size, 16), 16);
    size = text.indexOf('\r\n', size) + 2;
    body += text.substr(size, chunk);
    size += chunk + 2;
  }
  return { status, body, size };
}

/** `onReply` gets every reply, asked for or not. */
export function openConnection(port, onReply, onClose) {
  const socket = connect({ host: '127.0.0.1', port, noDelay: true }).setEncoding('latin1');
  let unread = '';
  socket.on('data', (text) => {
    unread += text;
    for (let reply; (reply = parseReply(unread)); onReply(reply)) unread = unread.slice(reply.size);
  });
  return socket.on('error', () => {}).on('close', onClose);
}
