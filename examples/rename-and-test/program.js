// Renames a function and its module across a project, then runs the tests. Only the last lines reach the model.
const matches = await tools.grep({ pattern: "\\bcalcTotal\\b|/calc\\.js", glob: "*.js" });
const paths = [...new Set(matches.map((match) => match.path))];

await Promise.all(
  paths.map(async (path) => {
    const source = await tools.read({ path });
    const content = source.replace(/\bcalcTotal\b/g, "orderTotal").replaceAll("/calc.js", "/order-total.js");
    await tools.write({ path, content });
  }),
);
await tools.move_file({ source: "src/calc.js", destination: "src/order-total.js" });
console.log(`Changed ${matches.length} lines in ${paths.length} files`);

const tests = await tools.run_command({ command: "npm", args: ["test"] });
if (tests.exit_code !== 0) throw new Error(`The tests fail:\n${tests.stdout}${tests.stderr}`);
console.log("The tests pass");
