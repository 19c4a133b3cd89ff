// Random values that lean on the edges of the format. One seed always gives an equal value.

export function randomSource(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  return (limit) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 3) % limit;
  };
}

const NUMBERS = [0, -0, 1, 63, 64, -1, 2 ** 31 - 1, 2 ** 31, -(2 ** 31), -(2 ** 31) - 1, 0.1];
const ODD_NUMBERS = [NaN, Infinity, -Infinity, Number.MIN_VALUE, 2 ** 53];
const BIGINTS = [0n, -1n, 2n ** 63n - 1n, 2n ** 63n, -(2n ** 63n), -(2n ** 63n) - 1n, 7n ** 90n];
const KEYS = ['a', 'b', 'id', '', '0', '7', '__proto__', 'toString', 'é', '名', '\ud800', '"\\\n'];
const ALPHABETS = ['ab', 'a\0ÿé', 'a名ÿ\u0100', '\ud83d\ude00\udc00x'];
const LENGTHS = [0, 1, 2, 5, 12, 13, 31, 32, 33, 63, 64, 127, 128, 129, 600, 1024];
const VIEWS = [DataView, Uint8Array, Uint8ClampedArray, Int16Array, Float32Array, BigInt64Array];
const ERRORS = [Error, TypeError, RangeError, URIError, class Custom extends SyntaxError {}];

class Point {
  x = 1;
}

export function randomValue(seed) {
  const random = randomSource(seed);
  const pick = (list) => list[random(list.length)];
  const objects = [];
  const buffers = [];
  const keep = (object) => (objects.push(object), object);
  let budget = pick([3, 20, 200]);

  const number = () => pick([pick(NUMBERS), pick(ODD_NUMBERS), random(1000), random(1e6) / 7]);
  const string = () => {
    const alphabet = pick(ALPHABETS);
    return Array.from({ length: pick(LENGTHS) }, () => pick(alphabet)).join('');
  };
  const primitive = () =>
    pick([number, string, () => pick(BIGINTS), () => pick([true, false, null, undefined])])();
  const times = (action, count = random(5)) => {
    for (let i = 0; i < count; i++) action(i);
  };
  const assign = (object, key) => {
    const field = { value: value(), enumerable: true, writable: true, configurable: true };
    Object.defineProperty(object, key, field);
  };
  const filled = (object, fill, count) => (
    keep(object),
    times((i) => fill(object, i), count),
    object
  );
  const withKeys = (object) => filled(object, () => assign(object, pick(KEYS)));
  const buffer = () => {
    if (buffers.length > 0 && random(3) === 0) return pick(buffers);
    const made = new ArrayBuffer(8 * random(12), random(5) ? undefined : { maxByteLength: 96 });
    new Uint8Array(made).forEach((_, i, bytes) => (bytes[i] = random(256)));
    buffers.push(made);
    return made;
  };
  const view = () => {
    const memory = buffer();
    const offset = 8 * random(memory.byteLength / 8 + 1);
    const length = random(2) ? undefined : random((memory.byteLength - offset) / 8 + 1);
    return keep(new (pick(VIEWS))(memory, offset, length));
  };
  const error = () => {
    const made = new (pick(ERRORS))(
      random(4) ? string() : undefined,
      random(2) ? { cause: primitive() } : {},
    );
    made.stack = string();
    return keep(Object.assign(made, { code: 'dropped' }));
  };
  const deep = () => {
    let inner = value();
    const wrappers = [(x) => [x, 1], (x) => ({ x, y: 'y' }), (x) => new Map([[x, x]])];
    times(() => (inner = keep(pick(wrappers)(inner))), 120 + random(20));
    return inner;
  };
  const makers = [
    () => withKeys({}),
    () => withKeys({}),
    () => withKeys(pick([Object.create(null), new Point()])),
    () => filled({}, (object, i) => assign(object, `k${i}`), 126 + random(4)),
    () => filled([], (array) => array.push({ [`k${random(90)}`]: 1 }), 150),
    () => filled([], (array) => array.push(value())),
    () => filled([], (array) => array.push(value()), pick([2, 300])),
    () => filled([], (array) => array.push(number()), pick(LENGTHS)),
    () => filled([], (array) => array.push(random(1e6) - 5e5), pick(LENGTHS)),
    () => filled(new Array(random(6)), (array) => assign(array, random(8))),
    () => withKeys(Array.from({ length: pick([0, 2, 300]) }, number)),
    () => filled(new Map(), (map) => map.set(value(), value())),
    () => filled(new Set(), (set) => set.add(value())),
    () => keep(new Date(number())),
    () => keep(new RegExp(pick(['', 'a/b', '\n', '名+']), pick(['', 'gi', 'dsuy']))),
    () => keep(Object(primitive() ?? 1)),
    () => (objects.length > 0 ? pick(objects) : null),
    () => (objects.length > 0 ? pick(objects) : null),
    buffer,
    view,
    error,
    deep,
  ];
  function value() {
    return budget-- > 0 && random(3) > 0 ? pick(makers)() : primitive();
  }
  return value();
}
