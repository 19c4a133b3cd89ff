export const echo = (input) => input;
export const fibo = (n) => (n < 2 ? 1 : fibo(n - 2) + fibo(n - 1));
