// `{alice: 3, bob: 5}` and `{width: 3, height: 5}` differ only in their words.
import { type Field, isUniform, mergeAll, type Shape } from "./shape.ts";

const USUAL_FIELDS = new Set(
  `account action active added address age amount answer author available average avg balance body branch bytes
  category changed city code color column comment completed content cost count country created currency current cursor
  data date day deleted depth description detail done duration email enabled end entity entry error event exists failed
  field file first format found from group hash head height hit host hour id index info item key kind label language
  last lat latitude left length level limit line link location lon longitude match max mean message method min minute
  mode model month name next note number offset ok open order output owner page passed path pattern percent port price
  priority progress quantity query rate reason ref removed response result right role row score second sha size skipped
  source start state status stderr stdout step subject success sum summary tag target temperature text time timestamp
  timezone title to token top total type unit updated uri url used user username valid value version warning weight
  width word year`.split(/\s+/),
);

/** Written as code is (`createdAt`, `exit_code`, `$ref`, `x`), or a word that fields are often named with. */
function isUsualField({ name }: Field): boolean {
  const word = name.toLowerCase();
  const spellings = [word, word.replace(/e?s$/, ""), word.replace(/s$/, ""), word.replace(/ies$/, "y")];
  return /^.$|[_$@]|[a-z][A-Z]/.test(name) || spellings.some((spelling) => USUAL_FIELDS.has(spelling));
}

function isPlain({ json, array, object, record }: Shape): boolean {
  return !json && !object && !record && (!array || isPlain(array));
}

function looksLikeMap(fields: Field[]): boolean {
  const shapes = fields.map(({ shape }) => shape);
  // A lone key is mostly a wrapper, as in {quote: "…"}, unless it is a tally.
  const enough = fields.length > 1 || shapes[0]?.number === true;
  return enough && shapes.every(isPlain) && isUniform(shapes) && !fields.some(isUsualField);
}

/**
 * Takes an object for a map if its values are plain and of one type, and none of its keys is usual for a field. When
 * in doubt, a name is better lost than a piece of data kept. The items of a list or a map are rows, which have fields.
 */
export function withoutBareWords(shape: Shape, isRow = false): Shape {
  const { array, record, object, ...rest } = shape;
  const isMap = object && !isRow && looksLikeMap(object);
  const values = isMap ? mergeAll(object.map((field) => field.shape)) : record;
  return {
    ...rest,
    ...(array && { array: withoutBareWords(array, true) }),
    ...(values && { record: withoutBareWords(values, true) }),
    ...(object && !isMap && { object: object.map((field) => ({ ...field, shape: withoutBareWords(field.shape) })) }),
  };
}
