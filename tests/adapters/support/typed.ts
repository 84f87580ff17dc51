// Compiled against the published types, and never run.
import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import type { Client } from '@modelcontextprotocol/client';
import type { Client as Client1 } from '@modelcontextprotocol/sdk/client/index.js';
import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { ChatService, type PersistentAIChatSession, defineTool } from 'chatkeep';
import { agUI } from 'chatkeep/ag-ui';
import { fromLanguageModel, uiMessageStream } from 'chatkeep/ai-sdk';
import { mcpTools } from 'chatkeep/mcp';
import { useChat } from 'chatkeep/react';
import OpenAI from 'openai';
import * as v from 'valibot';
import { z } from 'zod4';

const inZod = z.object({
  port: z.string(),
  hours: z.string().transform(Number),
  unit: z.enum(['m', 'ft']).default('m'),
});
defineTool({
  name: 'tide',
  parameters: inZod,
  needsApproval: ({ hours }) => hours > 24,
  execute: (args) => args satisfies { port: string; hours: number; unit: 'm' | 'ft' },
});
// @ts-expect-error `hours` is text only before the schema has read it.
defineTool({ name: 'tide', parameters: inZod, execute: ({ hours }) => hours.trim() });
// @ts-expect-error There is no such field.
defineTool({ name: 'tide', parameters: inZod, execute: ({ harbour }) => harbour });

const inValibot = toStandardJsonSchema(v.object({ port: v.string(), hours: v.optional(v.number()) }));
defineTool({
  name: 'tide',
  parameters: inValibot,
  execute: (args) => args satisfies { port: string; hours?: number | undefined },
});
// @ts-expect-error `hours` may be missing.
defineTool({ name: 'tide', parameters: inValibot, execute: ({ hours }) => hours.toFixed() });
// @ts-expect-error `needsApproval` gets the same types.
defineTool({ name: 'tide', parameters: inValibot, needsApproval: ({ port }) => port > 1, execute: () => '' });

declare const clients: [Client, Client1];
const tools = [...(await mcpTools(clients[0])), ...(await mcpTools(clients[1]))];
const service = await ChatService.create({ ai: fromLanguageModel(createAnthropic()('claude-sonnet-4-5')), tools });
fromLanguageModel(createOpenAICompatible({ name: 'local', baseURL: '/v1' })('m'));
// @ts-expect-error A model's name is not a model.
fromLanguageModel('anthropic/claude-sonnet-4-5');

declare const session: PersistentAIChatSession | undefined;
export const id: string | undefined = useChat(service).messages[0]?.id;
// @ts-expect-error Only a service waits for approval.
export const waits = useChat(session).status === 'approval';

const typed = await ChatService.create<{ vote: number }>({ ai: uiMessageStream() });
export const vote: number | undefined = typed.chat().messages()[0]?.metadata?.vote;
// @ts-expect-error A vote is a number.
await typed.annotate('id', { vote: 'up' });
export const hours: number | undefined = (await typed.send({ text: 'When?', output: inZod })).output?.hours;
await ChatService.create({ ai: new OpenAI() });
await ChatService.create({ ai: agUI({ url: '/agent' }) });
