// Stock assistant-ui primitives. Nothing here knows of chatkeep.

import {
  ActionBarPrimitive as ActionBar,
  AttachmentPrimitive as Attachment,
  AuiIf,
  BranchPickerPrimitive as BranchPicker,
  ComposerPrimitive as Composer,
  ErrorPrimitive,
  MessagePrimitive as Message,
  ThreadListItemPrimitive as ThreadListItem,
  ThreadListPrimitive,
  ThreadPrimitive,
  type ToolCallMessagePartProps,
} from '@assistant-ui/react';

export function ThreadList() {
  return (
    <nav>
      <ThreadListPrimitive.New>New chat</ThreadListPrimitive.New>
      <ThreadListPrimitive.Items>
        {() => (
          <ThreadListItem.Root>
            <ThreadListItem.Trigger>
              <ThreadListItem.Title fallback="Untitled" />
            </ThreadListItem.Trigger>
            <ThreadListItem.Archive>Archive</ThreadListItem.Archive>
            <ThreadListItem.Delete>Delete</ThreadListItem.Delete>
          </ThreadListItem.Root>
        )}
      </ThreadListPrimitive.Items>
    </nav>
  );
}

export function Thread() {
  return (
    <main>
      <ThreadPrimitive.Viewport className="messages">
        <ThreadPrimitive.LoadEarlier>Earlier messages</ThreadPrimitive.LoadEarlier>
        <ThreadPrimitive.Messages>
          {({ message }) =>
            message.composer.isEditing ? <Editor /> : message.role === 'user' ? <Question /> : <Reply />
          }
        </ThreadPrimitive.Messages>
      </ThreadPrimitive.Viewport>
      <Composer.Root>
        <Composer.AddAttachment>Attach</Composer.AddAttachment>
        <Composer.Attachments>{() => <Attachment.Name />}</Composer.Attachments>
        <Composer.Input aria-label="Message" />
        <Composer.Send>Send</Composer.Send>
        <AuiIf condition={({ thread }) => thread.isRunning}>
          <Composer.Cancel>Stop</Composer.Cancel>
        </AuiIf>
      </Composer.Root>
    </main>
  );
}

function Question() {
  return (
    <Message.Root asChild>
      <article className="user">
        <Message.Attachments>
          {({ attachment: { name, content: [part] = [] } }) =>
            part?.type === 'image' ? <img src={part.image} alt={name} /> : <cite>{name}</cite>
          }
        </Message.Attachments>
        <Message.Parts />
        <footer>
          <ActionBar.Edit>Edit</ActionBar.Edit>
          <Branches />
        </footer>
      </article>
    </Message.Root>
  );
}

function Editor() {
  return (
    <Composer.Root>
      <Composer.Input aria-label="Edited message" />
      <Composer.Send>Save</Composer.Send>
      <Composer.Cancel>Cancel</Composer.Cancel>
    </Composer.Root>
  );
}

function Reply() {
  return (
    <Message.Root asChild>
      <article>
        <Message.Parts components={{ tools: { Fallback: ToolCall } }} />
        <Message.Error>
          <ErrorPrimitive.Root>
            <ErrorPrimitive.Message />
          </ErrorPrimitive.Root>
        </Message.Error>
        <footer>
          <ActionBar.Reload>Retry</ActionBar.Reload>
          <ActionBar.FeedbackPositive>Good</ActionBar.FeedbackPositive>
          <Branches />
        </footer>
      </article>
    </Message.Root>
  );
}

function ToolCall({ toolName, argsText, result, approval, respondToApproval }: ToolCallMessagePartProps) {
  return (
    <p>
      <code>{`${toolName} ${argsText}`}</code> {result === undefined ? null : <samp>{String(result)}</samp>}
      {approval && (
        <>
          <button onClick={() => respondToApproval({ approved: true })}>Approve</button>
          <button onClick={() => respondToApproval({ approved: false })}>Deny</button>
        </>
      )}
    </p>
  );
}

function Branches() {
  return (
    <BranchPicker.Root hideWhenSingleBranch>
      <BranchPicker.Previous aria-label="Previous branch">‹</BranchPicker.Previous>
      <output>
        <BranchPicker.Number /> / <BranchPicker.Count />
      </output>
      <BranchPicker.Next aria-label="Next branch">›</BranchPicker.Next>
    </BranchPicker.Root>
  );
}
