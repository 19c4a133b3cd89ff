// Values that use every tag of format 1. format-1.json holds the bytes that offloop 0.1.0 wrote for
// them, deflated and in base64, so neither file may change an entry.
const list = (length, make) => Array.from({ length }, (_, i) => make(i));
const shared = { shared: true };
const memory = new Uint8Array(list(16, (i) => i)).buffer;
const resizable = new ArrayBuffer(8, { maxByteLength: 16 });
const error = Object.assign(new RangeError('too far', { cause: shared }), { stack: 'a stack' });

export const samples = {
  primitives: [undefined, null, false, true, 0, 63, 64, -1, -0, 0.5, NaN, 2n ** 62n, -(2n ** 70n)],
  strings: ['', 'é', '名', '\ud800', 'x'.repeat(63), 'x'.repeat(64), 'y'.repeat(2000), 'end'],
  lines: list(2000, (i) => `line ${i % 10} ${'.'.repeat(i % 70)}`),
  'lines that turn wide': list(2000, (i) => `${i === 1500 ? '名' : 'n'}${'.'.repeat(40)}`),
  'long text': { narrow: 'é'.repeat(40_001), wide: '名'.repeat(20_000), after: 'a' },
  records: list(1200, (i) => ({ id: i % 70, name: 'n', score: 0.5, gone: i % 9 ? 1 : undefined })),
  'many shapes': list(140, (i) => ({ [`key ${i % 70}`]: 1, 名: 2 })),
  dictionary: Object.fromEntries(list(130, (i) => [`k${i}`, i])),
  arrays: [[], [1, 300], [1, 0.5, 2], [1, 'a', 2], Object.assign([1], { 3: 2, name: 'x' })],
  collections: [new Map([[shared, shared]]), new Set([1, 'a']), new Date(5), /a+/gi, Object(1)],
  binary: [memory, new Int16Array(memory, 2, 3), new DataView(memory), Buffer.alloc(3, 'abc')],
  resizable: [new Uint8Array(resizable), new Uint8Array(resizable, 0, 4)],
  'large binary': [new Uint8Array(50_001).fill(7), { more: new Float64Array(5000).fill(0.5) }],
  error,
  deep: list(300, Number).reduce((next, id) => (id % 2 ? { next } : [next]), null),
};
