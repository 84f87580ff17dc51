import { OpenAIChatService, defineTool } from 'chatkeep';
import OpenAI from 'openai';
import { z } from 'zod4';

export const service = new OpenAIChatService(new OpenAI());

const parameters = z.object({ port: z.string() });
defineTool({ name: 'tide', parameters, execute: ({ port }) => port.trim() });
// @ts-expect-error The schema gives the arguments their types.
defineTool({ name: 'tide', parameters, execute: ({ port }) => port.toFixed() });
