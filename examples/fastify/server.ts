import { buildApp } from './app.ts';

const { app } = buildApp();
console.log(`listening on ${await app.listen({ port: Number(process.env.PORT ?? 3000) })}`);
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => app.close());
