//! The chats' titles and metadata, as a search needs them. They are in the catalogue, and in no stored segment.

use std::{cell::OnceCell, collections::HashMap, rc::Rc};

use foldhash::fast::RandomState;

use super::index::{Place, Segment};
use crate::{
    base::value::Record,
    chat::About,
    library::{filter::Where, indexing::Indexer},
    store::{ListedChat, segment::Head},
};

struct Description {
    about: Rc<str>,
    /// Only a title that was set is searched. The default one is the start of a message.
    title: Option<Rc<str>>,
    metadata: OnceCell<Record>,
}

#[derive(Default)]
pub struct Described {
    chats: HashMap<Rc<str>, Description, RandomState>,
    /// The titles as a segment. It may have titles that have been removed since.
    titles: OnceCell<Option<Rc<Segment>>>,
}

impl Described {
    /// Takes in a chat that has changed or, with `None`, gone.
    pub fn update(&mut self, name: &Rc<str>, chat: Option<&ListedChat>) {
        let old = self.chats.remove(name);
        let Some(ListedChat { about, .. }) = chat else {
            return;
        };
        let old_title = old.as_ref().and_then(|old| old.title.clone());
        let new = old
            .filter(|old| old.about == *about)
            .unwrap_or_else(|| Description {
                about: about.clone(),
                title: About::title_in(about),
                metadata: OnceCell::new(),
            });
        if new.title.is_some() && new.title != old_title {
            self.titles.take();
        }
        self.chats.insert(name.clone(), new);
    }

    pub fn has(&self, name: &str) -> bool {
        self.chats.contains_key(name)
    }

    pub fn has_title(&self, name: &str) -> bool {
        self.chats
            .get(name)
            .is_some_and(|chat| chat.title.is_some())
    }

    pub fn meets(&self, name: &str, filter: &Where) -> bool {
        let accepts = |chat: &Description| {
            filter.accepts(|| {
                chat.metadata
                    .get_or_init(|| About::parse(&chat.about).metadata())
            })
        };
        self.chats.get(name).is_some_and(accepts)
    }

    pub fn titles(&self) -> Option<Rc<Segment>> {
        let index = || {
            let mut indexer = Indexer::default();
            for (name, Description { title, .. }) in &self.chats {
                title
                    .iter()
                    .for_each(|title| indexer.add_title(name.clone(), title));
            }
            let bytes = indexer.finish();
            Some(Rc::new(Segment {
                head: Head::read(&bytes)?,
                place: Place::Memory(bytes, Vec::new()),
            }))
        };
        self.titles.get_or_init(index).clone()
    }
}
