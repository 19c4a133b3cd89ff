export function total({ prices }) {
  return { total: prices.reduce((sum, price) => sum + price, 0) };
}

export const cached = (order) => total(order);
cached.cache = true;
