import { randomBytes } from 'node:crypto';
import Fastify, { type FastifyError } from 'fastify';
import { Pool } from 'offloop';
import type * as tasks from './tasks.ts';
import { WORKERS } from './workers.ts';

/** Reports have a limit of their own: if they could fill the pool's queue, logins would fail. */
export const MAX_PENDING_REPORTS = 100;

const STATUS_BY_CODE: Record<string, number> = {
  ERR_OFFLOOP_QUEUE_FULL: 503,
  ERR_OFFLOOP_TIMEOUT: 504,
};

type Login = { Body: { name: string; password: string } };
const loginSchema = {
  body: {
    type: 'object',
    required: ['name', 'password'],
    properties: {
      name: { type: 'string', minLength: 1, maxLength: 100 },
      password: { type: 'string', minLength: 1, maxLength: 1000 },
    },
  },
};

type Report = { Params: { limit: number } };
const reportSchema = {
  params: { type: 'object', properties: { limit: { type: 'integer', minimum: 10, maximum: 1e7 } } },
};

export function buildApp() {
  const app = Fastify();
  const pool = new Pool<typeof tasks>({
    filename: new URL('./tasks.ts', import.meta.url),
    minThreads: WORKERS,
    maxThreads: WORKERS,
    maxQueue: 10 * MAX_PENDING_REPORTS,
  });
  const users = new Map<string, tasks.Credential>();
  // An unknown name is checked against this, so that it takes as long as a wrong password.
  const nobody = { salt: randomBytes(16), hash: randomBytes(32) };
  let pendingReports = 0;

  app.addHook('onReady', () => pool.ready());
  app.addHook('onClose', () => pool.close());
  app.setErrorHandler<FastifyError>((error, _request, reply) => {
    return reply.code(STATUS_BY_CODE[error.code] ?? error.statusCode ?? 500).send(error);
  });

  app.post<Login>('/users', { schema: loginSchema }, async ({ body }, reply) => {
    const credential = await pool.tasks.hashPassword(body.password);
    if (users.has(body.name)) return reply.code(409).send({ message: 'that name is taken' });
    users.set(body.name, credential);
    return reply.code(201).send({ name: body.name });
  });

  app.post<Login>('/login', { schema: loginSchema }, async ({ body }, reply) => {
    const attempt = { ...(users.get(body.name) ?? nobody), password: body.password };
    if (await pool.tasks.checkPassword(attempt, { priority: 'high' })) return { name: body.name };
    return reply.code(401).send({ message: 'wrong name or password' });
  });

  app.get<Report>('/reports/:limit', { schema: reportSchema }, async ({ params }, reply) => {
    if (pendingReports >= MAX_PENDING_REPORTS) {
      return reply.code(503).header('retry-after', 5).send({ message: 'too many reports' });
    }
    const hangUp = new AbortController();
    reply.raw.once('close', () => hangUp.abort());
    pendingReports++;
    try {
      const options = { priority: 'low', signal: hangUp.signal } as const;
      const page = await pool.tasks.renderReport(params.limit, options);
      return reply.type('text/html; charset=utf-8').send(page);
    } finally {
      pendingReports--;
    }
  });

  return { app, pool };
}
