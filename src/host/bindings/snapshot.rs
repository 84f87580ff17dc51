//! Snapshots for `useSyncExternalStore`: what has not changed stays the same object.

use std::{
    cell::OnceCell,
    collections::HashMap,
    rc::{Rc, Weak},
};

use js_sys::{Array, Function};
use wasm_bindgen::prelude::*;

use super::{draft::DraftView, js};
use crate::{
    activity::{Activity, Bookmark},
    base::value::{Record, Value},
    host::value::opaque,
};

#[wasm_bindgen(module = "/src/host/bindings/snapshot.js")]
extern "C" {
    fn spliced(array: &Array, start: usize, pieces: Vec<JsValue>) -> Array;

    #[wasm_bindgen(js_name = withDraft)]
    fn with_draft(snapshot: &JsValue, draft: &JsValue) -> JsValue;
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
            drop(match error {
                Some(error) => notify.call1(&JsValue::UNDEFINED, &error.into()),
                None => notify.call0(&JsValue::UNDEFINED),
            });
        }
    }));
    itself.get_or_init(|| Rc::downgrade(&activity));
    activity
}

#[derive(Default)]
pub struct MessageArray {
    pub mark: Bookmark,
    pub array: Array,
    /// For each message, the allocation of its text and a number that changes with its other fields.
    identities: Vec<(Rc<str>, u32)>,
}

impl MessageArray {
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
        let key = |(text, revision): (&Rc<str>, u32)| (text.as_ptr(), revision);
        let known = self.identities.iter().skip(unchanged);
        let known = known.map(|(text, revision)| key((text, *revision)));
        let same = (rest.iter().zip(known.clone()))
            .take_while(|(message, known)| key(identify(message)) == *known)
            .count();
        let (start, mut rest) = (unchanged + same, rest.split_at(same).1);
        if rest.is_empty() && start == self.identities.len() {
            return;
        }

        // The messages after one that was annotated or erased keep their objects too, each used once.
        let mut places: HashMap<_, _> = known.skip(same).zip(start as u32..).collect();
        let places: Vec<_> = rest
            .iter()
            .map(|message| places.remove(&key(identify(message))))
            .collect();
        self.identities.truncate(start);
        self.identities.extend(
            rest.iter()
                .map(identify)
                .map(|(text, revision)| (text.clone(), revision)),
        );
        let mut pieces = Vec::new();
        for run in places.chunk_by(|a, b| a.map(|a| a + 1) == *b) {
            let messages = rest.split_off(..run.len()).unwrap_or_default();
            match run.first().copied().flatten() {
                Some(at) => pieces.push(self.array.slice(at, at + run.len() as u32).into()),
                None => pieces.extend(messages.chunks(BATCH).map(&convert)),
            }
        }
        self.array = spliced(&self.array, start, pieces);
    }
}

#[derive(Default)]
pub struct Snapshots {
    latest: JsValue,
    /// Of the activity, its messages and its draft, when `latest` was made.
    versions: Option<[u32; 3]>,
    messages: MessageArray,
    draft: Option<(u32, DraftView)>,
    /// The fields of `latest` but the draft, as the core gave them and as objects.
    fields: Record,
    objects: Record,
}

impl Snapshots {
    /// `own` gives the front end's own fields. `error` is null or true: the facade has the error.
    pub fn take(
        &mut self,
        activity: &Activity,
        update_messages: &dyn Fn(&mut MessageArray),
        own: &dyn Fn() -> Record,
    ) -> JsValue {
        let state = activity.state();
        let versions = [state.version, state.messages_version, state.draft_version];
        let [version, messages_version, draft_version] = self
            .versions
            .replace(versions)
            .unwrap_or(versions.map(|version| !version));
        let mut has_changed = draft_version != state.draft_version;
        if messages_version != state.messages_version {
            update_messages(&mut self.messages);
        }
        if version != state.version {
            let retry = state.retry.as_ref().map(|retry| {
                Record::new()
                    .with("cause", opaque(retry.cause.clone().into()))
                    .with("at", retry.at)
                    .with("attempt", u64::from(retry.number))
            });
            let fields = Record::new()
                .with("messages", opaque(self.messages.array.clone().into()))
                .with("status", state.status.as_str())
                .with("error", state.has_failed.then_some(true))
                .with("retry", retry)
                .overlay(own());
            // News of the messages may turn out to be none, as when no other tab has added any.
            let is_only_news = version.wrapping_sub(messages_version)
                == state.version.wrapping_sub(state.messages_version);
            if !is_only_news || fields != self.fields {
                has_changed = true;
                self.convert(fields);
            }
        }
        if has_changed {
            self.draft
                .take_if(|(number, _)| *number != state.draft_number || state.draft.is_none());
            let draft = state.draft.as_ref().map(|draft| {
                self.draft
                    .get_or_insert_with(|| (state.draft_number, DraftView::new(draft)))
                    .1
                    .update(draft)
            });
            self.latest = with_draft(&self.latest, draft.unwrap_or(&JsValue::NULL));
        }
        self.latest.clone()
    }

    fn convert(&mut self, fields: Record) {
        let mut objects = Record::new();
        for (key, value) in fields.iter() {
            let object: Value = if value == self.fields.get(key) {
                self.objects.take(key)
            } else {
                opaque(js(value.clone()))
            };
            objects.push(key.to_owned(), object);
        }
        (self.latest, self.objects, self.fields) = (js(objects.clone()), objects, fields);
    }
}
