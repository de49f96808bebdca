import { z } from "zod";

/** Names a schema in the document, and makes the compiler hold it to the type that the code uses. */
export function shape<Type>() {
  return <Schema extends z.ZodType<Type>>(id: string, schema: Schema) => schema.meta({ id });
}

export const text = z.string();
export const texts = z.array(z.string());
export const count = z.int().nonnegative();
export const anyObject = z.record(z.string(), z.unknown());
export const nextCursor = text.optional().describe("Present if there is another page: pass it as `cursor`.");
