// The AI SDK's `tool()` objects, as tools of a service.
import { fromBase64 } from '../core/base64.js';
import { DefinedTool, checkToolName, isAsyncIterable, lastOf } from '../core/service/define-tool.js';
import { type Schema, forProviders, schemaOf } from '../core/service/schema.js';
import { CALLER, type CallerContext } from '../core/service/tool-handle.js';
import { toolResult } from '../core/service/tool-result.js';
import type { Tool } from '../core/service/tool.js';
import type { SnapshotMessage } from '../types/chat.js';
import type { StandardSchema, ToolCallInfo, ToolContext } from '../types/tools.js';

/** What the AI SDK's `tool()` or `dynamicTool()` gives, from version 5 on. */
export interface AISDKTool {
  type?: string | undefined;
  description?: string | ((options: never) => string) | undefined;
  inputSchema: unknown;
  execute?: ((input: never, options: never) => unknown) | undefined;
  needsApproval?: boolean | ((input: never, options: never) => boolean | PromiseLike<boolean>) | undefined;
  toModelOutput?: ((options: never) => unknown) | undefined;
}

export interface FromToolsOptions {
  /** Each tool gets this as the `context` of its options. */
  context?: unknown;
}

/** The SDK's own form of a schema. */
interface SDKSchema {
  jsonSchema: object | PromiseLike<object>;
  validate?(value: unknown): Validated | PromiseLike<Validated>;
}

type Validated = { success: true; value: unknown } | { success: false; error: Error };

interface ModelOutput {
  type: string;
  value?: unknown;
  reason?: string;
}

interface OutputPart {
  type: string;
  text?: string;
  url?: string;
  data?: string | { data?: string | Uint8Array<ArrayBuffer>; text?: string; url?: URL };
  mediaType?: string;
  filename?: string;
}

/** Tools for a `ChatService`, from an AI SDK tool set. Each is named by its key. */
export function fromTools(tools: Readonly<Record<string, AISDKTool>>, options: FromToolsOptions = {}): Tool[] {
  const { context, ...others } = options;
  const [unknown] = Object.keys(others);
  if (unknown) throw new TypeError(`fromTools has no option "${unknown}"`);
  return Object.entries(tools).map(([name, tool]) => toolOf(name, tool, context));
}

function toolOf(name: string, tool: AISDKTool, context: unknown): Tool {
  checkToolName(name);
  if (Object(tool) !== tool || !('inputSchema' in tool))
    throw new TypeError(`the tool ${name} has no inputSchema. Make it with tool() of the AI SDK, version 5 or later`);
  if (tool.type?.startsWith('provider'))
    throw new TypeError(`the tool ${name} is a provider's own. Give it in request.tools`);
  const { description, execute, needsApproval } = tool;
  const optionsOf = (call: ToolCallInfo & Partial<ToolContext> & CallerContext): never =>
    ({
      toolCallId: call.callId,
      abortSignal: call.signal,
      context,
      experimental_context: context,
      get messages() {
        return modelMessages(call[CALLER]?.messages() ?? []);
      },
    }) as never;

  async function run(input: never, call: ToolContext): Promise<unknown> {
    const returned = execute?.call(tool, input, optionsOf(call));
    const output: unknown = isAsyncIterable(returned) ? await lastOf(returned, call) : await returned;
    if (!tool.toModelOutput) return output ?? null;
    const forModel = await tool.toModelOutput({ toolCallId: call.callId, input, output } as never);
    return toolResult({ data: output, ...readModelOutput(forModel as ModelOutput) });
  }

  return new DefinedTool<never>(
    {
      name,
      description: typeof description === 'function' ? description({ context } as never) : description,
      needsApproval:
        typeof needsApproval === 'function' ? (input, call) => needsApproval(input, optionsOf(call)) : needsApproval,
      ...(execute && { execute: run }),
    },
    inputSchemaOf(tool.inputSchema),
  );
}

function inputSchemaOf(given: unknown): Schema {
  const standard = (given as Partial<StandardSchema> | undefined)?.['~standard'];
  if (standard?.jsonSchema) return schemaOf(given as StandardSchema, '');
  if (!standard && typeof given === 'function') return inputSchemaOf(given());
  // Only the SDK can describe a schema of Zod 3. It is loaded on demand, since an app may do without it.
  return loadedSchema(async () => {
    const own = (standard || !given ? await asSchema(given) : given) as SDKSchema;
    const json = forProviders(await own.jsonSchema);
    if (!own.validate) return schemaOf(json, '');
    return {
      toJSON: () => json,
      async check(value) {
        const result = await own.validate?.(value);
        return result?.success ? { value: result.value } : { problems: String(result?.error.message) };
      },
    };
  });
}

async function asSchema(schema: unknown): Promise<unknown> {
  const missing = (cause: unknown): never => {
    throw new Error('fromTools needs the package "ai" for this schema. Install it', { cause });
  };
  const { asSchema: convert } = await import('ai').catch(missing);
  return convert(schema as never);
}

/** A schema that the service waits for before it asks the model. */
function loadedSchema(load: () => Promise<Schema>): Schema {
  let schema: Schema | undefined;
  const loading = load().then((loaded) => (schema = loaded));
  // A failure is reported by the first send that needs the schema.
  loading.catch(() => undefined);
  return {
    loading,
    toJSON: () => schema?.toJSON() ?? { type: 'object', properties: {} },
    check: async (value) => (await loading).check(value),
  };
}

/** The text and files that `toModelOutput` has chosen for the model. */
function readModelOutput({ type, value, reason }: ModelOutput): { text: string; attachments?: File[] } {
  const text = typeof value === 'string' && !type.endsWith('json') ? value : JSON.stringify(value ?? null);
  if (type.startsWith('error')) throw new Error(text);
  if (type === 'execution-denied') throw new Error(reason ?? 'the call was denied');
  if (type !== 'content') return { text };
  const [texts, attachments]: [string[], File[]] = [[], []];
  for (const { type: kind, text, url, data, mediaType = 'file', filename } of value as OutputPart[]) {
    const wrapped = typeof data === 'object' ? data : { data };
    if (wrapped.data === undefined) texts.push(text ?? wrapped.text ?? `[${kind}: ${url ?? wrapped.url ?? mediaType}]`);
    else {
      const bytes = typeof wrapped.data === 'string' ? fromBase64(wrapped.data) : wrapped.data;
      attachments.push(new File([bytes], filename ?? mediaType.replace('/', '.')));
    }
  }
  return { text: texts.join('\n') || '(The result is the attached files.)', attachments };
}

/** The text, calls and results before the reply that makes the call, as the SDK's `ModelMessage`s. */
function modelMessages(messages: readonly SnapshotMessage<object>[]): object[] {
  const before = messages.slice(0, Math.max(0, messages.map(({ tool_calls }) => !!tool_calls).lastIndexOf(true)));
  return before
    .filter(({ role, interrupted }) => role !== 'reasoning' && !interrupted)
    .map(({ role, content, tool_calls, tool_call_id: toolCallId, name: toolName = '' }) => {
      if (role === 'tool')
        return {
          role,
          content: [{ type: 'tool-result', toolCallId, toolName, output: { type: 'text', value: content } }],
        };
      if (!tool_calls) return { role: role === 'developer' ? 'system' : role, content };
      const calls = tool_calls.map(({ id, function: call }) => ({
        type: 'tool-call',
        toolCallId: id,
        toolName: call.name,
        input: inputOf(call.arguments),
      }));
      return { role, content: [...(content ? [{ type: 'text', text: content }] : []), ...calls] };
    });
}

/** Arguments that are not JSON were answered with an error, and are sent to the model as an empty object too. */
function inputOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return {};
  }
}
