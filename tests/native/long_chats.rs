//! A long chat that is opened with `last`.

use chatkeep::{
    base::error::Kind,
    chat::{Entry, Message, Role},
    model::request::ContextWindow,
    service::{branches, editing},
};

use crate::support::{
    CHAT, World,
    service::{Tab, started},
    value,
};

/// The entries of a chat whose messages are `m000000` and so on.
pub fn many_messages(count: usize) -> Vec<Entry> {
    let message = |number: usize| {
        let (id, role) = (
            format!("m{number:06}"),
            [Role::User, Role::Assistant][number % 2],
        );
        Message::with_id(
            id.as_str().into(),
            role,
            format!("{id} {}", "Kelp Bay ".repeat(8)).into(),
            1000.0,
        )
        .into()
    };
    (0..count).map(message).collect()
}

fn world_with(count: usize) -> World {
    let world = World::new();
    world
        .run(world.service_chat().write(many_messages(count)))
        .unwrap();
    world
}

fn ids(tab: &Tab) -> Vec<String> {
    tab.service()
        .chat
        .shown()
        .iter()
        .map(|message| message.id.to_string())
        .collect()
}

#[test]
fn it_shows_the_end_and_more_when_asked() {
    let world = world_with(1000);
    let tab = world.tab_on(CHAT, Some(2));
    assert_eq!(
        (ids(&tab), tab.service().chat.has_earlier()),
        (vec!["m000998".into(), "m000999".into()], true)
    );
    world.wait(tab.service().load_earlier(500)).unwrap();
    assert_eq!((ids(&tab).len(), ids(&tab)[0].as_str()), (502, "m000498"));
    world.wait(tab.ask("q1")).unwrap();
    assert_eq!(
        ids(&tab)[0],
        "m000498",
        "a turn hides nothing that was shown"
    );
    world.wait(tab.service().load_earlier(500)).unwrap();
    assert_eq!(
        (ids(&tab), tab.service().chat.has_earlier()),
        (ids(&world.tab()), false)
    );
}

#[test]
fn what_would_give_a_part_as_the_whole_fails_until_all_is_loaded() {
    let world = world_with(1000);
    let tab = world.tab_on(CHAT, Some(2));
    let service = tab.service();
    let outcomes = || {
        let versions = branches::siblings(service, "m000001".into()).map(drop);
        [
            versions,
            editing::to_json(service).map(drop),
            service.chat.damage().map(drop),
        ]
        .map(|outcome| outcome.map_err(|error| error.kind()))
    };
    assert_eq!(outcomes(), [Err(Some(Kind::NotLoaded)); 3]);
    assert_eq!(
        branches::siblings(service, "m000999".into()).unwrap().len(),
        1
    );
    world.wait(service.load_earlier(1000)).unwrap();
    assert_eq!(outcomes(), [Ok(()); 3]);
}

#[test]
fn the_model_sees_what_it_would_have_seen() {
    let windows = [
        None,
        Some(value!({ "maxTokens": 900 })),
        Some(value!({ "maxTokens": 20_000 })),
        Some(value!({ "maxTokens": 900, "summarize": true })),
    ];
    for window in windows {
        let requests = [None, Some(2)].map(|last| {
            let world = world_with(1000);
            ["q1", "q2 tide", "q3"].map(|question| {
                let tab = world.tab_on(CHAT, last);
                tab.app.window.replace(
                    window
                        .clone()
                        .and_then(|window| ContextWindow::read(window).unwrap()),
                );
                world.wait(tab.ask(question)).unwrap();
                (
                    tab.app.model.requests.borrow().len(),
                    tab.app.model.last_texts(),
                )
            })
        });
        assert!(requests[0] == requests[1], "{window:?}");
    }
}

#[test]
fn an_edit_or_an_erasure_loads_the_message_that_it_needs() {
    let world = world_with(1000);
    let tab = world.tab_on(CHAT, Some(2));
    world
        .wait(started(editing::erase(tab.service(), "m000001".into())))
        .unwrap();
    assert_eq!(
        (
            world.disk.holders_of("m000001 Kelp"),
            ids(&world.tab()).len()
        ),
        (vec![], 999)
    );

    let tab = world.tab_on(CHAT, Some(2));
    world.wait(tab.edit("m000004".into(), "q1")).unwrap();
    assert_eq!(
        tab.app.model.last_texts().len(),
        world.tab().shown().len() - 1
    );
    assert!(tab.shown().ends_with(&["q1".into(), "a1".into()]));
    world
        .wait(started(branches::switch(tab.service(), "m000004".into())))
        .unwrap();
    assert_eq!(ids(&tab).last().unwrap(), "m000999");
}
