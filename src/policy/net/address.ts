import { isIP } from "node:net";
import { networkInterfaces } from "node:os";
import ipaddr from "ipaddr.js";

/** The IPv4 address that an IPv6 one stands for: mapped, translated, NAT64 or 6to4. */
function embedded(address: ipaddr.IPv6): ipaddr.IPv4 | undefined {
  const bytes = address.toByteArray();
  const range = address.range();
  if (range === "6to4") return new ipaddr.IPv4(bytes.slice(2, 6));
  const wellKnownNat64 = range === "rfc6052" && bytes.slice(4, 12).every((byte) => byte === 0);
  return range === "ipv4Mapped" || range === "rfc6145" || wellKnownNat64 ? new ipaddr.IPv4(bytes.slice(12)) : undefined;
}

function parse(text: string): ipaddr.IPv4 | ipaddr.IPv6 {
  const address = ipaddr.parse(text.replace(/%.*/, ""));
  return (address instanceof ipaddr.IPv6 && embedded(address)) || address;
}

/** One spelling for each host: no brackets, no final dot, and an address as the one that packets reach. */
export function canonicalHost(hostname: string): string {
  const host = hostname.replace(/^\[|\]$/g, "").replace(/\.$/, "");
  return isIP(host) ? parse(host).toString() : host;
}

const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");

export function isPublic(text: string): boolean {
  const address = parse(text);
  return address.range() === "unicast" && (address instanceof ipaddr.IPv4 || address.match(GLOBAL_IPV6));
}

export function isThisMachine(text: string): boolean {
  const address = parse(text);
  if (address.range() === "loopback" || address.range() === "unspecified") return true;
  const own = Object.values(networkInterfaces()).flatMap((entries) => entries ?? []);
  return own.some((entry) => canonicalHost(entry.address) === address.toString());
}

/** Names that always mean this machine (RFC 6761). */
export function isLocalName(host: string): boolean {
  return host === "localhost" || host.endsWith(".localhost");
}
