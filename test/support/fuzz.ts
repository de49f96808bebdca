import * as fc from "fast-check";

const seconds = Number(process.env.FUZZ_SECONDS ?? 0);
export const timeout = 60_000 + seconds * 1000;

/** Checks are seeded and quick. With FUZZ_SECONDS set, a file's `properties` share that time, from new seeds. */
export function fuzzer(properties) {
  return async (property, numRuns) => {
    if (!seconds) return fc.assert(property, { seed: 20261225, numRuns });
    const deadline = Date.now() + (seconds * 1000) / properties;
    let runs = 0;
    for (; Date.now() < deadline; runs += numRuns) await fc.assert(property, { numRuns });
    console.log(`${runs} cases`);
  };
}
