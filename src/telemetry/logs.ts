import type { Observer } from "../runtime/types.ts";
import type { Log } from "../shared/log.ts";

/** Logs codes and counts only: a program, its output and its error messages may all hold secrets. */
export function logRuns(log: Log): Observer {
  return {
    run: ({ id, kind, caller, resumed, traceparent }) => ({
      call: (tool, call) => (status, code) => {
        if (status === "denied") log.warn({ run_id: id, caller, call, tool, code }, "call denied");
      },
      end({ session, status, error, stats }) {
        const trace_id = traceparent && /^\w\w-([0-9a-f]{32})-/.exec(traceparent)?.[1];
        const fields = { run_id: id, kind, caller, session, status, code: error?.code, resumed, trace_id, ...stats };
        log.info(fields, `run ${status}`);
      },
    }),
  };
}
