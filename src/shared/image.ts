import type { Image } from "./api.ts";
import { isObject } from "./json.ts";

/** Its type and data can stand in a URL or a header as they are. */
export function isImage(value: unknown): value is Image {
  return (
    isObject(value) &&
    value.type === "image" &&
    typeof value.mimeType === "string" &&
    /^image\/[\w.+-]{1,40}$/.test(value.mimeType) &&
    typeof value.data === "string" &&
    !/[^\w+/=-]/.test(value.data)
  );
}
