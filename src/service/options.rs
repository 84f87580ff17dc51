//! The options that a turn is asked with, and how a later way of asking finds them again.

use std::{collections::HashMap, rc::Rc};

use super::{Service, request::TOOL_CHOICE};
use crate::{
    base::value::{Record, Value},
    chat::{Entry, Message, Redo, RequestRow, StoredOptions},
    model::request::without_credentials,
};

/// The schema that a reply must fit.
#[derive(Clone, PartialEq)]
pub struct OutputSchema {
    pub json: Value,
    /// The app holds a Standard Schema under this number. Without one, the JSON Schema decides.
    pub number: Option<u64>,
}

#[derive(Clone, Default, PartialEq)]
pub struct TurnOptions {
    /// The options for the provider. They are laid over the service's.
    pub request: Record,
    pub output: Option<OutputSchema>,
}

/// What one way of asking changes of its turn's options.
#[derive(Clone, Default)]
pub struct OptionChanges {
    /// These replace the turn's options of the same names. One that is undefined removes the turn's.
    pub request: Record,
    pub output: OutputChange,
}

#[derive(Clone, Default)]
pub enum OutputChange {
    #[default]
    Keep,
    Remove,
    Replace(OutputSchema),
}

/// The options that this tab has stored only in part, by the message or request that holds that part.
#[derive(Default)]
pub(super) struct Remembered(HashMap<Holder, TurnOptions>);

/// The id of a message and, for a request for another version of it, the way of that.
type Holder = (Option<Rc<str>>, Option<&'static str>);

impl OptionChanges {
    pub fn is_empty(&self) -> bool {
        self.request.is_empty() && matches!(self.output, OutputChange::Keep)
    }
}

impl TurnOptions {
    pub fn is_empty(&self) -> bool {
        self.request.is_empty() && self.output.is_none()
    }

    pub fn changed(mut self, changes: &OptionChanges) -> Self {
        let removed = changes
            .request
            .iter()
            .filter(|(_, value)| value.is_undefined());
        let removed: Vec<_> = removed.map(|(name, _)| name).collect();
        self.request = self.request.overlay(changes.request.clone());
        self.request.remove(&removed);
        match &changes.output {
            OutputChange::Keep => {}
            OutputChange::Remove => self.output = None,
            OutputChange::Replace(schema) => self.output = Some(schema.clone()),
        }
        self
    }

    /// The changes that lay these options over others.
    pub fn into_changes(self) -> OptionChanges {
        OptionChanges {
            request: self.request,
            output: self
                .output
                .map_or(OutputChange::Keep, OutputChange::Replace),
        }
    }

    fn stored(&self) -> StoredOptions {
        let mut request = without_credentials(&self.request);
        // Added tools are not stored, and a server refuses to force one that it was not given.
        if !self.request.get("tools").is_nullish() {
            request.remove(&TOOL_CHOICE);
        }
        StoredOptions {
            request,
            output: self.output.as_ref().map(|output| output.json.clone()),
        }
    }

    /// A file may have come from anywhere, so it can set no more than this release would have stored.
    fn of_stored(stored: StoredOptions) -> Self {
        Self {
            request: without_credentials(&stored.request),
            output: stored
                .output
                .map(|json| OutputSchema { json, number: None }),
        }
    }
}

impl Remembered {
    /// Gives the part of `options` that `holder` is to store, and keeps the rest.
    fn keep(&mut self, holder: Holder, options: &TurnOptions) -> StoredOptions {
        let stored = options.stored();
        match TurnOptions::of_stored(stored.clone()) == *options {
            true => self.0.remove(&holder),
            false => self.0.insert(holder, options.clone()),
        };
        stored
    }

    /// Gives all of the options, unless another tab has replaced them or this one never had them.
    fn recall(&self, holder: &Holder, stored: StoredOptions) -> TurnOptions {
        let whole = self.0.get(holder).filter(|whole| whole.stored() == stored);
        whole
            .cloned()
            .unwrap_or_else(|| TurnOptions::of_stored(stored))
    }
}

fn holder_of(request: &RequestRow) -> Holder {
    let redo = request.redo.filter(|_| !request.changes_message());
    (request.message.clone(), redo.map(Redo::as_str))
}

impl Service {
    /// The options that this message holds itself.
    pub(super) fn options_of(&self, message: &Message) -> TurnOptions {
        let holder = (Some(message.id.clone()), None);
        let recall = |stored| self.remembered.borrow().recall(&holder, stored);
        message.options().map(recall).unwrap_or_default()
    }

    /// The options that are in force at the message `id`.
    pub(super) fn options_at(&self, id: Option<&str>) -> TurnOptions {
        let holder = id.and_then(|id| self.chat.tree().options_holder(id).cloned());
        holder
            .map(|holder| self.options_of(&holder))
            .unwrap_or_default()
    }

    pub(super) fn options_at_head(&self) -> TurnOptions {
        self.options_at(self.chat.tree().head().as_deref())
    }

    /// The options of the last request on this branch, even if that was for another version and came to nothing.
    pub(super) fn options_last_asked(&self) -> TurnOptions {
        match self.chat.tree().unmet_request() {
            Some(unmet) => self.options_of_request(unmet),
            None => self.options_at_head(),
        }
    }

    pub(super) fn options_of_request(&self, request: &RequestRow) -> TurnOptions {
        let remembered = self.remembered.borrow();
        remembered.recall(&holder_of(request), request.options.clone())
    }

    /// Gives the message these options to hold.
    pub(super) fn with_options(&self, message: Message, options: &TurnOptions) -> Message {
        let holder = (Some(message.id.clone()), None);
        let stored = self.remembered.borrow_mut().keep(holder, options);
        Message {
            details: stored.stamp(&message.details),
            ..message
        }
    }

    /// The row which says that `message` is asked about with these options.
    pub(super) fn request_entry(
        &self,
        message: Option<Rc<str>>,
        redo: Option<Redo>,
        options: &TurnOptions,
    ) -> Entry {
        let mut request = RequestRow {
            message,
            redo,
            options: StoredOptions::default(),
        };
        request.options = self
            .remembered
            .borrow_mut()
            .keep(holder_of(&request), options);
        Entry::Request(request)
    }

    /// The row that puts these options in force at the head, unless they are already.
    pub(super) fn entry_for_head(&self, options: &TurnOptions) -> Option<Entry> {
        let head = self.chat.tree().head()?;
        (self.options_at(Some(&head)) != *options)
            .then(|| self.request_entry(Some(head), None, options))
    }
}
