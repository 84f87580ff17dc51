import type { PartialToolResult, ToolOutput } from '../../types/tools.js';

class Marked {
  constructor(readonly output: ToolOutput) {}
}

/** For a tool to return, if the model and the UI are to get different things. */
export function toolResult(output: ToolOutput): object {
  const unknown = Object.keys(output).find((key) => !['data', 'text', 'attachments'].includes(key));
  if (unknown) throw new TypeError(`toolResult has no field "${unknown}"`);
  return new Marked(output);
}

/** JSON would give `{}` for a Map or a Blob, and the model would take that for the result. */
function refuseOpaque(key: string, value: unknown): unknown {
  const kind = Object.prototype.toString.call(value).slice(8, -1);
  if (typeof value !== 'object' || ['Object', 'Array', 'Null', 'String', 'Number', 'Boolean'].includes(kind))
    return value;
  const advice =
    value instanceof Blob ? 'Return toolResult({ attachments }) for a file' : 'Return plain objects and arrays';
  throw new TypeError(
    `the tool ran, but its result has a ${kind}${key && ` in "${key}"`}, which JSON cannot hold. ${advice}`,
  );
}

/** @internal */
export function resultOf(returned: unknown): PartialToolResult {
  if (typeof returned === 'string') return { result: returned, status: 'success' };
  const { data, text, attachments } = returned instanceof Marked ? returned.output : ({ data: returned } as ToolOutput);
  const json: string | undefined = JSON.stringify(data, refuseOpaque);
  const result = text ?? json ?? (attachments?.length ? '(The result is the attached files.)' : undefined);
  if (result === undefined) throw new Error('the tool ran but returned no result');
  return { result, status: 'success', ...(json !== undefined && { data }), ...(attachments && { attachments }) };
}
