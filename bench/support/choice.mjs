/** The entries of `loads` whose names hold one of the program's arguments; without any, all. */
export function chosen(loads) {
  const words = process.argv.slice(2);
  return Object.entries(loads).filter(
    ([name]) => words.length === 0 || words.some((word) => name.includes(word)),
  );
}
