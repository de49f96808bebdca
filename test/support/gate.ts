import { defineTool } from "../../src/index.ts";

/** A tool whose calls hang until `open(name)`, so that a test decides when a run goes on. `entered` lists the calls. */
export function createGate() {
  const gates = new Map();
  const gateOf = (name) => gates.get(name) ?? gates.set(name, Promise.withResolvers()).get(name);
  const entered = [];
  const tool = defineTool({
    name: "gate",
    description: "Waits for the test",
    readOnly: true,
    input: { type: "object" },
    run({ name }, { signal, runId }) {
      entered.push({ name, runId, signal });
      return new Promise((resolve, reject) => {
        gateOf(name).promise.then(resolve);
        signal.addEventListener("abort", () => reject(signal.reason));
      });
    },
  });
  return {
    tool,
    open: (name, result = name) => gateOf(name).resolve(result),
    entered: (name) => entered.filter((call) => call.name === name),
  };
}
