//! Changes to a chat. Each shows at once, and is written all or none after those that came before,
//! whether or not its task is awaited.

use std::rc::Rc;

use super::{Chat, ChatChange, ChatLog, file::Stored};
use crate::{
    base::{
        error::Result,
        new_id,
        task::{Latch, Task},
    },
    chat::{Amendment, Entry, Message, OpenCall, Queued, Tree},
};

/// Decides what to write, from the tree as it is. It is asked again if another tab has written meanwhile.
type Decide = Box<dyn Fn(&Tree) -> Result<Vec<Entry>>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    /// Or anything else that leaves the head alone.
    Inbox,
    Messages,
    /// As [`Self::Messages`], by rewriting the file.
    Erasure,
}

impl Chat {
    pub fn write(self: &Rc<Self>, entries: Vec<Entry>) -> Task<'static, ()> {
        self.write_shown(entries, Target::Messages)
    }

    /// For entries that depend on the tree, and so show only once they are written. Gives whether there
    /// were any.
    pub fn write_with(
        self: &Rc<Self>,
        decide: impl Fn(&Tree) -> Result<Vec<Entry>> + 'static,
    ) -> Task<'static, bool> {
        self.submit(Box::new(decide), Target::Messages, None)
    }

    /// As [`Self::write_with`], but `shown` is in view until the entries are written.
    pub fn write_showing(
        self: &Rc<Self>,
        shown: Vec<Entry>,
        decide: impl Fn(&Tree) -> Result<Vec<Entry>> + 'static,
    ) -> Task<'static, bool> {
        self.submit(Box::new(decide), Target::Messages, Some(shown.into()))
    }

    /// Writes queued messages, or rows about them. It never waits for a turn, not even another tab's.
    pub fn write_to_inbox(self: &Rc<Self>, entries: Vec<Entry>) -> Task<'static, ()> {
        self.write_shown(entries, Target::Inbox)
    }

    /// Puts a question into the inbox. The `earlier` ones, which still wait for the lock, go in before it to keep their order.
    pub fn hold(self: &Rc<Self>, earlier: Vec<Rc<Message>>, question: Queued) -> Task<'static, ()> {
        let shown = Rc::from([Entry::Queued(question.clone())]);
        let earlier = earlier
            .into_iter()
            .map(|message| Queued::new(message, true, None));
        let all: Vec<_> = earlier.chain([question]).collect();
        let decide = move |tree: &Tree| {
            let is_new = |queued: &&Queued| {
                !tree.knows(&queued.message.id) && !tree.is_queued(&queued.message.id)
            };
            Ok(all
                .iter()
                .filter(is_new)
                .cloned()
                .map(Entry::Queued)
                .collect())
        };
        let written = self.submit(Box::new(decide), Target::Inbox, Some(shown));
        Box::pin(async { written.await.map(drop) })
    }

    /// The questions that are shown in the chat, and not written yet.
    pub fn unwritten_questions(&self) -> Vec<Rc<Message>> {
        let state = self.state.borrow();
        let questions = state.accepted().filter(|entry| entry.is_question());
        questions.filter_map(Entry::message).cloned().collect()
    }

    /// As [`Self::write_to_inbox`], it waits for no turn.
    pub fn amend(self: &Rc<Self>, id: Rc<str>, amendment: Amendment) -> Task<'static, bool> {
        let decide = move |tree: &Tree| {
            Ok(Vec::from_iter(
                (tree.get(&id).is_some() || tree.is_queued(&id))
                    .then(|| Entry::Amend(id.clone(), amendment.clone())),
            ))
        };
        self.submit(Box::new(decide), Target::Inbox, None)
    }

    /// As [`Self::erase`], for ids that depend on the tree.
    pub fn erase_with(
        self: &Rc<Self>,
        choose: impl Fn(&Tree) -> Result<Vec<Rc<str>>> + 'static,
    ) -> Task<'static, bool> {
        self.submit(
            Box::new(move |tree| Ok(choose(tree)?.into_iter().map(Entry::Erased).collect())),
            Target::Erasure,
            None,
        )
    }

    /// Leaves nothing of these messages, whether they are written, queued or under way.
    pub fn erase(self: &Rc<Self>, ids: Vec<Rc<str>>) -> Task<'static, ()> {
        self.write_shown(
            ids.into_iter().map(Entry::Erased).collect(),
            Target::Erasure,
        )
    }

    /// Puts `new` in the inbox in place of the message `old`. One write does both, so a crash cannot lose or double it.
    pub fn requeue(self: &Rc<Self>, old: Rc<str>, new: Queued) -> Task<'static, ()> {
        self.write_shown(
            vec![Entry::Queued(new), Entry::Erased(old)],
            Target::Erasure,
        )
    }

    /// Waits until the writes so far have ended, however they do.
    pub async fn settled(&self) {
        if let Some(file) = &self.file {
            drop(file.inbox_order.join().served().await);
            drop(file.turn.order.join().served().await);
        }
    }

    /// Starts afresh with `messages`. A file keeps what it has, as another branch.
    pub fn restart(
        self: &Rc<Self>,
        mut messages: Vec<Message>,
        session_id: Option<Rc<str>>,
    ) -> Task<'static, ()> {
        self.epoch.update(|epoch| epoch + 1);
        let mut state = self.state.borrow_mut();
        state.set_preamble(Vec::new());
        if self.file.is_none() {
            let tree = &mut state.contents.tree;
            let Tree { inbox, tally, .. } = std::mem::take(tree);
            (tree.inbox, tree.tally) = (inbox, tally);
            state.session_id = session_id.unwrap_or(state.session_id.clone());
        }
        // What was not read may have any id.
        let is_whole = state.contents.tree.is_whole();
        for message in messages
            .iter_mut()
            .filter(|message| !is_whole || state.contents.tree.knows(&message.id))
        {
            let old = std::mem::replace(&mut message.id, new_id(self.runtime.as_ref()));
            // So that erasing either takes the other along.
            if !is_whole || state.contents.tree.get(&old).is_some() {
                message.details.set("extends", old);
            }
        }
        drop(state);
        self.write(
            [Entry::Head(None)]
                .into_iter()
                .chain(messages.into_iter().map(Entry::from))
                .collect(),
        )
    }

    fn write_shown(self: &Rc<Self>, entries: Vec<Entry>, target: Target) -> Task<'static, ()> {
        let shown = Rc::from(entries.as_slice());
        let written = self.submit(Box::new(move |_| Ok(entries.clone())), target, Some(shown));
        Box::pin(async { written.await.map(drop) })
    }

    fn submit(
        self: &Rc<Self>,
        decide: Decide,
        target: Target,
        shown: Option<Rc<[Entry]>>,
    ) -> Task<'static, bool> {
        let (latch, outcome) = Latch::new();
        let Some(file) = &self.file else {
            latch.settle(self.write_in_memory(decide, target));
            (self.tell)(ChatChange::Updated);
            return outcome;
        };
        // A message may come from the inbox, so it waits for the writes to that too.
        let in_inbox = file.inbox_order.join();
        let in_order = (target != Target::Inbox).then(|| file.turn.order.join());
        let (generation, interrupted) = (
            file.follower.generation(),
            file.turn.interrupt.borrow().fired(),
        );
        self.state.borrow_mut().unwritten.extend(shown.clone());
        let (chat, is_shown) = (self.clone(), shown.is_some());
        self.runtime.spawn(Box::pin(async move {
            let Some(file) = &chat.file else {
                return;
            };
            let mut _place = in_inbox.served().await;
            if let Some(in_order) = in_order {
                drop(_place);
                _place = in_order.served().await;
            }
            let outcome = chat
                .write_to_file(file, decide, target, generation, interrupted)
                .await;
            if let Err(error) = &outcome {
                file.turn.last_failure.replace(Some(error.clone()));
            }
            let is_other =
                |entries: &Rc<[Entry]>| !shown.as_ref().is_some_and(|own| Rc::ptr_eq(own, entries));
            chat.state.borrow_mut().unwritten.retain(is_other);
            (chat.tell)(ChatChange::Updated);
            latch.settle(outcome);
        }));
        if is_shown {
            (self.tell)(ChatChange::Updated);
        }
        outcome
    }

    fn write_in_memory(&self, decide: Decide, target: Target) -> Result<bool> {
        let (entries, is_needed) = self.entries_for(&decide, target)?;
        for entry in entries {
            self.state
                .borrow_mut()
                .contents
                .tree
                .apply(entry, &"".into(), 0..0);
        }
        self.finish_write(target);
        Ok(is_needed)
    }

    async fn write_to_file(
        self: &Rc<Self>,
        file: &ChatLog,
        decide: Decide,
        target: Target,
        generation: u32,
        interrupted: impl Future<Output = ()>,
    ) -> Result<bool> {
        let lease = match target {
            // It needs none, but must not bring back a chat that was deleted during this tab's turn.
            Target::Inbox => file.turn.lease(),
            _ => Some(self.lease(file, interrupted).await?),
        };
        let mut is_needed = false;
        let decide = || {
            match &lease {
                Some(lease) => file.check(lease, generation)?,
                None => file.follower.check(generation)?,
            }
            let entries;
            (entries, is_needed) = self.entries_for(&decide, target)?;
            Ok(entries)
        };
        let written = Stored(self, file)
            .write(target == Target::Erasure, decide)
            .await?;
        self.finish_write(target);
        // The head may now be on a branch that a turn left unfinished.
        if lease.as_ref().is_some_and(|lease| !lease.is_for_turn()) {
            self.state.borrow_mut().take_over();
        }
        let asks = |entry: &Entry| entry.is_question() || matches!(entry, Entry::Request(_));
        if let Some(lease) = lease.filter(|_| target != Target::Inbox && written.iter().any(asks)) {
            self.linger(file, lease);
        }
        // The write is durable whatever becomes of this, and the next read asks again.
        drop(self.ask_for_claims().await);
        Ok(is_needed)
    }

    fn finish_write(&self, target: Target) {
        let mut state = self.state.borrow_mut();
        if target != Target::Inbox {
            state.leftovers.clear();
            self.own_head.replace(state.contents.tree.head());
            state.anchor_view();
        }
    }

    /// Puts before the decided entries what must go first, and tells whether any were decided.
    fn entries_for(&self, decide: &Decide, target: Target) -> Result<(Vec<Entry>, bool)> {
        let state = self.state.borrow();
        let (tree, runtime) = (&state.contents.tree, self.runtime.as_ref());
        let mut decided = decide(tree)?;
        let is_needed = !decided.is_empty();
        if target == Target::Inbox {
            return Ok((decided, is_needed));
        }
        // Another tab may have drained it, and clearing a chat that has no file must not make one.
        decided.retain(|entry| {
            entry
                .message()
                .is_none_or(|message| !tree.knows(&message.id))
        });
        if matches!(decided.as_slice(), [Entry::Head(None)]) && tree.head().is_none() {
            decided.clear();
        }
        let mut entries: Vec<Entry> = state
            .leftovers
            .iter()
            .cloned()
            .map(Entry::Message)
            .collect();
        // A question joins only past calls that were on show. It settles those, unless it starts another branch.
        let mut on_this_branch = decided
            .iter()
            .take_while(|entry| !matches!(entry, Entry::Head(_)));
        if on_this_branch.any(Entry::is_question) {
            let reason = Some("the user sent a new message instead.");
            let settle = |call: OpenCall| match call.awaits_approval() {
                true => call.denied(reason, new_id(runtime), runtime.now()).into(),
                false => Entry::from(call.abandoned(new_id(runtime), runtime.now())),
            };
            entries.extend(
                tree.open_calls()
                    .into_iter()
                    .filter(OpenCall::outlives_its_turn)
                    .map(settle),
            );
        }
        entries.extend(decided);
        Ok((entries, is_needed))
    }
}
