export function calcTotal(items) {
  return items.reduce((sum, { cents, quantity }) => sum + cents * quantity, 0);
}
