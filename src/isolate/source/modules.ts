import type { AnyNode, Program } from "acorn";
import type { Edit } from "./edits.ts";
import { type Fault, nodesUnder } from "./syntax-tree.ts";

function complaint(node: AnyNode, topLevel: ReadonlySet<AnyNode>): string | undefined {
  if (node.type === "MetaProperty" && node.meta.name === "import") return "A program has no import.meta";
  const exported = node.type.startsWith("Export") && node.type.endsWith("Declaration");
  if (
    node.type === "ImportDeclaration" ||
    node.type === "ImportExpression" ||
    (exported && "source" in node && node.source)
  ) {
    return "A program cannot import modules";
  }
  return exported && !topLevel.has(node) ? "'export' may only appear at the top level" : undefined;
}

/** The first use of the module system that cannot simply be dropped. */
export function findModuleUse(text: string, program: Program): Fault | undefined {
  if (!text.includes("import") && !text.includes("export")) return undefined;
  const topLevel = new Set<AnyNode>(program.body);
  let first: Fault | undefined;
  for (const node of nodesUnder(program)) {
    const message = complaint(node, topLevel);
    if (message && node.start < (first?.offset ?? Infinity)) first = { offset: node.start, message };
  }
  return first;
}

/** The declaration under an `export`, or the statement itself. */
export function unexported(statement: AnyNode): AnyNode {
  if (statement.type === "ExportNamedDeclaration") return statement.declaration ?? statement;
  if (statement.type !== "ExportDefaultDeclaration") return statement;
  const { declaration } = statement;
  const declares = declaration.type === "FunctionDeclaration" || declaration.type === "ClassDeclaration";
  return declares && declaration.id ? declaration : statement;
}

/** Blanks out every `export` that has no meaning here. The semicolon keeps its neighbours apart. */
export function dropExports(program: Program): Edit[] {
  return program.body.flatMap((statement) => {
    const declaration = unexported(statement);
    if (declaration !== statement) return [{ start: statement.start, end: declaration.start, text: ";" }];
    return statement.type === "ExportNamedDeclaration"
      ? [{ start: statement.start, end: statement.end, text: ";" }]
      : [];
  });
}
