import { ROWS } from "../contestants/tools.ts";

export interface Workload {
  name: string;
  about: string;
  code: string;
  expected: unknown;
  callers: number;
  /** How many times as fast as the best peer we mean to be. */
  target?: number;
  /** An untimed pause before each run, as between a model's steps. */
  pauseMs?: number;
}

const inTurn = (calls: number) => `
  let total = 0;
  for (let n = 1; n <= ${calls}; n++) total += (await tools.echo({ n })).n;
  return total;`;

function topRegions(): [string, number][] {
  const regions = Map.groupBy(
    ROWS.filter(({ status }) => status === "paid"),
    ({ region }) => region,
  );
  return [...regions]
    .map(([region, rows]): [string, number] => [region, rows.reduce((total, { amount }) => total + amount, 0)])
    .sort((a, b) => b[1] - a[1])
    .slice(0, 3);
}

export const START: Workload = {
  name: "start",
  about: "return 1",
  code: "return 1",
  expected: 1,
  callers: 1,
  target: 4,
};

export const SUSTAINED: Workload = {
  name: "sustained",
  about: "five calls a run, 8 callers",
  code: inTurn(5),
  expected: 15,
  callers: 8,
  target: 2,
};

export const WORKLOADS: Workload[] = [
  START,
  { name: "spaced", about: "return 1, after a pause of 10 ms", code: START.code, expected: 1, callers: 1, pauseMs: 10 },
  { name: "chain", about: "500 calls in turn", code: inTurn(500), expected: 125_250, callers: 1, target: 1.1 },
  {
    name: "fanout",
    about: "500 calls together",
    code: `
      const replies = await Promise.all(Array.from({ length: 500 }, (_, n) => tools.echo({ n })));
      return replies.filter((reply, n) => reply.n === n).length;`,
    expected: 500,
    callers: 1,
    target: 8,
  },
  {
    name: "overlap",
    about: "50 calls of 20 ms together",
    code: `
      const waits = await Promise.all(Array.from({ length: 50 }, () => tools.wait({ n: 20 })));
      return waits.reduce((total, ms) => total + ms, 0);`,
    expected: 1000,
    callers: 1,
    target: 1.3,
  },
  {
    name: "crunch",
    about: "filter, group and sort 20,000 rows",
    code: `
      const totals = {};
      for (const row of (await tools.rows({ n: 20000 })).filter((row) => row.status === "paid"))
        totals[row.region] = (totals[row.region] ?? 0) + row.amount;
      return Object.entries(totals).sort((a, b) => b[1] - a[1]).slice(0, 3);`,
    expected: topRegions(),
    callers: 1,
    target: 1.1,
  },
  SUSTAINED,
];
