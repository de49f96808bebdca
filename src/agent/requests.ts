import { z } from "zod";
import { resumeRequest, runRequest } from "../runtime/requests.ts";
import { IMAGE_CHARS, IMAGE_TYPES } from "./results.ts";

const image = z.strictObject({
  type: z.literal("image").default("image"),
  mimeType: z.enum(IMAGE_TYPES),
  data: z.base64().min(1).max(IMAGE_CHARS),
});

export const messageRequest = z.strictObject({
  content: z.string().regex(/\S/, "must not be blank").describe("What the user says."),
  images: z.array(image).max(20).optional(),
  ...runRequest.pick({ profile: true, tools: true, interactive: true }).shape,
  wait: z.boolean().optional().describe("False answers at once, before the turn ends or waits."),
});

export const turnResumeRequest = resumeRequest.extend({
  answers: z.array(resumeRequest.shape.answers.element).describe("With none, an interrupted turn is carried on."),
});
