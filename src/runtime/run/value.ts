import type { Image } from "../../shared/api.ts";
import { isObject } from "../../shared/json.ts";

function isImage(value: unknown): value is Image {
  return (
    isObject(value) &&
    value.type === "image" &&
    typeof value.mimeType === "string" &&
    /^image\/[\w.+-]{1,40}$/.test(value.mimeType) &&
    typeof value.data === "string" &&
    !/[^\w+/=-]/.test(value.data)
  );
}

/** How a returned value is shown: a string as it is, and images attached, since a model can make nothing of base64. */
export function showValue(value: unknown, json: string): { lines: string[]; images: Image[] } {
  const images: Image[] = [];
  if (typeof value === "string") return { lines: [value.toWellFormed()], images };
  if (!json.includes('"type":"image"')) return { lines: json === "" ? [] : [json], images };
  const text = JSON.stringify(value, (_key, part: unknown) => {
    if (!isImage(part)) return part;
    const { type, mimeType, data, ...about } = part;
    images.push({ type, mimeType, data });
    return { type, mimeType, ...about, data: "(attached)" };
  });
  return { lines: isImage(value) ? [] : [text], images };
}
