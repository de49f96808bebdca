import { atob, btoa } from "./base64.ts";
import { structuredClone } from "./clone.ts";
import { TextDecoder } from "./decoder.ts";
import { TextEncoder } from "./encoder.ts";
import { URLSearchParams } from "./search-params.ts";
import { connect, type Service } from "./service.ts";
import { URL } from "./url.ts";

/** The web's globals. Those that need large tables ask the runner, through `service`. */
export function webGlobals(service: Service) {
  connect(service);
  return { URL, URLSearchParams, TextEncoder, TextDecoder, atob, btoa, structuredClone };
}
