import type { Image } from "../../client/index.ts";
import { isObject } from "../../shared/json.ts";

export function isImage(value: unknown): value is Image {
  return (
    isObject(value) &&
    value.type === "image" &&
    typeof value.data === "string" &&
    /^image\/[\w.+-]+$/.test(String(value.mimeType))
  );
}

export function Images({ images }: { images: Image[] }) {
  if (images.length === 0) return null;
  return (
    <div class="images">
      {images.filter(isImage).map(({ mimeType, data }, index) => (
        <img key={index} src={`data:${mimeType};base64,${data}`} alt={`Attachment ${index + 1}`} />
      ))}
    </div>
  );
}
