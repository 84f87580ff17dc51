export const TOOL = {
  name: 'write_file',
  description: 'Writes a file',
  parameters: {
    type: 'object',
    properties: { message: { type: 'string', minLength: 1 }, text: { type: 'string' } },
    required: ['message', 'text'],
  },
};
