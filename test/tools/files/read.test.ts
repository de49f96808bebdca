import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, readdirSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import iconv from "iconv-lite";
import { describe, expect, test } from "vitest";
import { tempDir } from "../../support/runtime.ts";
import { sharedRuntime } from "./workspace.ts";

// The workspace is itself a link, beside a folder whose name starts with its own.
const home = tempDir({ "ws/.keep": "", "ws2/a": "outside" });
symlinkSync("ws", join(home, "link"));
const folder = await sharedRuntime({
  workspace: join(home, "link"),
  permissions: { allow: { write: true }, deny: { read: ["**/.env", "**/private"] } },
});

const TEXT = "première ligne\r\ncafé – 5 €\r\nfin";
const ENCODED = {
  "bom.txt": iconv.encode(TEXT, "utf8", { addBOM: true }),
  "le.txt": iconv.encode(TEXT, "utf-16le", { addBOM: true }),
  "be.txt": iconv.encode(TEXT, "utf-16be", { addBOM: true }),
  "1252.txt": iconv.encode(TEXT, "windows-1252"),
  "plain.txt": TEXT,
};
const PNG = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");

describe("read", () => {
  test.each(Object.keys(ENCODED))("decodes %s, whole and by lines", async (path) => {
    const { call } = await folder(ENCODED);
    expect(await call("read", { path })).toBe(TEXT);
    expect(await call("read", { path, offset: 2, limit: 1 })).toBe("café – 5 €\r\n");
    expect(await call("read", { path, limit: 1 })).toBe("première ligne\r\n");
    expect(await call("read", { path, offset: 3 })).toBe("fin");
    expect(await call("read", { path, offset: 4 })).toBe("");
    expect(await call("read_file", { path })).toEqual({ content: TEXT, truncated: false });
  });

  test("gives 2,000 files at once, in order", async () => {
    const names = Array.from({ length: 2000 }, (_, index) => `${index}`);
    const { run } = await folder(Object.fromEntries(names.map((name) => [name, name])));
    const { value } = await run(
      "return Promise.all(Array.from({ length: 2000 }, (_, i) => tools.read({ path: `${i}` })))",
    );
    expect(value).toEqual(names);
  });

  test("gives an image as one, and says what else a path is", async () => {
    const { call, failure, path } = await folder({ "a.png": PNG, "a.bin": Buffer.from([1, 0, 2]), "dir/a": "" });
    execFileSync("mkfifo", [path("pipe")]);
    expect(await call("read", { path: "a.png" })).toEqual({
      type: "image",
      mimeType: "image/png",
      data: PNG.toString("base64"),
    });
    expect((await failure("read_file", { path: "a.png" })).message).toMatch(/is an image/);
    expect((await failure("read", { path: "a.bin" })).message).toMatch(/is a binary file/);
    for (const tool of ["read", "read_file"]) {
      expect((await failure(tool, { path: "dir" })).message).toMatch(/is a directory/);
      expect((await failure(tool, { path: "pipe" })).message).toMatch(/is a FIFO/);
    }
    expect((await failure("grep", { pattern: "a", path: "pipe" })).message).toMatch(/is a FIFO/);
    expect((await failure("write_file", { path: "pipe", content: "" })).message).toMatch(/is a FIFO/);
  });

  test("refuses a huge file by its size, and reads parts of it", async () => {
    const lines = Array.from({ length: 200_000 }, (_, index) => `línea ${index + 1}\n`).join("");
    const { call, failure, path } = await folder({
      huge: lines,
      wide: iconv.encode(lines, "utf-16be", { addBOM: true }),
    });
    truncateSync(path("huge"), 50 * 1024 ** 3);
    expect(await failure("read", { path: "huge" })).toMatchObject({
      code: "too_large",
      message: expect.stringMatching(/offset and limit/),
    });
    expect((await failure("read", { path: "huge", offset: 200_001 })).code).toBe("too_large");
    for (const name of ["huge", "wide"]) {
      expect(await call("read", { path: name, offset: 2, limit: 199_998 })).toBe(lines.slice(8, -13));
      expect(await call("read_file", { path: name })).toMatchObject({
        content: expect.stringMatching(/^línea 1\n/),
        truncated: true,
      });
    }
    for (const [tool, args] of [
      ["write_file", { content: "" }],
      ["delete_file"],
      ["edit", { oldText: "a", newText: "" }],
    ]) {
      expect((await failure(tool, { path: "huge", ...args })).code).toBe("too_large");
    }
  });

  test("read_file cuts at 50 KB, between characters", async () => {
    const { call, path } = await folder({ a: "x".repeat(51_200), b: `x${"😀".repeat(20_000)}` });
    expect((await call("read_file", { path: "a" })).truncated).toBe(false);
    appendFileSync(path("a"), "y");
    expect(await call("read_file", { path: "a" })).toEqual({ content: "x".repeat(51_200), truncated: true });
    expect(await call("read_file", { path: "b" })).toEqual({ content: `x${"😀".repeat(12_799)}`, truncated: true });
  });

  test.each([
    ["Screen 9.41 AM.png", "Screen 9.41\u202fAM.png", "9.41\\u202fAM"],
    ["résumé.txt", "re\u0301sume\u0301.txt", "re\\u0301"],
    ["scr/index.ts", "src/index.ts", '"src/index.ts"'],
    ["main.js", "main.ts", '"main.ts"'],
  ])("offers the real name for %s", async (typed, real, spelling) => {
    const { failure } = await folder({ [real]: "", "other.md": "" });
    const { code, message, details } = await failure("read", { path: typed });
    expect([code, details.similar]).toEqual(["not_found", [real]]);
    expect(message).toContain(real);
    expect(message).toContain(spelling);
  });

  test("explains a leading ~, and a name that is not UTF-8", async () => {
    const { failure, path } = await folder();
    expect(await failure("write", { path: "~/a", content: "" })).toMatchObject({ code: "invalid_arguments" });
    expect(existsSync(path("~"))).toBe(false);
    writeFileSync(Buffer.from(path("café"), "latin1"), "");
    expect((await failure("read", { path: "caf\ufffd" })).message).toContain("not UTF-8");
  });

  test("lists the nearest folder when no name is close", async () => {
    const { failure } = await folder({ "lib/a.ts": "", "lib/sub/b.ts": "" });
    expect((await failure("read", { path: "lib/nothing/here.ts" })).message).toContain('"lib", holds a.ts, sub/.');
  });
});

describe("confinement", () => {
  test("nothing outside the workspace is read, found or created", async () => {
    const { call, failure, path } = await folder({ "..cache/a..b": "inside" });
    symlinkSync(join(home, "ws2/new"), path("dangling"));
    symlinkSync(join(home, "ws2"), path("out"));
    expect(await call("read", { path: "..cache/a..b" })).toBe("inside");
    expect((await failure("read", { path: "../../ws2/a" })).code).toBe("permission_denied");
    expect((await failure("write", { path: "dangling", content: "x" })).code).toBe("permission_denied");
    expect((await failure("write", { path: "out/deep/new", content: "x" })).code).toBe("permission_denied");
    expect(readdirSync(join(home, "ws2"))).toEqual(["a"]);
    expect(await call("find", { pattern: "*" })).toEqual(["..cache/a..b"]);
    expect(await call("grep", { pattern: "outside" })).toEqual([]);
    expect((await call("list_directory", {})).entries.map((entry) => entry.path)).not.toContain("out/a");
  });

  test("a denied file is never revealed", async () => {
    const { call, failure, path } = await folder({ ".env": "KEY=secret", "private/a": "secret", open: "no secret" });
    writeFileSync(path("private/x\n1:1:secret"), "secret");
    symlinkSync(".env", path("alias"));
    expect(await call("grep", { pattern: "secret" })).toEqual([{ path: "open", line: 1, text: "no secret" }]);
    expect(await call("grep", { pattern: "secret", glob: ".env" })).toEqual([]);
    expect(await call("find", { pattern: "*" })).toEqual(["open"]);
    expect((await call("list_directory", {})).entries.map((entry) => entry.path)).toEqual(["alias", "open"]);
    expect((await failure("read", { path: ".enw" })).message).not.toContain(".env");
    for (const source of [".env", "alias"]) {
      expect((await failure("grep", { pattern: "K", path: source })).code).toBe("permission_denied");
      expect((await failure("copy_file", { source, destination: "leak" })).code).toBe("permission_denied");
      expect((await failure("move_file", { source, destination: "leak" })).code).toBe("permission_denied");
    }
    expect(existsSync(path("leak"))).toBe(false);
  });
});

describe("grep", () => {
  const texts = (matches) => matches.map(({ text }) => text);

  test.each([
    { pattern: "café" },
    { pattern: "CAFÉ", ignoreCase: true },
    { pattern: "^caf. . 5 .$" },
    { pattern: "€", literal: true },
    { pattern: "caf" },
    { pattern: "\\bcafé\\b" },
  ])("finds %o in every encoding", async (args) => {
    const { call } = await folder(ENCODED);
    const expected = Object.keys(ENCODED)
      .sort()
      .map((path) => ({ path, line: 2, text: "café – 5 €" }));
    expect(await call("grep", args)).toEqual(expected);
    expect(await call("grep", { ...args, path: "1252.txt" })).toEqual([expected[0]]);
    expect(await call("grep", { ...args, path: "be.txt" })).toEqual([expected[1]]);
  });

  test.each([
    ["--dry-run", ["run --dry-run"]],
    ["\\Qa.b(\\E$", ["a.b("]],
    ["if {", ["if {"]],
    ["x{2}}", ["xx}"]],
    ["x{,2}", ["x{,2}"]],
    ["^[[&&]+$", ["[&&"]],
    ["^[\\w-.]+\\($", ["a.b(", "axb("]],
    ["\\<b\\>", ["<b>"]],
    ["\\A\\074[[:alpha:]]\\x3e\\z", ["<b>"]],
    ["(?i)^\\p{^Greek}B>", ["<b>"]],
    ["\\s+$", []],
  ])("takes Go's %s", async (pattern, expected) => {
    const { call } = await folder({ a: "run --dry-run\r\na.b(\r\naxb(\nif {\nxx}\nx{,2}\n[&&\n<b>\n" });
    expect(texts(await call("grep", { pattern }))).toEqual(expected);
  });

  test("explains a bad pattern, which grep_files takes as text", async () => {
    const { call, failure } = await folder({ a: "f(x)" });
    for (const pattern of ["f(", "(?=x)", "(a)\\1", "a\\nb", "[a", "a\\"]) {
      expect(await failure("grep", { pattern })).toMatchObject({
        code: "invalid_arguments",
        message: expect.stringMatching(/literal: true/),
      });
    }
    expect(await call("grep_files", { pattern: "f(" })).toEqual({
      matches: [{ path: "a", line: 1, text: "f(x)" }],
      truncated: false,
    });
  });

  test("gives an excerpt of a 1 MB line", async () => {
    const { call } = await folder({ a: `${"é".repeat(300_001)} needle ${"😀".repeat(100_000)}\nneedle\n` });
    const [long, short] = await call("grep", { pattern: "needle" });
    expect(long).toMatchObject({
      line: 1,
      cut: true,
      text: expect.stringMatching(/^é{50,100} needle (?:😀){50,100}$/u),
    });
    expect(short).toEqual({ path: "a", line: 2, text: "needle" });
  });

  test("an accent in Windows-1252 is no match by itself, even at the end of a long line", async () => {
    const { call } = await folder({ a: Buffer.from(`${"x".repeat(5000)}é\nété`, "latin1") });
    expect(await call("grep", { pattern: ".t." })).toEqual([{ path: "a", line: 2, text: "été" }]);
    expect(await call("grep", { pattern: "absent.*" })).toEqual([]);
  });

  test("has context, a glob and a limit, and skips binary files", async () => {
    const late = `hit\n${"x\n".repeat(100_000)}\0`;
    const { call } = await folder({
      "a.ts": "1\nhit\nhit\n4\n5\n6\nhit",
      "b.js": "hit",
      "c.ts": "hit\0",
      "d\n.ts": late,
      "e.ts": "hit",
    });
    expect(await call("grep", { pattern: "hit", glob: "*.ts", context: 1 })).toEqual([
      { path: "a.ts", line: 2, text: "hit", before: ["1"], after: ["hit"] },
      { path: "a.ts", line: 3, text: "hit", before: ["hit"], after: ["4"] },
      { path: "a.ts", line: 7, text: "hit", before: ["6"], after: [] },
      { path: "e.ts", line: 1, text: "hit", before: [], after: [] },
    ]);
    expect((await call("grep", { pattern: "hit", limit: 4 })).map(({ path }) => path)).toEqual([
      "a.ts",
      "a.ts",
      "a.ts",
      "b.js",
    ]);
    expect(await call("grep", { pattern: "hit", glob: "!*.ts" })).toEqual([{ path: "b.js", line: 1, text: "hit" }]);
  });

  test("gives every match, or too_large", async () => {
    const { call, failure } = await folder({
      some: "hit\n".repeat(30_000),
      many: `${"y".repeat(1000)}\n`.repeat(40_000),
    });
    expect(await call("grep", { pattern: "hit" })).toHaveLength(30_000);
    expect((await failure("grep", { pattern: "y" })).code).toBe("too_large");
    expect(await call("grep_files", { pattern: "y" })).toMatchObject({ matches: { length: 500 }, truncated: true });
  });
});

describe("walks", () => {
  const TREE = ["a.ts", "b.js", ".hidden/c.ts", "src/[id].tsx", "src/(x)/d.ts", "src/n2.md", "src/re\u0301.md"];

  test.each([
    ["*.ts", [".hidden/c.ts", "a.ts", "src/(x)/d.ts"]],
    ["./*.ts", ["a.ts"]],
    ["*.js, *.tsx", ["b.js", "src/[id].tsx"]],
    ["src/**/*.{ts,tsx}", ["src/(x)/d.ts", "src/[id].tsx"]],
    ["**/[id].tsx", ["src/[id].tsx"]],
    ["src/(x)/", ["src/(x)/d.ts"]],
    ["[!a].@(js|ts)", [".hidden/c.ts", "b.js", "src/(x)/d.ts"]],
    ["?{1..3}.md", ["src/n2.md"]],
    ["ré.md", ["src/re\u0301.md"]],
  ])("find takes %s", async (pattern, expected) => {
    const { call } = await folder(Object.fromEntries(TREE.map((name) => [name, ""])));
    expect(await call("find", { pattern })).toEqual(expected);
  });

  test("patterns that stall a backtracking engine are answered", async () => {
    const { call, failure } = await folder({
      ["a".repeat(200)]: `${"a".repeat(5000)}!`,
      [`${"a".repeat(99)}/b`]: "",
      ".gitignore": `${"*a".repeat(30)}c\n`,
    });
    expect(await call("find", { pattern: `${"*a".repeat(40)}b` })).toEqual([]);
    expect(await call("find", { pattern: `${"{a,b}".repeat(200)}` })).toHaveLength(1);
    expect(await call("grep", { pattern: "^(a+)+$" })).toEqual([]);
    expect((await call("list_directory", {})).entries).toHaveLength(4);
    for (const pattern of ["{1..99999999999}", "../*", "{a"]) {
      expect((await failure("find", { pattern })).code).toBe("invalid_arguments");
    }
  });

  test.each([{}, { ".git/HEAD": "x" }])("nested .gitignore files hold, beside %o", async (git) => {
    const { call } = await folder({
      ...git,
      ".gitignore": "\ufeffbuild/\r\n*.log\r\n",
      "build/a.ts": "x",
      "lib/.gitignore": "!keep.log\n/gen\n",
      "lib/gen/b.ts": "x",
      "lib/keep.log": "x",
      "lib/sub/drop.log": "x",
      "lib/sub/gen/c.ts": "x",
    });
    const kept = ["lib/keep.log", "lib/sub/gen/c.ts"];
    expect(await call("find", { pattern: "*" })).toEqual([".gitignore", "lib/.gitignore", ...kept]);
    expect(await call("find", { pattern: "*.log", path: "lib" })).toEqual(["lib/keep.log"]);
    expect(await call("find", { pattern: "*", path: "build" })).toEqual(["build/a.ts"]);
    expect((await call("grep", { pattern: "^x", glob: "*" })).map(({ path }) => path)).toEqual(kept);
    expect((await call("list_directory", {})).entries.map(({ path, type }) => `${path} ${type[0]}`)).toEqual([
      ...[".gitignore f", "build d", "lib d"],
      ...["lib/.gitignore f", "lib/gen d", "lib/keep.log f", "lib/sub d", "lib/sub/drop.log f", "lib/sub/gen d"],
    ]);
  });

  test("the bounded walks stop at 500, shallow entries first", async () => {
    const names = Array.from({ length: 600 }, (_, index) => `a/${1000 + index}`);
    const { call } = await folder({ ...Object.fromEntries(names.map((name) => [name, ""])), z: "" });
    expect(await call("search_files", { pattern: "1*" })).toEqual({ paths: names.slice(0, 500), truncated: true });
    expect(await call("find", { pattern: "1*", limit: 2 })).toEqual(names.slice(0, 2));
    const { entries, truncated } = await call("list_directory", {});
    expect([entries.map(({ path }) => path), truncated]).toEqual([["a", "z", ...names.slice(0, 498)], true]);
  });
});
