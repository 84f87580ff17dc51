// Seeded conversations, and a back end of each protocol that plays them.
//
// A turn has responses, and a response has steps. A call's name says who runs it: `server` and `failing` the back end,
// `client` the app, and `held` the back end after an approval. A response that leaves calls open has another after it.
import { RunAgentInputSchema } from '@ag-ui/core/schemas';
import { validateUIMessages } from 'ai';
import { seeded } from '../../node/support/random.js';

const BYE = { steps: [{ id: 'bye', text: 'Bye', reasoning: '', calls: [], retracted: [] }], cuts: [] };

export function randomTurns(seed) {
  const { below, chance, pick, upTo } = seeded(seed);
  const share = () => below(1000) / 1000;
  let count = 0;
  function step(names, fewest) {
    const call = () => ({
      id: `c${++count}`,
      name: pick(names),
      input: { id: `c${count}`, isApproved: chance(0.6) },
      isSigned: chance(0.3),
    });
    const calls = [...fewest.map((name) => ({ ...call(), name })), ...(names.length > 0 ? upTo(2, call) : [])];
    const text = calls.length === 0 || chance(0.5) ? `Text ${++count} 🌊.` : '';
    return { id: `s${++count}`, text, reasoning: chance(0.4) ? `Thought ${count}.` : '', calls };
  }
  const ALL = ['server', 'failing', 'client', 'held'];
  const retried = (kept) => ({
    ...kept,
    retracted: chance(0.3) ? upTo(2, () => ({ ...step(ALL, []), share: share() })) : [],
  });
  const response = (last) => ({
    steps: [...upTo(2, () => step(['server', 'failing'], ['server'])), last].map(retried),
    cuts: chance(0.4) ? upTo(2, share) : [],
  });
  const hasIds = chance(0.7);
  return [0, ...upTo(2, () => 0)].map((_, at) => ({
    question: `Question ${at}`,
    id: hasIds ? `reply-${at}` : undefined,
    reloads: chance(0.5),
    responses: [...upTo(2, () => response(step(ALL, [pick(['client', 'held'])]))), response(step([], []))],
  }));
}

const halves = (text) => [text.slice(0, 4), text.slice(4)];
const respond = (events) =>
  new Response(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''), {
    headers: { 'content-type': 'text/event-stream' },
  });
const queueOf = (turns) => [
  ...turns.flatMap(({ id, responses }) => responses.map((response, at) => ({ ...response, id, isFirst: at === 0 }))),
  BYE,
];

function uiChunks({ id, text, reasoning, calls }) {
  const words = (kind, all, providerMetadata) =>
    all
      ? [
          { type: `${kind}-start`, id },
          ...halves(all).map((delta) => ({ type: `${kind}-delta`, id, delta })),
          { type: `${kind}-end`, id, providerMetadata },
        ]
      : [];
  const asked = ({ id: toolCallId, name: toolName, input, isSigned }) => [
    { type: 'tool-input-start', toolCallId, toolName },
    ...halves(JSON.stringify(input, null, 1)).map((inputTextDelta) => ({
      type: 'tool-input-delta',
      toolCallId,
      inputTextDelta,
    })),
    {
      type: 'tool-input-available',
      toolCallId,
      toolName,
      input,
      providerMetadata: isSigned ? { own: { signature: toolCallId } } : undefined,
    },
  ];
  const settled = ({ id: toolCallId, name }) =>
    ({
      server: { type: 'tool-output-available', toolCallId, output: { of: toolCallId } },
      failing: { type: 'tool-output-error', toolCallId, errorText: `${toolCallId} failed` },
      held: { type: 'tool-approval-request', toolCallId, approvalId: `ask-${toolCallId}`, signature: 'signed' },
    })[name] ?? [];
  return [
    ...words('reasoning', reasoning, { own: { signature: id } }),
    ...words('text', text),
    ...calls.flatMap(asked),
    ...calls.flatMap(settled),
  ];
}

/** All that a route can tell from a request, but for the ids that each client makes up. */
function uiRequest({ messages, trigger }) {
  const partOf = ({
    type,
    text,
    providerMetadata,
    toolCallId,
    state,
    input,
    output,
    errorText,
    approval,
    callProviderMetadata,
  }) =>
    toolCallId
      ? { type, toolCallId, state, input, output, errorText, approval, callProviderMetadata }
      : { type, text, providerMetadata };
  const brief = ({ id, role, parts }) => ({ role, id: id.startsWith('reply-') && id, parts: parts.map(partOf) });
  return JSON.parse(JSON.stringify({ trigger, messages: messages.map(brief) }));
}

export function uiServer(turns, { cutsOnlyFirstResponses = false } = {}) {
  const [queue, server] = [queueOf(turns), { requests: [], ran: [], played: new Set(), wasCut: false }];
  let [chunks, cuts] = [[], []];
  server.fetch = async (_, { method, body }) => {
    if (method === 'POST') {
      const request = JSON.parse(body);
      const messages = await validateUIMessages({ messages: request.messages });
      server.requests.push(uiRequest(request));
      const decided = messages.flatMap(({ parts }) => parts).filter(({ state }) => state === 'approval-responded');
      const results = decided.map(({ toolCallId, approval }) =>
        approval.approved
          ? (server.ran.push(toolCallId), { type: 'tool-output-available', toolCallId, output: 7 })
          : { type: 'tool-output-denied', toolCallId },
      );
      const response = queue.shift();
      const takenBack = (step) => [
        ...uiChunks(step).filter((_, at, all) => at < all.length * step.share * 1.5),
        { type: 'reset-step' },
      ];
      const steps = response.steps.flatMap((step) => [
        { type: 'start-step' },
        ...step.retracted.flatMap(takenBack),
        ...uiChunks(step),
        { type: 'finish-step' },
      ]);
      chunks = [{ type: 'start', messageId: response.id }, ...results, ...steps, { type: 'finish' }];
      cuts = cutsOnlyFirstResponses && !response.isFirst ? [] : [...response.cuts];
      for (const { type } of chunks) server.played.add(type);
      if (cuts.length > 0) server.played.add(results.length > 0 ? 'cut after an approval' : 'cut');
    }
    server.wasCut = cuts.length > 0;
    return respond(chunks.slice(0, Math.floor((cuts.shift() ?? 1) * chunks.length)));
  };
  return server;
}

function agUIEvents({ id, text, reasoning, calls }) {
  const words = (kind, messageId, role, all) =>
    all
      ? [
          { type: `${kind}_START`, messageId, role },
          ...halves(all).map((delta) => ({ type: `${kind}_CONTENT`, messageId, delta })),
          { type: `${kind}_END`, messageId },
        ]
      : [];
  const signature = (subtype, entityId) => ({
    type: 'REASONING_ENCRYPTED_VALUE',
    subtype,
    entityId,
    encryptedValue: `sealed ${entityId}`,
  });
  const asked = ({ id: toolCallId, name: toolCallName, input, isSigned }) => [
    { type: 'TOOL_CALL_START', toolCallId, toolCallName, parentMessageId: id },
    ...halves(JSON.stringify(input)).map((delta) => ({ type: 'TOOL_CALL_ARGS', toolCallId, delta })),
    { type: 'TOOL_CALL_END', toolCallId },
    ...(isSigned ? [signature('tool-call', toolCallId)] : []),
  ];
  return [
    { type: 'STEP_STARTED', stepName: id },
    ...words('REASONING_MESSAGE', `thought-${id}`, 'reasoning', reasoning),
    ...(reasoning ? [signature('message', `thought-${id}`)] : []),
    ...words('TEXT_MESSAGE', id, 'assistant', text),
    ...calls.flatMap(asked),
    ...calls
      .filter(({ name }) => name === 'server' || name === 'failing')
      .map((call) => agUIResult(call.id, call.name)),
    { type: 'STEP_FINISHED', stepName: id },
  ];
}

const agUIResult = (toolCallId, content) => ({
  type: 'TOOL_CALL_RESULT',
  messageId: `result-${toolCallId}`,
  toolCallId,
  content,
});

/** The results stand apart, since their order among themselves is free. Each client words a denial in its own way. */
function agUIRequest({ messages, resume }) {
  const result = ({ id, toolCallId, content }) => [
    toolCallId,
    /denied/.test(content) ? 'denied' : [content, id.startsWith('result-')],
  ];
  const others = messages
    .filter(({ role }) => role !== 'tool')
    .map(({ id, content, ...rest }) => ({ id: rest.role !== 'user' && id, content: content ?? '', ...rest }));
  return { others, results: Object.fromEntries(messages.filter(({ role }) => role === 'tool').map(result)), resume };
}

/** The protocol has no resets, and no way back into a run. So a run is cut only before its first call, and is then run again. */
export function agUIServer(turns) {
  const [queue, server] = [queueOf(turns), { requests: [], ran: [], played: new Set(), wasCut: false }];
  server.fetch = async (_, { body }) => {
    const input = RunAgentInputSchema.parse(JSON.parse(body));
    const { threadId, runId, resume = [] } = input;
    server.requests.push(agUIRequest(input));
    const results = resume.map(({ interruptId, payload }) => {
      const id = interruptId.replace('ask-', '');
      return agUIResult(id, payload.approved ? (server.ran.push(id), 'done') : 'denied');
    });
    const { steps, cuts } = queue[0];
    const held = steps.at(-1).calls.filter(({ name }) => name === 'held');
    const interrupts = held.map(({ id }) => ({ id: `ask-${id}`, reason: 'tool_call', toolCallId: id }));
    const outcome = held.length > 0 ? { type: 'interrupt', interrupts } : undefined;
    const events = [
      { type: 'RUN_STARTED', threadId, runId },
      ...results,
      ...steps.flatMap(agUIEvents),
      { type: 'RUN_FINISHED', threadId, runId, outcome },
    ];
    server.wasCut = cuts.length > 0 && resume.length === 0;
    for (const feature of [...events.map(({ type }) => type), outcome?.type, server.wasCut && 'cut'])
      server.played.add(feature);
    if (!server.wasCut) return (queue.shift(), respond(events));
    queue[0] = { steps, cuts: cuts.slice(1) };
    const safe = events.findIndex(({ type }) => type === 'TOOL_CALL_START' || type === 'RUN_FINISHED');
    return respond(events.slice(0, 1 + Math.floor(cuts[0] * safe)));
  };
  return server;
}
