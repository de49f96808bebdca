import { useEffect, useMemo, useRef, useState } from "preact/hooks";

export const ROW_PX = 28;
const SPARE_ROWS = 12;

/** Which rows of a long list to draw. Rows are of one height, but for the few that `extras` makes taller. */
export function useWindow(length: number, extras: [index: number, px: number][]) {
  const scroller = useRef<HTMLDivElement>(null);
  const [top, setTop] = useState(0);
  const offsetOf = (index: number) => extras.reduce((sum, [at, px]) => (at < index ? sum + px : sum), index * ROW_PX);

  function indexAt(offset: number): number {
    let [low, high] = [0, length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (offsetOf(middle + 1) <= offset) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  const measure = () => setTop(scroller.current?.scrollTop ?? 0);
  const first = Math.max(0, indexAt(top) - SPARE_ROWS);
  // The list is never taller than the screen.
  const end = Math.min(length, indexAt(top + Math.max(innerHeight, screen.height)) + SPARE_ROWS);

  function reveal(index: number): void {
    const box = scroller.current;
    if (!box) return;
    const offset = offsetOf(index);
    box.scrollTop = Math.min(offset, Math.max(box.scrollTop, offset + ROW_PX - box.clientHeight));
    measure();
  }

  return { scroller, first, end, offsetOf, measure, reveal };
}

/** A ref for an element whose height is wanted whenever it changes. */
export function useHeight(report: (px: number) => void) {
  const element = useRef<HTMLDivElement>(null);
  const latest = useRef(report);
  latest.current = report;
  const observer = useMemo(
    () => new ResizeObserver(() => element.current?.offsetHeight && latest.current(element.current.offsetHeight)),
    [],
  );
  useEffect(() => {
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return element;
}
