import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { duplexPair } from "node:stream";
import { expect, test } from "vitest";
import { Tunnel } from "../../../src/tools/preview/tunnel.ts";

test("a channel that nobody reads holds little, delays no other, and loses nothing", async () => {
  const [near, far] = duplexPair();
  const large = randomBytes(2_000_000);
  new Tunnel(far, (channel, wanted) => channel.end(wanted === "large" ? large : "small", () => channel.destroy()));
  const tunnel = new Tunnel(near);
  const unread = tunnel.open("large");
  for (let count = 0; count < 50; count++) expect((await tunnel.open("small").toArray()).join("")).toBe("small");
  expect(unread.readableLength).toBeLessThanOrEqual(128 * 1024);
  expect(Buffer.concat(await unread.toArray()).equals(large)).toBe(true);
});

test("what is no frame ends the tunnel and its channels", async () => {
  const [near, far] = duplexPair();
  const channel = new Tunnel(near).open("anywhere");
  far.write("a line that some program printed\n");
  await once(channel, "close");
  expect(near.destroyed).toBe(true);
});
