import type { JsonSchema } from "../../../shared/api.ts";

/** All the kinds of value seen in one place, with nothing of the values themselves. It is stored as JSON. */
export interface Shape {
  null?: true;
  boolean?: true;
  number?: true;
  string?: true;
  /** A string that is JSON text, and what that holds. */
  json?: Shape;
  /** What its items are. */
  array?: Shape;
  object?: Field[];
  /** An object keyed by data, and what its values are. Never beside `object`. */
  record?: Shape;
}

export interface Field {
  name: string;
  shape: Shape;
  optional?: true;
}

export const MOST_FIELDS = 100;
const SCALARS = ["string", "number", "boolean", "null"] as const;

/** Whether the values are all of one kind, as those of a map are. */
export function isUniform(shapes: Shape[]): boolean {
  const kinds = shapes.flatMap((shape) => Object.keys(shape)).filter((kind) => kind !== "null");
  return new Set(kinds.map((kind) => (kind === "record" ? "object" : kind))).size <= 1;
}

export function mergeAll(shapes: Shape[]): Shape {
  return shapes.reduce(merge, {});
}

function mergeFields(a: Field[], b: Field[]): Shape {
  const byName = Map.groupBy([...a, ...b], ({ name }) => name);
  const fields = [...byName].map(([name, sides]): Field => {
    const optional = sides.length < 2 || sides.some((side) => side.optional);
    return { name, shape: mergeAll(sides.map(({ shape }) => shape)), ...(optional && { optional }) };
  });
  const shapes = fields.map(({ shape }) => shape);
  // Keys that change from one result to the next, over values that do not, are data. Fields that hold text come and
  // go too, as in {type, text} and {type, data}, so with those a single key in common is enough.
  const shared = a.length + b.length - fields.length;
  const little = shapes.some((shape) => shape.string) ? 1 : Math.min(a.length, b.length, fields.length / 2);
  const drifts = a.length > 0 && b.length > 0 && shared < little;
  return fields.length > MOST_FIELDS || (drifts && isUniform(shapes))
    ? { record: mergeAll(shapes) }
    : { object: fields };
}

function mergeObjects(a: Shape, b: Shape): Shape {
  if (a.record || b.record) {
    const values = [a, b].flatMap(({ record, object = [] }) => record ?? object.map(({ shape }) => shape));
    return { record: mergeAll(values) };
  }
  if (a.object && b.object) return mergeFields(a.object, b.object);
  const object = a.object ?? b.object;
  return object ? { object } : {};
}

export function merge(a: Shape, b: Shape): Shape {
  const merged: Shape = {};
  for (const kind of SCALARS) if (a[kind] || b[kind]) merged[kind] = true;
  for (const kind of ["json", "array"] as const) {
    const [left, right] = [a[kind], b[kind]];
    if (left || right) merged[kind] = left && right ? merge(left, right) : (left ?? right);
  }
  return Object.assign(merged, mergeObjects(a, b));
}

export function schemaOf(shape: Shape): JsonSchema {
  const { json, array, object, record } = shape;
  const kinds = [
    json && { type: "string", contentMediaType: "application/json", contentSchema: schemaOf(json) },
    array && { type: "array", items: schemaOf(array) },
    record && { type: "object", additionalProperties: schemaOf(record) },
    object && {
      type: "object",
      properties: Object.fromEntries(object.map((field) => [field.name, schemaOf(field.shape)])),
      required: object.filter(({ optional }) => !optional).map(({ name }) => name),
    },
    ...SCALARS.map((type) => shape[type] && { type }),
  ].filter((kind) => kind !== undefined);
  return kinds.length > 1 ? { anyOf: kinds } : (kinds[0] ?? {});
}
