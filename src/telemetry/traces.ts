import { context, isSpanContextValid, type Span, SpanStatusCode, trace } from "@opentelemetry/api";
import type { Observer, RunObserver } from "../runtime/types.ts";
import { VERSION } from "../shared/package.ts";

const TRACEPARENT = /^(?!ff)[0-9a-f]{2}-([0-9a-f]{32})-([0-9a-f]{16})-([0-9a-f]{2})(?:-|$)/;

const ignore = () => {};
const UNTRACED: RunObserver = { call: () => ignore, end: ignore };

/** The active span if it is of the same trace, as an instrumented HTTP server's is; otherwise the header's. */
function parentContext(traceparent: string | undefined) {
  const active = context.active();
  const [, traceId, spanId, flags] = TRACEPARENT.exec(traceparent ?? "") ?? [];
  if (!traceId || !spanId || !flags || trace.getSpanContext(active)?.traceId === traceId) return active;
  const remote = { traceId, spanId, traceFlags: Number.parseInt(flags, 16), isRemote: true };
  return isSpanContextValid(remote) ? trace.setSpanContext(active, remote) : active;
}

function finish(span: Span, status: string, errorCode: string | undefined): void {
  span.setAttribute("codemode.status", status);
  if (errorCode) span.setAttribute("error.type", errorCode).setStatus({ code: SpanStatusCode.ERROR });
  span.end();
}

/** Spans for runs and calls, through whichever OpenTelemetry SDK the process registers. With none, calls cost nothing. */
export function traceRuns(): Observer {
  return {
    run({ id, kind, caller, resumed, traceparent }) {
      // Looked up for each run, since an SDK may be registered or replaced at any time.
      const tracer = trace.getTracer("codemode-runtime", VERSION);
      const parent = parentContext(traceparent);
      const span = tracer.startSpan("codemode.run", {}, parent);
      if (!span.isRecording()) return UNTRACED;
      span.setAttributes({
        "codemode.run.id": id,
        "codemode.run.kind": kind,
        "codemode.run.resumed": resumed,
        "codemode.caller": caller,
      });
      const inRun = trace.setSpan(parent, span);
      return {
        call(tool, call) {
          const attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": tool,
            "gen_ai.tool.call.id": `${id}:${call}`,
          };
          const child = tracer.startSpan(`execute_tool ${tool}`, { attributes }, inRun);
          return (status, errorCode) => finish(child, status, errorCode);
        },
        end({ status, error, stats }) {
          span.setAttribute("codemode.run.tool_calls", stats.tool_calls);
          finish(span, status, error?.code);
        },
      };
    },
  };
}
