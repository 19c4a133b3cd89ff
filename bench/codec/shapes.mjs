// Values that programs send to workers. JSON.parse makes their strings flat, as input usually is.
const flat = (value) => JSON.parse(JSON.stringify(value));
const list = (length, make) => Array.from({ length }, (_, i) => make(i));
const tree = (depth) => ({
  value: depth,
  left: depth ? tree(depth - 1) : null,
  right: depth ? tree(depth - 1) : null,
});

class Particle {
  constructor(i) {
    this.x = i / 3;
    this.y = i / 7;
  }
}

export const shapes = {
  'a small object': { id: 7, name: 'resize', width: 640, ratio: 1.5, crop: true },
  '1,000 records': flat(
    list(1000, (i) => ({
      id: i,
      name: `user ${i}`,
      email: `user${i}@example.test`,
      score: i / 7,
      active: i % 2 === 0,
    })),
  ),
  '1,000 records with arrays': flat(
    list(1000, (i) => ({
      id: i,
      name: `user ${i}`,
      tags: ['red', 'green', `t${i}`],
      score: i / 7,
    })),
  ),
  '1,000 non-ASCII records': flat(
    list(1000, (i) => ({
      id: i,
      name: `利用者 ${i}`,
      city: 'Zürich',
      note: `Привет, мир 🌍 ${i}`,
    })),
  ),
  '1,000 records, optional keys': flat(
    list(1000, (i) =>
      Object.fromEntries(list(8, (bit) => [`field${bit}`, i]).filter((_, bit) => (i >> bit) & 1)),
    ),
  ),
  '1,000 class instances': list(1000, (i) => new Particle(i)),
  '1,000 dates': list(1000, (i) => new Date(i * 1e9)),
  'a tree of 511 nodes': tree(8),
  'an object with 1,000 keys': flat(Object.fromEntries(list(1000, (i) => [`key-${i}`, i]))),
  'a Map of 1,000 entries': new Map(flat(list(1000, (i) => [`key-${i}`, i]))),
  '10,000 floats': list(10_000, (i) => i / 3),
  '10,000 integers': list(10_000, (i) => i * 3),
  '1,000 pairs of floats': list(1000, (i) => [i / 3, i / 7]),
  '1,000 lines of text': flat(list(1000, (i) => `${i} ${'a line of a log file '.repeat(4)}`)),
  '100 small typed arrays': list(100, () => new Float32Array(16)),
  'a Float64Array of 64 KiB': { samples: new Float64Array(8192) },
  '64 KiB of source code': flat({ file: 'a.js', code: 'let a = 1;\n'.repeat(6000) }),
};
