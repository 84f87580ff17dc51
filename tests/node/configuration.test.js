import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import * as theirs from '@johannes.latzel/llm-chat';
import * as ours from 'chatkeep';
import { Scripted, ask, lines, newConfig, overClient, says, text, thought } from './support/service.js';

const { ChatServiceConfiguration: Config, OpenAIChatServiceConfiguration: OpenAIConfig } = ours;
const prefixed = (prefix, variables) =>
  Object.fromEntries(Object.entries(variables).map(([name, value]) => [prefix + name, value]));
const configFrom = (variables) => new Config(prefixed('LLM_CHAT_', variables));
const setFields = (config) => Object.fromEntries(Object.entries(config).filter(([, value]) => value !== undefined));
const openAIFrom = (variables) => setFields(new OpenAIConfig(prefixed('LLM_CHAT_OPENAI_', variables)));
const OPENAI_DEFAULTS = { filterReasoning: true, useDeveloperRole: false, prefixWithTimestamp: false };

describe('the exports', () => {
  it('include every class and function of llm-chat, but for its token estimator', () => {
    const missing = Object.keys(theirs).filter((name) => typeof ours[name] !== typeof theirs[name]);
    assert.deepEqual(missing, ['CharCountEstimator']);
  });

  const enums = {
    ChatRole: 'system developer user assistant tool reasoning',
    ChatMessageOrigin: 'user model hook tool system',
    FinishReason: 'stop tool_calls length aborted',
    StreamEventType: 'content reasoning tool_call_delta finish',
    ChunkType: 'content reasoning tool_call_delta finish',
    ResultStatus: 'success error',
    PropertyType: 'string number integer boolean array object',
    ReasoningEffort: 'none minimal low medium high xhigh',
    ToolChoice: 'none auto required',
    Verbosity: 'low medium high',
  };
  const keyOf = (value) =>
    value === 'xhigh' ? 'XHigh' : value.replace(/(?:^|_)(.)/g, (_, first) => first.toUpperCase());
  for (const [name, values] of Object.entries(enums)) {
    it(`include ${name}`, () =>
      assert.deepEqual(ours[name], Object.fromEntries(values.split(' ').map((value) => [keyOf(value), value]))));
  }
});

describe('the configuration', () => {
  it('has defaults', () => {
    const config = new Config({});
    assert.deepEqual(setFields(config), {
      maxToolCallRounds: 10,
      maxResends: 25,
      userPromptPaths: [],
      trimMessages: false,
      toolExecution: 'sequential',
    });
    assert.deepEqual([config.systemPromptDir, config.hooksDir], ['./prompts/', undefined]);
    assert.deepEqual(openAIFrom({}), OPENAI_DEFAULTS);
  });

  it('reads the rounds, raised to 1, and a list of paths', () => {
    const rounds = ['3', '0', '-2', 'many', ''].map(
      (value) => configFrom({ MAX_TOOL_CALL_ROUNDS: value }).maxToolCallRounds,
    );
    assert.deepEqual(rounds, [3, 1, 1, 10, 10]);
    assert.deepEqual(configFrom({ USER_PROMPTS: ' a.md, ,b c.txt,' }).userPromptPaths, ['a.md', 'b c.txt']);
  });

  it("reads OpenAI's variables, with enums in any case", () => {
    const numbers = { TEMPERATURE: '0', TOP_P: '.5', MAX_TOKENS: '10', MAX_COMPLETION_TOKENS: '20' };
    assert.deepEqual(
      openAIFrom({ DEFAULT_MODEL: 'm', ...numbers, REASONING_EFFORT: 'XHigh', TOOL_CHOICE: 'AUTO', VERBOSITY: 'low' }),
      {
        ...{ model: 'm', temperature: 0, topP: 0.5, maxTokens: 10, maxCompletionTokens: 20 },
        ...{ reasoningEffort: 'xhigh', toolChoice: 'auto', verbosity: 'low', ...OPENAI_DEFAULTS },
      },
    );
  });

  it('leaves unset what cannot be read, and token limits of 0 or less', () => {
    assert.deepEqual(
      openAIFrom({ TEMPERATURE: 'warm', MAX_TOKENS: '0', MAX_COMPLETION_TOKENS: '-1', VERBOSITY: 'loud' }),
      OPENAI_DEFAULTS,
    );
  });

  it('goes by process.env unless it is given a map', (test) => {
    process.env.LLM_CHAT_OPENAI_TOP_P = '0.25';
    test.after(() => delete process.env.LLM_CHAT_OPENAI_TOP_P);
    assert.deepEqual([new OpenAIConfig().topP, new OpenAIConfig({}).topP], [0.25, undefined]);
  });

  it('reads the directory variables live, and the others once', () => {
    const variables = {};
    const config = new Config(variables);
    Object.assign(
      variables,
      prefixed('LLM_CHAT_', { SYSTEM_PROMPT_DIR: '', HOOKS_DIR: 'h', MAX_TOOL_CALL_ROUNDS: '2' }),
    );
    assert.deepEqual([config.systemPromptDir, config.hooksDir, config.maxToolCallRounds], ['', 'h', 10]);
  });

  it('lets an assigned directory beat its variable', () => {
    const config = Object.assign(configFrom({ SYSTEM_PROMPT_DIR: 'p', HOOKS_DIR: 'h' }), {
      systemPromptDir: '',
      hooksDir: 'mine',
    });
    assert.deepEqual([config.systemPromptDir, config.hooksDir], ['', 'mine']);
  });

  it('sends a systemPrompt instead of the tree, as it is at each request', async () => {
    const { service, bodies } = overClient([], {}, { systemPrompt: 'Fixed' });
    service.chat().system().add(new ours.Prompt('', 'Tree'));
    await ask(service);
    assert.equal(service.chat().getSystem().content, 'Tree');
    service.config.systemPrompt = '';
    await ask(service);
    assert.deepEqual(
      bodies.map(({ messages }) => messages[0].content),
      ['Fixed', 'Tree'],
    );
  });

  it("trims only the model's stored text", async () => {
    const service = await ask(
      new Scripted([[thought(' hm '), text(' Low\n')], says(' as is ')], { trimMessages: true }),
      ' Hi ',
    );
    service.config = newConfig();
    await service.send();
    assert.deepEqual(lines(service), ['user:  Hi ', 'reasoning: hm', 'assistant: Low', 'assistant:  as is ']);
    assert.deepEqual(
      [service.stream().summary()[0].content, service.stream().summary()[0].reasoning],
      [' Low\n', ' hm '],
    );
  });

  it('refuses a limit that is not a number', async () => {
    await assert.rejects(ask(new Scripted([], { maxToolCallRounds: NaN })), {
      name: 'TypeError',
      message: /maxToolCallRounds/,
    });
  });
});
