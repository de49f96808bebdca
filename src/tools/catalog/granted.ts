import type { Rules } from "../../policy/types.ts";
import type { ToolInfo, ToolListing } from "../../shared/api.ts";
import { ToolError } from "../../shared/errors.ts";
import type { Caller, Tool } from "../types.ts";
import type { Catalog } from "./catalog.ts";
import { codemodeDefinition } from "./codemode.ts";
import { declarationFile, describeTool } from "./declarations.ts";
import { inDeclarationOrder, spellingOf, summaryOf } from "./naming.ts";
import { isCustom, type ToolSet } from "./tool-set.ts";
import { unknownTool } from "./unknown-tool.ts";

const DEFAULT_RESULTS = 10;

const summarise = (tool: Tool) => ({ name: spellingOf(tool), description: summaryOf(tool) });

export class GrantedCatalog implements Catalog {
  readonly #set: ToolSet;
  readonly #rules: Rules;
  readonly #caller: Caller;
  readonly #explainMissing: (name: string) => ToolError | undefined;
  readonly #resolved = new Map<string, Tool>();
  #granted: readonly Tool[] | undefined;
  #declared: readonly Tool[] | undefined;
  #summaries: ReturnType<Catalog["summaries"]> | undefined;
  #listing: ToolListing | undefined;

  constructor(set: ToolSet, rules: Rules, caller: Caller, explainMissing: (name: string) => ToolError | undefined) {
    this.#set = set;
    this.#rules = rules;
    this.#caller = caller;
    this.#explainMissing = explainMissing;
  }

  resolve(name: string): Tool {
    const known = this.#resolved.get(name);
    if (known) return known;
    const tool = this.#set.get(name);
    if (!tool || !this.#rules.lists(tool)) throw this.#missing(name, tool);
    const obstacle = this.#obstacle(tool);
    if (obstacle) throw obstacle;
    this.#resolved.set(name, tool);
    return tool;
  }

  granted(): readonly Tool[] {
    this.#granted ??= inDeclarationOrder(this.#set.list().filter((tool) => this.#works(tool)));
    return this.#granted;
  }

  declared(): readonly Tool[] {
    this.#declared ??= this.granted().filter((tool) => !this.#preferredPair(tool));
    return this.#declared;
  }

  summaries() {
    this.#summaries ??= this.granted().map(summarise);
    return this.#summaries;
  }

  async search(query: string, limit = DEFAULT_RESULTS) {
    const search = await this.#set.search();
    const named = this.#set.get(query.trim());
    const granted = new Set(this.granted());
    // As in the declarations, a model is pointed to the one of a pair that cuts nothing.
    const matches = search(query)
      .filter((tool) => granted.has(tool))
      .map((tool) => this.#preferredPair(tool) ?? tool);
    const found = new Set(named && granted.has(named) ? [named, ...matches] : matches);
    return [...found].slice(0, Math.max(0, limit)).map(summarise);
  }

  async describe(name: string): Promise<string> {
    const tool = this.resolve(name);
    return describeTool(tool, await tool.observedOutput?.(this.#caller));
  }

  listing(): ToolListing {
    this.#listing ??= {
      tools: this.granted().map(infoOf),
      declarations: declarationFile(this.declared()),
      codemode: codemodeDefinition(this.declared()),
    };
    return this.#listing;
  }

  #works(tool: Tool): boolean {
    return this.#rules.lists(tool) && !this.#obstacle(tool);
  }

  #obstacle(tool: Tool): ToolError | undefined {
    return this.#rules.blocks(tool) ?? tool.unavailable?.(this.#rules);
  }

  #preferredPair({ name, bounded, pair }: Tool): Tool | undefined {
    const other = bounded && pair !== undefined ? this.#set.get(pair) : undefined;
    if (!other || isCustom(other) || !this.#works(other)) return undefined;
    return this.#rules.grants.toolLists.some((list) => list.includes(name)) ? undefined : other;
  }

  /** A tool outside the caller's lists gets the same answer as one that does not exist. */
  #missing(name: string, unlisted: Tool | undefined): ToolError {
    if (name === "codemode") {
      return new ToolError("unknown_tool", "codemode runs programs, so a program cannot call it. Put its code inline.");
    }
    const explained = !unlisted && this.#rules.lists({ name, needs: [] }) && this.#explainMissing(name);
    return explained || unknownTool(name, this.granted());
  }
}

function infoOf(tool: Tool): ToolInfo {
  return {
    name: tool.name,
    description: tool.description,
    input_schema: tool.input.jsonSchema(),
    ...(tool.output && { output_schema: tool.output.jsonSchema() }),
    read_only: tool.readOnly,
    group: tool.group,
    needs: [...tool.needs],
  };
}
