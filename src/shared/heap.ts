import { getHeapSpaceStatistics, setFlagsFromString } from "node:v8";

const YOUNG_BYTES = 16 * 1024 * 1024;
const LOOK_MS = 250;

/**
 * V8 sizes its heap by the machine's memory, so on a large machine a busy service with 20 MB of live data grows by
 * 200 MB. The flags that cap it are read only as Node starts, and nobody should have to pass one; these are read as
 * the heap grows. For a process of our own only: an embedder's heap is the embedder's business.
 */
export function keepHeapSmall(): void {
  let factor: number | undefined;
  setInterval(() => {
    const young = getHeapSpaceStatistics().find((space) => space.space_name === "new_space")?.space_size ?? 0;
    const wanted = young < YOUNG_BYTES ? 2 : 1;
    if (wanted !== factor) setFlagsFromString(`--semi-space-growth-factor=${wanted} --heap-growing-percent=50`);
    factor = wanted;
  }, LOOK_MS).unref();
}
