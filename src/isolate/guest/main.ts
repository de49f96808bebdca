// The guest's event loop. Promise jobs run between entries, so a turn is several entries: one that delivers results,
// then a step for each failure and each due timer, and a last one that reports to the host.
import type { Bridge, Entry, GuestStart, Turn } from "../protocol.ts";
import { addPiece, dropPieces, hasOpenCalls, limitCalls, settleCall } from "./calls.ts";
import { playBack, setClock } from "./clock.ts";
import { EXIT, end, fail, finishWith } from "./ending.ts";
import { filterStacks } from "./errors.ts";
import { installGlobals } from "./globals.ts";
import { awaitWarnings, watchPromises } from "./missing-await.ts";
import { connect, endTurn, isClosed, sendStopped } from "./outbox.ts";
import { seedRandom } from "./random.ts";
import { type Report, rejectionWarnings, suspectRejection } from "./rejections.ts";
import { openStore } from "./store.ts";
import { nextDue, takeDueTimer } from "./timers.ts";

const { parse } = JSON;

let begin: (() => void) | undefined;
let bodyEnded = false;
let turn: Turn = [0, 0];
let lines: string[] = [];
/** How many of the turn's results have been delivered. */
let delivered = 0;

function prepare(start: GuestStart, program: () => Promise<unknown>): void {
  seedRandom(start.seed);
  playBack(start.readings);
  limitCalls(start.limits);
  openStore(start);
  begin = () =>
    program().then((value) => {
      if (value === undefined) bodyEnded = true;
      else finishWith(value, start.limits);
    }, fail);
}

function startTurn(text: string): void {
  lines = text.split("\n");
  turn = parse(lines[0] as string);
  delivered = 0;
  setClock(turn[0], turn[1]);
}

/** Stops after a failure: only the first unhandled rejection of an entry is reported. */
function deliver(): void {
  while (delivered < turn.length - 2) {
    const id = turn[2 + delivered++] as number;
    settleCall(id, lines[delivered] as string);
    if (id < 0) return;
  }
  lines = [];
}

function advance(): boolean {
  const task = begin ?? (delivered < turn.length - 2 ? deliver : takeDueTimer());
  begin = undefined;
  if (task) {
    task();
    return true;
  }
  const wake = nextDue();
  if (hasOpenCalls() || wake !== undefined) {
    dropPieces();
    endTurn(wake);
    return false;
  }
  end(
    bodyEnded
      ? undefined
      : { code: "stalled", message: "The program is waiting for a promise that nothing can settle" },
  );
  return true;
}

function step(): boolean {
  if (isClosed()) {
    sendStopped([...awaitWarnings(), ...rejectionWarnings()]);
    return false;
  }
  try {
    return advance();
  } catch (thrown) {
    fail(thrown);
    return true;
  }
}

function enter(operation: string, text: string, program?: unknown): boolean {
  if (operation === "start") {
    prepare(parse(text), program as () => Promise<unknown>);
    return false;
  }
  if (operation === "piece") {
    addPiece(text);
    return false;
  }
  if (operation === "turn") startTurn(text);
  if (operation === "unhandled") {
    const report: Report = parse(text);
    if (report.shown !== EXIT) suspectRejection(report);
  }
  return step();
}

export function boot(bridge: Bridge): Entry {
  connect(bridge);
  filterStacks(bridge);
  watchPromises();
  installGlobals(bridge);
  return enter;
}
