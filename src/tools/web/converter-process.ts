// The process that turns HTML into Markdown. A page can make the parser take any time and memory, so it is kept apart.
import { Defuddle, type DefuddleOptions } from "defuddle/node";
import { parseHTML } from "linkedom";
import type { Article, Page } from "./converter.ts";

/** With `useAsync`, Defuddle may ask other sites about the page. */
const MAIN_CONTENT: DefuddleOptions = { markdown: true, useAsync: false };

const EVERYTHING: DefuddleOptions = {
  ...MAIN_CONTENT,
  contentSelector: "body",
  removeExactSelectors: false,
  removePartialSelectors: false,
  removeLowScoring: false,
  removeContentPatterns: false,
};

/** HTML may leave out its html, head and body tags, or be a fragment. linkedom, unlike a browser, adds none. */
function parse(html: string) {
  const { document } = parseHTML(html);
  if (document.querySelector("html > body")) return document;
  const inner = html.replace(/<!doctype[^<>]*>|<\/?(?:html|head|body)(?:\s[^<>]*)?>/gi, "");
  const whole = parseHTML(`<!doctype html><html><head></head><body>${inner}</body></html>`).document;
  for (const element of whole.querySelectorAll("body > :is(title, meta, base, link)")) whole.head.append(element);
  return whole;
}

function extract({ html, url }: Page, options: DefuddleOptions) {
  // Defuddle expects these of a browser's document.
  return Defuddle(Object.assign(parse(html), { styleSheets: [], URL: url }), url, options);
}

async function convert(page: Page): Promise<Article> {
  const main = await extract(page, MAIN_CONTENT);
  const { content } = main.content.trim() ? main : await extract(page, EVERYTHING);
  return { title: main.title, content };
}

process.on("message", async (page: Page) => process.send?.(await convert(page)));
