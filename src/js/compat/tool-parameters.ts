import type { PropertyType } from '../core/service/enums.js';

type Properties = Record<string, ToolParameterProperty>;

function schemaOf({ type, description, properties, required, items }: ToolParameterProperty): object {
  return {
    type,
    description,
    ...(properties && { properties: schemasOf(properties) }),
    ...(required && { required }),
    ...(type === 'array' && { items: items ? schemaOf(items) : { type: 'string' } }),
  };
}

function schemasOf(properties: Properties): Record<string, object> {
  return Object.fromEntries(Object.entries(properties).map(([name, property]) => [name, schemaOf(property)]));
}

export class ToolParameters {
  readonly type = 'object';

  constructor(
    readonly properties: Properties,
    readonly required?: string[],
  ) {}

  toJSON(): { type: 'object'; properties: Record<string, object>; required?: string[] } {
    return {
      type: 'object',
      properties: schemasOf(this.properties),
      ...(this.required && { required: this.required }),
    };
  }
}

export class ToolParameterProperty {
  constructor(
    readonly description: string,
    readonly type: PropertyType = 'string',
    readonly properties?: Properties,
    readonly required?: string[],
    readonly items?: ToolParameterProperty,
  ) {
    const problem = this.#problem();
    if (problem) throw new Error(`a property of type ${type} ${problem}`);
  }

  static string(description: string): ToolParameterProperty {
    return new ToolParameterProperty(description, 'string');
  }

  static number(description: string): ToolParameterProperty {
    return new ToolParameterProperty(description, 'number');
  }

  static integer(description: string): ToolParameterProperty {
    return new ToolParameterProperty(description, 'integer');
  }

  static boolean(description: string): ToolParameterProperty {
    return new ToolParameterProperty(description, 'boolean');
  }

  /** Without `items`, of strings. */
  static array(description: string, items?: ToolParameterProperty): ToolParameterProperty {
    return new ToolParameterProperty(description, 'array', undefined, undefined, items);
  }

  static object(description: string): ObjectPropertyBuilder {
    return new ObjectPropertyBuilder(description);
  }

  #problem(): string | undefined {
    const { type, properties, required, items } = this;
    if (type !== 'array' && items) return 'cannot have items';
    if (type === 'array') return properties && 'cannot have properties';
    if (type !== 'object') return (properties ?? required) && 'cannot have properties or required names';
    if (!properties || Object.keys(properties).length === 0) return 'needs at least one property';
    const unknown = required?.find((name) => !Object.hasOwn(properties, name));
    return unknown === undefined ? undefined : `requires "${unknown}", which it does not have`;
  }
}

export class ObjectPropertyBuilder {
  readonly #properties = new Map<string, ToolParameterProperty>();
  #required: string[] | undefined;

  constructor(private readonly description: string) {}

  addProperty(name: string, property: ToolParameterProperty): this {
    this.#properties.set(name, property);
    return this;
  }

  /** Replaces the earlier names. */
  setRequired(...names: string[]): this {
    this.#required = names.length > 0 ? names : undefined;
    return this;
  }

  build(): ToolParameterProperty {
    return new ToolParameterProperty(this.description, 'object', Object.fromEntries(this.#properties), this.#required);
  }
}
