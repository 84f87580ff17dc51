//! What must hold when a simulation has come to rest.

use std::collections::HashSet;

use chatkeep::model::Role;

use super::{KEY, Simulation};
use crate::support::service::Tab;

pub(super) fn check_all(simulation: &Simulation, tabs: &[Tab]) {
    let (world, reloaded) = (&simulation.world, simulation.world.tab());
    let shown = reloaded.shown();
    assert_eq!(shown.last().unwrap(), "a99", "the chat goes on: {shown:?}");
    assert!(
        tabs.iter()
            .all(|tab| tab.shown() == shown && tab.queued().is_empty()),
        "the tabs agree"
    );
    check_texts(simulation, &reloaded);
    check_branch(&reloaded);

    let mut started = HashSet::new();
    for tab in simulation.all_tabs.borrow().iter() {
        let runs = tab.app.tool.started.borrow();
        assert!(
            runs.iter().all(|(id, _)| started.insert(id.clone())),
            "a call ran twice"
        );
    }
    assert!(world.disk.holders_of(KEY).is_empty(), "no file has the key");
    assert!(
        !world.disk.holders_of("model of q99").is_empty(),
        "the scan finds what is stored"
    );
    assert!(
        world.runtime.logged.borrow().is_empty(),
        "{:?}",
        world.runtime.logged.borrow()
    );
}

/// Looks at the messages of every branch, in the order in which they joined the chat.
fn check_texts(simulation: &Simulation, tab: &Tab) {
    let (ledger, tree) = (simulation.ledger.borrow(), tab.service().chat.tree());
    let stored: Vec<_> = tree
        .messages()
        .map(|(message, _)| &*message.content)
        .collect();
    for text in &ledger.accepted {
        let count = stored.iter().filter(|own| *own == text).count();
        assert_eq!(count, 1, "{text} is stored once in {stored:?}");
    }
    for at in 0..2 {
        let sent = ledger.sent.iter().filter(|(_, tab)| *tab == at);
        let places = sent.filter_map(|(text, _)| stored.iter().position(|own| own == text));
        assert!(
            places.is_sorted(),
            "a tab's questions are in order in {stored:?}"
        );
    }
    for (message, _) in tree.messages() {
        if message.content.contains("a new message instead") {
            let call = message.call_id.as_ref().unwrap();
            assert!(
                ledger.seen_calls.contains(call),
                "only a call on show is set aside: {stored:?}"
            );
        }
    }
}

fn check_branch(tab: &Tab) {
    let (shown, mut open, mut asked) = (tab.shown(), Vec::new(), "");
    let messages = tab.service().chat.shown();
    for message in &messages {
        match message.role {
            Role::Tool => {
                let answered = open.extract_if(.., |id| Some(&*id) == message.call_id.as_ref());
                assert_eq!(answered.count(), 1, "one result for a call: {shown:?}");
            }
            Role::User => asked = message.content.split(' ').next().unwrap(),
            _ if !message.is_answer() || !message.details.get("extends").is_nullish() => {}
            _ => assert_eq!(
                message.content[1..],
                *asked.get(1..).unwrap_or_default(),
                "an answer follows its question: {shown:?}"
            ),
        }
        assert!(
            message.role != Role::User || open.is_empty(),
            "no question comes between a call and its result: {shown:?}"
        );
        open.extend(message.calls.iter().map(|call| call.id.clone()));
    }
}
