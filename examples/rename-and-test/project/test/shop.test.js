import assert from "node:assert/strict";
import { test } from "node:test";
import { calcTotal } from "../src/calc.js";
import { receipt } from "../src/receipt.js";

const items = [
  { cents: 250, quantity: 2 },
  { cents: 99, quantity: 1 },
];

test("adds up an order", () => assert.equal(calcTotal(items), 599));
test("prints a receipt", () => assert.equal(receipt(items), "Total: 5.99"));
