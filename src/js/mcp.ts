import { digest } from './adapters/digest.js';
import { fromBase64 } from './core/base64.js';
import { checkAttachment } from './core/service/attachments.js';
import { DefinedTool } from './core/service/define-tool.js';
import { forProviders } from './core/service/schema.js';
import type { Tool } from './core/service/tool.js';
import { toolResult } from './core/service/tool-result.js';
import type { ToolSettings } from './types/tools.js';

interface McpTool {
  name: string;
  description?: string | undefined;
  inputSchema: object;
}

/** A connected `Client` of the official SDK, version 1 or 2. */
export interface McpClient {
  listTools(params?: { cursor: string }): Promise<{ tools: McpTool[]; nextCursor?: string | undefined }>;
  callTool(params: { name: string; arguments: Record<string, unknown> }, ...options: never[]): Promise<object>;
}

export interface McpOptions {
  /** By default true: a server's own word that a tool is harmless is not to be trusted. `name` is the server's. */
  needsApproval?: boolean | ((name: string, args: Record<string, unknown>) => boolean | PromiseLike<boolean>);
  /** Goes before each name, to keep two servers' tools apart. */
  prefix?: string;
  /** How many milliseconds a call may go without progress. By default it ends only with an interrupt. */
  timeout?: number;
}

/** The longest that a timer can wait. The SDK's own default is a minute. */
const NO_TIMEOUT = 2 ** 31 - 1;

/** Version 1 gives a closed connection and a timeout these codes, as if the server had sent them. */
const NO_ANSWER: unknown[] = [-32000, -32001];

/** How the SDK's clients and servers report a result that misses the tool's output schema. They check it after the call. */
const MISFIT = /structured ?content|has an output schema|output validation error|invalid (tools\/call )?result/i;

interface McpResult {
  content?: {
    type: string;
    text?: string;
    data?: string;
    uri?: string;
    name?: string;
    title?: string;
    description?: string;
    mimeType?: string;
    resource?: { text?: string; blob?: string; uri: string; mimeType?: string };
  }[];
  structuredContent?: unknown;
  isError?: boolean;
}

/** The tools that the server has now, for a `ChatService`. */
export async function mcpTools(
  client: McpClient,
  { needsApproval = true, prefix = '', timeout = NO_TIMEOUT }: McpOptions = {},
): Promise<Tool[]> {
  const tools = await listAll(client);
  const names = providerNames(tools.map(({ name }) => prefix + name));
  const shared = names.find((name, at) => names.indexOf(name) < at);
  if (shared) throw new Error(`two of the MCP server's tools would have the name "${shared}"`);
  return tools.map(({ name, description = '', inputSchema }, at) => {
    const settings: ToolSettings<Record<string, unknown>> = {
      name: names[at] ?? name,
      description,
      needsApproval: typeof needsApproval === 'function' ? (args) => needsApproval(name, args) : needsApproval,
      async execute(args, { signal, progress }) {
        const options = { signal, timeout, resetTimeoutOnProgress: true, onprogress: progress };
        // Version 1 has a result schema before the options, with a default that hides both from `length`.
        const rest = (client.callTool.length === 1 ? [undefined, options] : [options]) as never[];
        const result: McpResult = await client.callTool({ name, arguments: args }, ...rest).catch((error: unknown) => {
          throw signal.aborted ? error : (misfit(error) ?? (isOutcomeKnown(error) ? error : unknownOutcome(error)));
        });
        if (result.isError) {
          const error = new Error(textOf(result));
          throw misfit(error) ?? error;
        }
        return toolResult({
          text: textOf(result),
          data: result.structuredContent,
          attachments: await filesOf(result),
        });
      },
    };
    // The server checks the arguments, since only it knows the dialect of its schema.
    return new DefinedTool(settings, {
      toJSON: () => forProviders({ type: 'object', ...inputSchema }),
      check: (value) => ({ value }),
    });
  });
}

async function listAll(client: McpClient): Promise<McpTool[]> {
  const tools = new Map<string, McpTool>();
  const cursors = new Set<string>();
  for (let page = await client.listTools(); ; page = await client.listTools({ cursor: page.nextCursor })) {
    for (const tool of page.tools) tools.set(tool.name, tool);
    if (typeof page.nextCursor !== 'string') return [...tools.values()];
    if (cursors.has(page.nextCursor)) throw new Error("the MCP server's list of tools goes round in a circle");
    cursors.add(page.nextCursor);
  }
}

/**
 * Of at most 64 letters, digits, `_` and `-`. Those that would be the same are told apart by their own
 * names and not by their order, so that a stored approval means the same tool after a reload.
 */
function providerNames(names: string[]): string[] {
  const plain = (name: string): string => name.replace(/[^\w-]/g, '_').slice(0, 64) || '_';
  const counts = new Map<string, number>();
  for (const name of names.map(plain)) counts.set(name, (counts.get(name) ?? 0) + 1);
  return names.map((name) =>
    plain(name) === name || counts.get(plain(name)) === 1 ? plain(name) : `${plain(name).slice(0, 55)}_${digest(name)}`,
  );
}

/** The server answered with an error, or the call never left. */
function isOutcomeKnown(error: unknown): boolean {
  const { name, code, message } = Object(error) as { name?: string; code?: unknown; message?: string };
  return name === 'ProtocolError' || (name === 'McpError' && !NO_ANSWER.includes(code)) || message === 'Not connected';
}

function misfit(cause: unknown): Error | undefined {
  const { message = '' } = Object(cause) as { message?: string };
  if (!MISFIT.test(message)) return undefined;
  return new Error(
    `the tool ran, and may have taken effect, but its result is not usable (${message}). Check before calling it again.`,
    { cause },
  );
}

function unknownOutcome(cause: unknown): Error {
  const reason = (cause as Error | null)?.message ?? String(cause);
  return new Error(
    `the call was sent but no result came (${reason}), so the outcome is unknown. It may have taken effect. Check before calling it again.`,
    { cause },
  );
}

/** The images, and the files that are embedded. One that cannot be attached is only named, and does not fail the call. */
async function filesOf({ content = [] }: McpResult): Promise<File[]> {
  const files = content.map(async ({ type, resource, data = resource?.blob, mimeType = 'image' }) => {
    if (data === undefined || (type !== 'image' && !resource)) return [];
    const file = new File([fromBase64(data)], resource?.uri.split('/').at(-1) || mimeType.replace('/', '.'));
    const isImage = (await checkAttachment(file)).type.startsWith('image/');
    return isImage || resource ? [file] : [];
  });
  return (await Promise.all(files.map((file) => file.catch(() => [])))).flat();
}

/** Other content is only named, and a link is described. */
function textOf({ content = [], structuredContent }: McpResult): string {
  const pieces = content.map(({ type, text, resource, uri = resource?.uri, mimeType, name, title, description }) => {
    const about = [title, name, description].filter(Boolean).join('. ');
    return text ?? resource?.text ?? `[${type}: ${uri ?? mimeType}]${about && ` ${about}`}`;
  });
  const hasText = content.some(({ text }) => text);
  if (!hasText && structuredContent !== undefined) pieces.push(JSON.stringify(structuredContent));
  return pieces.join('\n') || '(no output)';
}
