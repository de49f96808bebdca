import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { internalsOf } from "../../../src/internals.ts";
import { LOCAL_CALLER } from "../../../src/runtime/types.ts";
import { startRuntime, tempDir } from "../../support/runtime.ts";

/**
 * One runtime for a file's tests. The result makes a folder in its workspace, holding `files`, with a session that works
 * there.
 */
export async function sharedRuntime(options = {}) {
  const workspace = options.workspace ?? tempDir();
  const runtime = await startRuntime({ permissions: { allow: { write: true } }, ...options, workspace });
  let folders = 0;
  return async (files = {}) => {
    const session = `case-${++folders}`;
    const path = (name = "") => join(workspace, session, name);
    mkdirSync(path());
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(path(name)), { recursive: true });
      writeFileSync(path(name), content);
    }
    await internalsOf(runtime).core.sessions.put(LOCAL_CALLER, session, { cwd: session, sandbox: false });
    const call = (tool, args) => runtime.call(tool, args, { session });
    return {
      runtime,
      session,
      path,
      call,
      /** The error of a call that must fail. */
      failure: (tool, args) =>
        call(tool, args).then(
          (result) => Promise.reject(new Error(`${tool} gave ${JSON.stringify(result)}`)),
          (error) => error,
        ),
      run: (code) => runtime.run({ code, session }),
      bytes: (name) => readFileSync(path(name)),
      text: (name) => readFileSync(path(name), "utf8"),
    };
  };
}
