import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // Tests start real processes, and a loaded machine must not fail them.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Most of a test's time is spent waiting on other processes.
    maxWorkers: 3,
  },
});
