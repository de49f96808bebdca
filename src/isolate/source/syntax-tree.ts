import { type AnyNode, type Options, Parser, type Program, type Token, tokenizer } from "acorn";
import { messageOf } from "../../shared/errors.ts";

/** Where a text stops making sense, in a parser's words. */
export interface Fault {
  offset: number;
  message: string;
}

// The text is parsed alone, not in its wrapper: what parses as a whole program cannot close the wrapper early.
const OPTIONS: Options = {
  ecmaVersion: "latest",
  allowReturnOutsideFunction: true,
  allowAwaitOutsideFunction: true,
  allowImportExportEverywhere: true,
  allowHashBang: false,
};

class BodyParser extends Parser {
  /** A script may not have `using` at its top level, but a function body may. */
  get allowUsing(): boolean {
    return true;
  }

  /** The engine reports a name that is declared twice. Acorn's own search is quadratic in the number of names. */
  declareName(): void {}
}

export function parseBody(text: string): Program | Fault {
  try {
    return BodyParser.parse(text, OPTIONS);
  } catch (thrown) {
    const offset = thrown instanceof Error && "pos" in thrown && typeof thrown.pos === "number" ? thrown.pos : 0;
    return { offset, message: messageOf(thrown).replace(/ \(\d+:\d+\)$/, "") };
  }
}

/** The tokens of a text, as far as it has any. */
export function tokensOf(text: string): Token[] {
  const tokens: Token[] = [];
  try {
    for (const token of tokenizer(text, OPTIONS)) tokens.push(token);
  } catch {
    // Those before the fault are the ones that explain it.
  }
  return tokens;
}

function isNode(value: unknown): value is AnyNode {
  return typeof value === "object" && value !== null && "type" in value;
}

/** Every node under a root, in no set order. A loop, since a long chain of operators is a very deep tree. */
export function* nodesUnder(root: AnyNode): Generator<AnyNode> {
  const waiting = [root];
  for (let node = waiting.pop(); node; node = waiting.pop()) {
    yield node;
    for (const child of Object.values(node)) {
      if (isNode(child)) waiting.push(child);
      else if (Array.isArray(child)) for (const item of child) if (isNode(item)) waiting.push(item);
    }
  }
}
