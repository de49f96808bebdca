// `f<T>(x)` is a call in TypeScript and two comparisons in JavaScript. What stands between the brackets decides:
// comparisons are made of the program's variables, and type arguments name something else.
import { type AnyNode, type Program, tokTypes } from "acorn";
import { nodesUnder, tokensOf } from "./syntax-tree.ts";

const CLOSES_BEFORE_CALL = /(?<!=)>\s*[(`]/;
const VALUES = ["Infinity", "NaN", "this", "true", "false"];

/** A cheap test that spares nearly all JavaScript the TypeScript compiler. */
export function mayHaveTypeArguments(text: string): boolean {
  if (!CLOSES_BEFORE_CALL.test(text)) return false;
  let opened = false;
  let previous = "";
  for (const { type, start, end } of tokensOf(text)) {
    if (opened && /^>+$/.test(previous) && (type === tokTypes.parenL || type === tokTypes.backQuote)) return true;
    previous = type === tokTypes.relational || type === tokTypes.bitShift ? text.slice(start, end) : "";
    opened ||= previous === "<";
  }
  return false;
}

function bindingsOf(node: AnyNode): readonly (AnyNode | null | undefined)[] {
  if (node.type === "VariableDeclarator") return [node.id];
  if (node.type === "CatchClause") return [node.param];
  if (node.type === "ArrayPattern") return node.elements;
  if (node.type === "ObjectPattern") return node.properties.map((item) => ("value" in item ? item.value : item));
  if (node.type === "RestElement") return [node.argument];
  if (node.type === "BinaryExpression" || node.type === "LogicalExpression") return [];
  if ("left" in node) return [node.left];
  return "params" in node ? node.params : [];
}

/** Whether what TypeScript would erase from a valid JavaScript program reads as types. */
export function erasesTypes(text: string, stripped: string, program: Program): boolean {
  const variables = new Set(VALUES);
  for (const node of nodesUnder(program)) {
    for (const binding of bindingsOf(node)) if (binding?.type === "Identifier") variables.add(binding.name);
  }
  const erased = tokensOf(text).filter(({ start }) => stripped[start] !== text[start]);
  let hasValue = false;
  for (const [index, { type, start, end }] of erased.entries()) {
    const named = type === tokTypes.name || type.keyword !== undefined;
    const dotted = erased[index - 1]?.type === tokTypes.dot || erased[index + 1]?.type === tokTypes.dot;
    if (named && !dotted && !variables.has(text.slice(start, end))) return true;
    hasValue ||= named || type === tokTypes.num;
  }
  return erased.length > 0 && !hasValue;
}
