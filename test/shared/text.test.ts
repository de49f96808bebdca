import * as fc from "fast-check";
import iconv from "iconv-lite";
import { expect, test } from "vitest";
import { decodeText, encodeText } from "../../src/shared/text.ts";

const TEXT = "café – 5 €\r\nnaïve\n";

test.each([
  ["utf-8", false],
  ["utf-8", true],
  ["utf-16le", true],
  ["utf-16le", false],
  ["utf-16be", true],
  ["utf-16be", false],
  ["windows-1252", false],
] as const)("decodes and encodes %s (BOM: %s)", (encoding, bom) => {
  const bytes = iconv.encode(TEXT, encoding, { addBOM: bom });
  expect(decodeText(bytes)).toEqual({ text: TEXT, encoding, bom });
  expect(encodeText(TEXT, { encoding, bom })).toEqual(bytes);
});

test("any bytes without a BOM come back unchanged", async () => {
  const unmarked = fc.uint8Array({ maxLength: 40 }).filter(([first]) => ![0xef, 0xfe, 0xff].includes(first));
  await fc.assert(
    fc.property(unmarked, (bytes) => {
      const { text, ...format } = decodeText(bytes);
      expect(encodeText(text, format)).toEqual(Buffer.from(bytes));
    }),
    { seed: 1252, numRuns: 500 },
  );
});

test("a character that the encoding lacks is never dropped", () => {
  expect(() => encodeText("a → b", { encoding: "windows-1252", bom: false })).toThrow(/→/);
});
