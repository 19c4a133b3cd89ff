export function fibo(n: number): number {
  return n < 2 ? 1 : fibo(n - 2) + fibo(n - 1);
}
