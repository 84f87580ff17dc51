import { env } from 'node:process';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { chatRoute } from './route.js';

const provider = createOpenAICompatible({
  name: 'local',
  baseURL: env.CHATKEEP_ENDPOINT ?? 'http://localhost:11434/v1',
});
const route = chatRoute(provider(env.CHATKEEP_MODEL ?? 'llama3.2'), (order) => `Order ${order} is refunded.`);

export default {
  plugins: [
    {
      name: 'chat-route',
      configureServer(server) {
        server.middlewares.use('/api/chat', (request, response, fail) => route(request, response).catch(fail));
      },
    },
  ],
};
