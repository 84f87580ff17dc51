//! Snapshots for `useSyncExternalStore`: what has not changed stays the same object.

use std::{
    cell::OnceCell,
    rc::{Rc, Weak},
};

use js_sys::{Array, Function};
use wasm_bindgen::prelude::*;

use super::{draft::DraftView, js};
use crate::{
    activity::{Activity, Bookmark},
    base::value::Record,
    host::value::opaque,
};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(variadic, js_namespace = ["Array", "prototype", "concat"], js_name = call)]
    fn concat(first: &Array, more: Vec<JsValue>) -> Array;
}

/// `notify` must not refer to the front end strongly, or that could never be collected.
///
/// It is given each new error to keep, since an error refers to whatever was on the stack.
pub fn activity_for(notify: Function) -> Rc<Activity> {
    let itself = Rc::new(OnceCell::<Weak<Activity>>::new());
    let activity = Activity::new(Box::new({
        let itself = itself.clone();
        move || {
            let error = itself
                .get()
                .and_then(Weak::upgrade)
                .and_then(|activity| activity.take_error());
            let arguments: Array = error.into_iter().map(JsValue::from).collect();
            drop(notify.apply(&JsValue::UNDEFINED, &arguments));
        }
    }));
    itself.get_or_init(|| Rc::downgrade(&activity));
    activity
}

#[derive(Default)]
pub struct MessageList {
    pub mark: Bookmark,
    array: Array,
    /// For each message, the allocation of its text and a number that changes with its other fields.
    identities: Vec<(Rc<str>, u32)>,
}

impl MessageList {
    /// `rest` follows the first `unchanged` messages. Objects are made only for those that it does not
    /// have, by `convert`, which gives an array.
    pub fn update<T>(
        &mut self,
        (unchanged, rest): (usize, Vec<T>),
        identify: impl Fn(&T) -> (&Rc<str>, u32),
        convert: impl Fn(&[T]) -> JsValue,
    ) {
        /// Converting a long chat in one piece would take several times its size in wasm memory, for good.
        const BATCH: usize = 1000;
        let is_known = |(message, known): &(&T, &(Rc<str>, u32))| {
            let (text, revision) = identify(message);
            Rc::ptr_eq(text, &known.0) && revision == known.1
        };
        let known = self.identities.iter().skip(unchanged);
        let (known, added) = rest.split_at(rest.iter().zip(known).take_while(is_known).count());
        let kept = unchanged + known.len();
        if kept < self.identities.len() {
            self.identities.truncate(kept);
            self.array = self.array.slice(0, kept as u32);
        }
        if !added.is_empty() {
            let batches: Vec<_> = added.chunks(BATCH).map(convert).collect();
            self.array = concat(&self.array, batches);
            let identities = added.iter().map(identify);
            self.identities
                .extend(identities.map(|(text, revision)| (text.clone(), revision)));
        }
    }
}

#[derive(Default)]
pub struct Snapshots {
    latest: Option<((u32, Record), JsValue)>,
    messages: MessageList,
    messages_version: Option<u32>,
    draft: Option<(u32, DraftView)>,
    approvals: Option<(Vec<Record>, JsValue)>,
}

impl Snapshots {
    /// `own` has the front end's own fields. `error` is null or true: the facade has the error.
    pub fn take(
        &mut self,
        activity: &Activity,
        update_messages: impl FnOnce(&mut MessageList),
        approvals: Vec<Record>,
        own: Record,
    ) -> JsValue {
        let state = activity.state();
        let messages = self.messages.array.clone();
        if self.messages_version.replace(state.messages_version) != Some(state.messages_version) {
            update_messages(&mut self.messages);
        }
        // News of the messages may turn out to be none, as when no other tab has added any.
        let version = (
            state.version.wrapping_sub(state.messages_version),
            own.clone(),
        );
        if self
            .approvals
            .take_if(|(known, _)| *known != approvals)
            .is_some()
        {
            self.latest = None;
        }
        if let Some((_, latest)) = self
            .latest
            .as_ref()
            .filter(|(known, _)| *known == version && messages == self.messages.array)
        {
            return latest.clone();
        }
        self.draft
            .take_if(|(number, _)| *number != state.draft_number || state.draft.is_none());
        let draft = state.draft.as_ref().map(|draft| {
            let (_, view) = self
                .draft
                .get_or_insert_with(|| (state.draft_number, DraftView::default()));
            opaque(view.update(draft))
        });
        let (_, approvals) = self
            .approvals
            .get_or_insert_with(|| (approvals.clone(), js(approvals)));
        let snapshot = js(Record::new()
            .with("messages", opaque(self.messages.array.clone().into()))
            .with("status", state.status.as_str())
            .with("draft", draft)
            .with("pendingApprovals", opaque(approvals.clone()))
            .with("error", state.has_failed.then_some(true))
            .overlay(own));
        self.latest = Some((version, snapshot.clone()));
        snapshot
    }
}
