"""Serves two Python functions to a program, with only the standard library.

    npm start                          # in another terminal
    python3 examples/client-tools.py   # or give the service's URL as an argument
"""

import json
import os
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

URL = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8787"
STOCK = {"apples": 12, "pears": 0, "plums": 7}


def list_products():
    return sorted(STOCK)


def count_stock(product):
    return STOCK[product]


FUNCTIONS = {"list_products": list_products, "count_stock": count_stock}

CLIENT_TOOLS = [
    {
        "name": "list_products",
        "description": "The names of all products.",
        "input_schema": {"type": "object"},
        "read_only": True,
    },
    {
        "name": "count_stock",
        "description": "How many of a product are in stock.",
        "input_schema": {"type": "object", "properties": {"product": {"type": "string"}}, "required": ["product"]},
        "read_only": True,
    },
]

# A model would write this.
PROGRAM = """
const products = await tools.list_products({});
const counts = await Promise.all(products.map((product) => tools.count_stock({ product })));
console.log(`Sold out: ${products.filter((_, i) => counts[i] === 0).join(", ")}`);
"""


def post(path, body):
    headers = {"Content-Type": "application/json"}
    if os.environ.get("CODEMODE_TOKEN"):
        headers["Authorization"] = "Bearer " + os.environ["CODEMODE_TOKEN"]
    request = urllib.request.Request(URL + path, json.dumps(body).encode(), headers)
    try:
        with urllib.request.urlopen(request) as response:
            return json.load(response)
    except urllib.error.HTTPError as refusal:
        sys.exit(json.load(refusal)["detail"])
    except urllib.error.URLError as error:
        sys.exit(f"Cannot reach {URL}: {error.reason}. Start the service with `npm start`.")


def answer(call):
    try:
        return {"id": call["id"], "result": FUNCTIONS[call["tool"]](**call["args"])}
    except Exception as error:  # The program gets it as a rejected call.
        return {"id": call["id"], "error": repr(error)}


run = post("/v1/runs", {"code": PROGRAM, "client_tools": CLIENT_TOOLS})
with ThreadPoolExecutor() as pool:
    # Calls that the program made together are pending together.
    while run["status"] == "waiting":
        run = post(f"/v1/runs/{run['id']}/resume", {"answers": list(pool.map(answer, run["pending"]))})

print(run["output"])
sys.exit(0 if run["status"] == "completed" else 1)
