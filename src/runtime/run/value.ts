import type { Image } from "../../shared/api.ts";
import { isImage } from "../../shared/image.ts";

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
