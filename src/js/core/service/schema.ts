// Standard Schemas and JSON Schemas, behind one shape.
import { Validator } from '@cfworker/json-schema';
import type { PlainSchema, StandardSchema } from '../../types/tools.js';

export type Checked = { value: unknown; problems?: undefined } | { problems: string };

export interface Schema {
  /** A schema that must be loaded has this promise, and its `toJSON` is right only once that has resolved. */
  loading?: Promise<unknown>;
  /** What the model is told. */
  toJSON(): object;
  check(value: unknown): Checked | Promise<Checked>;
}

type Node = Record<string, unknown>;

const MAX_PROBLEMS = 10;
const SCHEMA_MAPS = ['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions'];
const SUBSCHEMAS = [
  'items',
  'prefixItems',
  'additionalProperties',
  'anyOf',
  'oneOf',
  'allOf',
  'not',
  'if',
  'then',
  'else',
  'contains',
  'propertyNames',
];

const isNode = (value: unknown): value is Node => typeof value === 'object' && value !== null && !Array.isArray(value);

/** A copy in which `change` has been applied to every schema, and to no example or default. */
function mapSchemas(schema: unknown, change: (node: Node) => void): unknown {
  if (Array.isArray(schema)) return schema.map((item) => mapSchemas(item, change));
  if (!isNode(schema)) return schema;
  const node = { ...schema };
  change(node);
  for (const [key, value] of Object.entries(node)) {
    if (SUBSCHEMAS.includes(key)) node[key] = mapSchemas(value, change);
    else if (SCHEMA_MAPS.includes(key) && isNode(value))
      node[key] = Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, mapSchemas(inner, change)]));
  }
  return node;
}

/** Older drafts' forms as those of 2020-12, the one that every provider takes. */
function modernize(node: Node): void {
  delete node.$schema;
  if (Array.isArray(node.items)) {
    node.prefixItems = node.items;
    // Some providers refuse an array without `items`.
    node.items = node.additionalItems ?? {};
    delete node.additionalItems;
  }
  for (const [exclusive, bound] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ] as const) {
    if (typeof node[exclusive] !== 'boolean') continue;
    const isExclusive = node[exclusive] && bound in node;
    node[exclusive] = node[bound];
    Reflect.deleteProperty(node, isExclusive ? bound : exclusive);
  }
}

/** As providers take it: they refuse an object without `properties`, and a whole request for it. */
export function forProviders(schema: object): object {
  const json = mapSchemas(JSON.parse(JSON.stringify(schema)), modernize) as Node;
  return json.type === 'object' ? { ...json, properties: json.properties ?? {} } : json;
}

/** Leaves out what the validator would get wrong. In 2020-12 a `format` is only a note. */
function keepCheckable(node: Node): void {
  for (const key of ['format', 'example', 'examples', 'default']) Reflect.deleteProperty(node, key);
  if (node.nullable === true && typeof node.type === 'string') node.type = [node.type, 'null'];
  try {
    if (typeof node.pattern === 'string') RegExp(node.pattern, 'u');
  } catch {
    delete node.pattern;
  }
}

const listed = (problems: [path: string, message: string][]): Checked => ({
  problems: problems
    .slice(0, MAX_PROBLEMS)
    .map(([path, message]) => `${path || 'the value'}: ${message}`)
    .join('; '),
});

function fromJSONSchema(schema: object): Schema {
  const json = forProviders(schema);
  const validator = new Validator(mapSchemas(json, keepCheckable) as object, '2020-12', false);
  return {
    toJSON: () => structuredClone(json),
    check(value) {
      const { valid, errors } = validator.validate(value);
      // The rest only say that something below them is wrong.
      const causes = errors.filter(({ keyword }) => !['properties', 'items', '$ref', 'false'].includes(keyword));
      const named = causes.length > 0 ? causes : errors;
      return valid
        ? { value }
        : listed(
            named.map(({ instanceLocation, error }) => [
              decodeURI(instanceLocation).slice(2).replaceAll('/', '.'),
              error,
            ]),
          );
    },
  };
}

/** `described` stands in for a Standard Schema that cannot describe itself: Zod's can from 4.2 on. */
export function schemaOf(schema: StandardSchema | PlainSchema, advice: string, described?: object): Schema {
  if (Object(schema) !== schema) throw new TypeError('a schema must be a Standard Schema or a JSON Schema');
  const standard = schema['~standard'];
  if (!standard) return fromJSONSchema(schema);
  const given = described ?? standard.jsonSchema?.input({ target: 'draft-2020-12' });
  if (!given) throw new TypeError(`the model cannot be told of a schema that cannot describe itself. ${advice}`);
  const json = forProviders(given);
  return {
    toJSON: () => json,
    async check(value) {
      const result = await standard.validate(value);
      if (!result.issues) return { value: result.value };
      const key = (step: PropertyKey | { key: PropertyKey }): string =>
        String(typeof step === 'object' ? step.key : step);
      return listed(result.issues.map(({ path = [], message }) => [path.map(key).join('.'), message]));
    },
  };
}
