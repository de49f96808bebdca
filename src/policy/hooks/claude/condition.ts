import { homedir } from "node:os";
import { Glob } from "../../paths/glob.ts";
import { below, within } from "../../paths/real-path.ts";
import { nameMatcher } from "../../wildcard.ts";
import type { Telling } from "../external/external-hook.ts";

function commandMatches(pattern: string, command: string): boolean {
  // What is quoted, nested or expanded could turn out to be anything.
  if (/[$`(){}\\<'"]/.test(command)) return true;
  const wanted = pattern.replace(/:\*$/, " *");
  const matches = nameMatcher([wanted, wanted.replace(/ \*$/, "")]);
  const parts = command.split(/[;&|\n]/).map((part) => part.trim().replace(/\s+/g, " "));
  return [command, ...parts].some((part) => matches(part.replace(/^(\w+=\S* )+/, "")));
}

function pathMatches(pattern: string, path: string, workspace: string): boolean {
  const [anchor = ""] = /^(\/\/|~\/|\.?\/)/.exec(pattern) ?? [];
  const root = anchor === "//" ? "/" : anchor === "~/" ? homedir() : workspace;
  const segments = pattern.slice(anchor.length).split("/").filter(Boolean);
  const glob = new Glob(anchor ? segments : ["**", ...segments]);
  return pattern.includes("{") || (within(root, path) && glob.matched(glob.follow(below(root, path))));
}

/** A handler's `if`, such as `Bash(git *)` or `Edit(*.ts)`. In any doubt the hook runs. */
export function meetsCondition(condition: string | undefined, { tool, input }: Telling, workspace: string): boolean {
  const [, name, pattern] = /^([\w*-]+)(?:\((.*)\))?$/s.exec(condition ?? "") ?? [];
  if (name === undefined) return true;
  if (!nameMatcher([name, `${name}__*`])(tool) && !(name === "Edit" && tool === "Write")) return false;
  if (!pattern) return true;
  if (typeof input.command === "string") return commandMatches(pattern, input.command);
  return typeof input.file_path !== "string" || pathMatches(pattern, input.file_path, workspace);
}
