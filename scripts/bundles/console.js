// The web console. The editor is a chunk of its own, which only the pages that edit something load.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** The bundle holds copies of its libraries, so their licences must travel with it. */
const licences = {
  name: "licences",
  setup(build) {
    const { absWorkingDir: root, outdir } = build.initialOptions;
    build.onEnd(({ metafile }) => {
      if (!metafile) return;
      const found = Object.keys(metafile.inputs).map((input) => /^.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(input));
      const packages = new Map(found.filter(Boolean));
      const texts = [...packages].flatMap(([folder, name]) =>
        readdirSync(join(root, folder))
          .filter((file) => /^licen[cs]e/i.test(file))
          .map((file) => `${name}\n\n${readFileSync(join(root, folder, file), "utf8")}`),
      );
      writeFileSync(join(root, outdir, "licences.txt"), texts.join("\n\n"));
    });
  },
};

export default [
  {
    entryPoints: ["main.tsx", "styles/style.css", "index.html", "icon.svg"].map((name) => `src/console/${name}`),
    outdir: "dist/console",
    entryNames: "[name]",
    chunkNames: "chunk-[hash]",
    loader: { ".html": "copy", ".svg": "copy" },
    format: "esm",
    splitting: true,
    minify: true,
    metafile: true,
    plugins: [licences],
  },
];
