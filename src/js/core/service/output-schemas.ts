import type { PlainSchema, StandardSchema } from '../../types/tools.js';
import { type Checked, type Schema, schemaOf } from './schema.js';

const ADVICE = 'Give a JSON Schema as output';

/** Holds the Standard Schemas of a service's turns. The core stores their JSON, and knows them only by number. */
export class OutputSchemas {
  readonly #numbers = new WeakMap<object, number>();
  readonly #held: Schema[] = [];

  /** Gives the schema as the core takes it. */
  add(given: StandardSchema | PlainSchema): { json: object; number?: number } {
    const schema = schemaOf(given, ADVICE);
    if (!given['~standard']) return { json: schema.toJSON() };
    const number = this.#numbers.get(given) ?? this.#held.push(schema) - 1;
    this.#numbers.set(given, number);
    return { json: schema.toJSON(), number };
  }

  /** Without a number, as after a reload, the JSON Schema decides. */
  check(json: object, number: number | null, value: unknown): Checked | Promise<Checked> {
    return (this.#held[number ?? -1] ?? schemaOf(json, ADVICE)).check(value);
  }
}
