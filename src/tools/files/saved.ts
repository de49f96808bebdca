// Text that a tool saves for one session to read, such as a large page. It lies outside the workspace and the data
// directory, so no grant covers it: its session may read it because it is on this list.
import { randomUUID } from "node:crypto";
import { mkdtemp, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Access, CheckedPath } from "../../policy/types.ts";
import { ToolError } from "../../shared/errors.ts";
import type { SessionHandle } from "../types.ts";
import { isMissing } from "./disk/errors.ts";

/** Past this, the oldest go. */
const KEPT_BYTES = 256 * 1024 * 1024;

/** The session of each saved file in this process. */
const owners = new Map<string, string>();

/** The check for a tool that reads one file. Follow it with `assertOwner`, since a check does not know the session. */
export function checkReadable(path: string, access: Access): Promise<CheckedPath<"read">> {
  return owners.has(path) ? Promise.resolve({ real: path, shown: path } as CheckedPath<"read">) : access.read(path);
}

export function assertOwner({ real }: CheckedPath<"read">, session: SessionHandle): void {
  if ((owners.get(real) ?? session.key) === session.key) return;
  throw new ToolError("permission_denied", `${real} was saved for another session. Fetch the page again.`);
}

export class SavedFiles {
  #folder: Promise<string> | undefined;
  /** Oldest first. */
  readonly #sizes = new Map<string, number>();
  #bytes = 0;

  /** The file's path; or nothing, if the temporary folder takes no file. */
  async save(session: SessionHandle, text: string): Promise<string | undefined> {
    // The system may clear out the folder of a service that runs for weeks.
    const path = await this.#write(text).catch(() => this.#write(text).catch(() => undefined));
    if (!path) return undefined;
    for (const oldest of this.#sizes.keys()) if (this.#bytes > KEPT_BYTES) await this.#remove(oldest);
    owners.set(path, session.key);
    this.#sizes.set(path, text.length);
    this.#bytes += text.length;
    return path;
  }

  endSession(key: string): Promise<void> | undefined {
    const paths = [...this.#sizes.keys()].filter((path) => owners.get(path) === key);
    return paths.length === 0 ? undefined : Promise.all(paths.map((path) => this.#remove(path))).then(() => {});
  }

  async close(): Promise<void> {
    for (const path of this.#sizes.keys()) owners.delete(path);
    const folder = await this.#folder?.catch(() => undefined);
    if (folder) await rm(folder, { recursive: true, force: true });
  }

  async #write(text: string): Promise<string> {
    this.#folder ??= realpath(tmpdir()).then((temporary) => mkdtemp(join(temporary, "codemode-pages-")));
    try {
      const path = join(await this.#folder, `${randomUUID()}.md`);
      await writeFile(path, text, { flag: "wx", mode: 0o600 });
      return path;
    } catch (error) {
      if (isMissing(error)) this.#folder = undefined;
      throw error;
    }
  }

  async #remove(path: string): Promise<void> {
    this.#bytes -= this.#sizes.get(path) ?? 0;
    this.#sizes.delete(path);
    await rm(path, { force: true });
    owners.delete(path);
  }
}
