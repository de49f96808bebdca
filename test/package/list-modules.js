// For `node --import`: names on stderr every module that the process loads.
import { registerHooks } from "node:module";

registerHooks({
  load(url, context, next) {
    console.error(url);
    return next(url, context);
  },
});
