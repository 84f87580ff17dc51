use std::rc::Rc;

use chatkeep::{base::error::Kind, files::Table, session::Session};
use futures_lite::future::{yield_now, zip};

use crate::support::{CHAT, World, asks, says, value};

fn remembering(world: &World) -> Rc<Session> {
    world.session_with(value!({ "chatFileName": CHAT }))
}

/// Holds one turn and its job, and gives the data of the job's request.
fn turn_and_job(world: &World, session: &Rc<Session>, question: &str, note: &str) -> String {
    world.model.will_reply(says("Fine"));
    world.model.will_reply(says(note));
    world.send(session, asks(question)).unwrap();
    world.run(session.entity().settle_memory()).unwrap();
    let requests = world.model.requests.borrow();
    requests.last().unwrap()[1]
        .get("content")
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn a_job_gets_the_note_and_only_the_rows_since_even_in_the_same_millisecond() {
    let world = World::new();
    let session = remembering(&world);
    turn_and_job(&world, &session, "I sail", "Sails.");
    let second = turn_and_job(&world, &session, "I bake", "Sails and bakes.");
    assert!(second.contains("Sails.") && second.contains("I bake") && !second.contains("I sail"));

    let after_reload = turn_and_job(&world, &remembering(&world), "I row", "Rows.");
    assert!(after_reload.contains("I row") && !after_reload.contains("I bake"));
}

#[test]
fn a_request_does_not_grow_with_the_chat() {
    let row = format!(
        "{{\"role\":\"user\",\"content\":\"{}\"}}\n",
        "x".repeat(5000)
    );
    let world = World::with_chat(row.repeat(200).as_bytes());
    let request = turn_and_job(&world, &remembering(&world), "newest", "Note.");
    assert!(request.contains("newest") && request.len() < 20_000);
}

#[test]
fn up_to_three_layers_of_quoting_are_taken_off() {
    let quoted = |layers| {
        (0..layers).fold("Sails.".to_owned(), |note, _| {
            serde_json::json!(note).to_string()
        })
    };
    for (layers, left) in [(0, 0), (3, 0), (4, 1)] {
        let world = World::new();
        let session = remembering(&world);
        turn_and_job(&world, &session, "I sail", &quoted(layers));
        assert_eq!(
            world.run(session.entity().memory()).unwrap().as_deref(),
            Some(&*quoted(left))
        );
    }
}

#[test]
fn a_hung_job_times_out_and_the_chat_goes_on() {
    let world = World::new();
    let session = remembering(&world);
    world.model.will_reply(says("Fine"));
    world.model.will_hang();
    world.send(&session, asks("I sail")).unwrap();
    let wait = async {
        while world.model.requests.borrow().len() < 2 {
            yield_now().await;
        }
        world.pass(30_000.0);
    };
    let (outcome, ()) = world.run(zip(session.entity().settle_memory(), wait));
    assert_eq!(outcome.unwrap_err().kind(), Some(Kind::MemoryTimeout));
    assert!(turn_and_job(&world, &session, "I bake", "Note.").contains("I sail"));
}

#[test]
fn a_note_never_outlives_its_chat_wherever_the_deletion_falls() {
    for delay in 0..40 {
        let world = World::new();
        let session = remembering(&world);
        world.model.will_reply(says("Fine"));
        world.model.will_reply(says("Sails."));
        world.send(&session, asks("I sail")).unwrap();
        let delete = async {
            for _ in 0..delay {
                yield_now().await;
            }
            world
                .store()
                .delete(Table::chats(), vec![CHAT.into()])
                .await
                .unwrap();
        };
        world
            .run(zip(session.entity().settle_memory(), delete))
            .0
            .unwrap();
        assert!(
            world
                .run(world.store().keys(Table::memories()))
                .unwrap()
                .is_empty(),
            "{delay}"
        );
    }
}

#[test]
fn a_note_is_asked_for_where_its_turn_went_and_in_no_special_form() {
    let world = World::new();
    let session = remembering(&world);
    (0..2).for_each(|_| world.model.will_reply(says("Fine")));
    let request = serde_json::json!({ "model": "private", "store": false, "provider": { "zdr": true }, "response_format": {}, "max_tokens": 5 });
    world
        .send(
            &session,
            value!({ "message": { "content": "I sail" }, "request": request }),
        )
        .unwrap();
    world.run(session.entity().settle_memory()).unwrap();
    assert_eq!(
        value!(world.model.options.borrow()[1]),
        value!({ "model": "private", "store": false, "provider": { "zdr": true } })
    );
}

#[test]
fn a_refusal_or_a_cut_answer_leaves_the_note_as_it_was() {
    for answer in [
        value!({ "message": { "content": "Sai" }, "doneReason": "length" }),
        value!({ "message": { "refusal": "I cannot help" } }),
    ] {
        let world = World::new();
        let session = remembering(&world);
        turn_and_job(&world, &session, "I sail", "Sails.");
        world.model.will_reply(says("Fine"));
        world.model.will_reply(answer);
        world.send(&session, asks("I bake")).unwrap();
        world.run(session.entity().settle_memory()).unwrap();
        assert_eq!(
            world.run(session.entity().memory()).unwrap().as_deref(),
            Some("Sails.")
        );
    }
}
