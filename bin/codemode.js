#!/usr/bin/env node
// Keep to syntax that old versions of Node can parse, so that they get as far as the message.
const major = Number(process.versions.node.split(".")[0]);

if (major === 24 || major === 26) {
  import("../dist/cli/main.js").then((cli) => cli.main(process.argv.slice(2)));
} else {
  console.error(`codemode needs Node 24 or 26, and this is ${process.version}. Get it from https://nodejs.org`);
  process.exitCode = 2;
}
