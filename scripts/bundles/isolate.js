// The runner and the guest are bundled so that they start fast, and so that a confined runner needs one folder.
// A guest bundle is a script whose value is its exports, and which leaves no global behind.
const guest = (entry, outfile, value) => ({
  entryPoints: [entry],
  outfile,
  format: "iife",
  globalName: "bundle",
  banner: { js: '(() => { "use strict";' },
  footer: { js: `return ${value}; })()` },
  minifyWhitespace: true,
  minifySyntax: true,
});

export default [
  guest("src/isolate/guest/main.ts", "dist/runner/guest.js", "bundle.boot"),
  guest("src/isolate/guest/web/index.ts", "dist/runner/guest-web.js", "bundle"),
  {
    entryPoints: ["src/isolate/runner/main.ts"],
    outfile: "dist/runner/runner.cjs",
    platform: "node",
    format: "cjs",
    minifyWhitespace: true,
  },
];
