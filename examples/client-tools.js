// Serves two functions to a program. The client hides the loop that client-tools.py spells out.
//
//   npm start                       # in another terminal
//   node examples/client-tools.js   # or give the service's URL as an argument
import { createClient } from "codemode-runtime/client";

const stock = { apples: 12, pears: 0, plums: 7 };
const client = createClient({ baseUrl: process.argv[2], token: process.env.CODEMODE_TOKEN });

const run = await client.run({
  // A model would write this.
  code: `
    const products = await tools.list_products({});
    const counts = await Promise.all(products.map((product) => tools.count_stock({ product })));
    console.log("Sold out:", products.filter((_, i) => counts[i] === 0).join(", "));`,
  tools: {
    list_products: {
      description: "The names of all products.",
      input: { type: "object" },
      readOnly: true,
      run: () => Object.keys(stock),
    },
    count_stock: {
      description: "How many of a product are in stock.",
      input: { type: "object", properties: { product: { type: "string" } }, required: ["product"] },
      readOnly: true,
      run: ({ product }) => stock[product],
    },
  },
});

console.log(run.output);
process.exitCode = run.status === "completed" ? 0 : 1;
