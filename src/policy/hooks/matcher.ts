import type { PermissionKind } from "../../shared/api.ts";
import { messageOf, SetupError } from "../../shared/errors.ts";
import { KINDS } from "../layers.ts";

export type Matcher = (names: readonly string[], needs: readonly PermissionKind[]) => boolean;

function kindNamed(part: string): PermissionKind {
  const kind = KINDS.find((known) => `@${known}` === part);
  if (kind) return kind;
  throw new SetupError(`"${part}" is not a kind of permission. Use ${KINDS.map((known) => `@${known}`).join(", ")}.`);
}

function expression(source: string): RegExp {
  try {
    return new RegExp(source);
  } catch (error) {
    throw new SetupError(
      `The matcher "${source}" is neither tool names nor a regular expression. ${messageOf(error)}.`,
    );
  }
}

/** Empty or `*` matches all; plain names and `@kind`s match exactly; anything else is an unanchored expression. */
export function compileMatcher(matcher = ""): Matcher {
  const text = matcher.trim();
  if (text === "" || text === "*") return () => true;
  const plain = /^[\w@\s|,-]+$/.test(text);
  const parts = text.split(plain ? /[|,]/ : "|").map((part) => (plain ? part.trim() : part));
  const isKind = (part: string) => /^@\w*$/.test(part.trim());
  const kinds = parts.filter(isKind).map((part) => kindNamed(part.trim()));
  const rest = parts.filter((part) => !isKind(part));
  const pattern = plain ? undefined : expression(rest.join("|"));
  return (names, needs) =>
    needs.some((kind) => kinds.includes(kind)) || names.some((name) => pattern?.test(name) ?? rest.includes(name));
}
