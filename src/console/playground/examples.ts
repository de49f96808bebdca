import ask from "./examples/ask.txt";
import images from "./examples/images.txt";
import mistake from "./examples/mistake.txt";
import store from "./examples/store.txt";
import survey from "./examples/survey.txt";
import todos from "./examples/todos.txt";

export const FIRST_EXAMPLE = survey;

/** Each needs only the default grants. */
export const EXAMPLES: Record<string, string> = {
  "Longest files": survey,
  "Count TODOs": todos,
  "Keep a value": store,
  "Ask a question": ask,
  "Live output and images": images,
  "A mistake": mistake,
};
