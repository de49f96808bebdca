// The runner process: one run at a time, each in an isolate that was made while the runner was idle.
import { type End, type Start, ToHost, ToRunner } from "../protocol.ts";
import { prepareSource } from "../source/prepare.ts";
import { locateCompiler } from "../source/typescript.ts";
import { receive, resetAfterRun, send } from "./pipe.ts";
import { rehearse } from "./rehearsal.ts";
import { Sandbox } from "./sandbox.ts";

const pipe = { send, receive };
const defaultMemoryMb = Number(process.argv[2]);
locateCompiler(process.argv[4] as string);

/** The isolate made ahead suits nearly every run. A profile's limit or another replica's time zone needs a new one. */
function sandboxFor({ timeZone, limits }: Start, ready: Sandbox): Sandbox {
  if (timeZone === process.env.TZ && limits.memoryMb === ready.memoryMb) return ready;
  ready.dispose();
  process.env.TZ = timeZone;
  return new Sandbox(limits.memoryMb, pipe);
}

function run(start: Start, sandbox: Sandbox): void {
  const { code, language, timeZone: _timeZone, ...guestStart } = start;
  const prepared = prepareSource(code, language);
  const error = "error" in prepared ? prepared.error : sandbox.start(prepared, guestStart);
  if (error) {
    // The first turn is already on its way.
    receive();
    send(`${ToHost.end}${JSON.stringify({ error, unsent: [], stored: [] } satisfies End)}\n`);
    send(`${ToHost.stopped}[]`);
    return;
  }
  while (!sandbox.isOver) {
    const frame = receive();
    if (frame[0] === ToRunner.drop) return;
    sandbox.enter(frame[0] === ToRunner.piece ? "piece" : "turn", frame.slice(1));
  }
}

function serveOneRun(): void {
  const ready = new Sandbox(defaultMemoryMb, pipe);
  send(ToHost.ready + process.memoryUsage.rss());
  const start: Start = JSON.parse(receive().slice(1));
  const sandbox = sandboxFor(start, ready);
  run(start, sandbox);
  sandbox.dispose();
  resetAfterRun();
  // isolated-vm frees what is left of an isolate from the event loop.
  setImmediate(serveOneRun);
}

rehearse();
serveOneRun();
