//! A reader who keeps a bookmark has the same messages as one who starts afresh, and is spared those
//! that it has seen.

use std::rc::Rc;

use chatkeep::{
    activity::Bookmark,
    chat::{Entry, Message, Role},
};
use fastrand::Rng;
use serde_json::json;

use crate::support::{World, asks, says, value};

#[derive(Default)]
struct Reader {
    mark: Bookmark,
    texts: Vec<Rc<str>>,
    spared: usize,
}

impl Reader {
    fn check(&mut self, read: impl Fn(&mut Bookmark) -> (usize, Vec<Rc<str>>)) {
        let (unchanged, rest) = read(&mut self.mark);
        self.spared += unchanged;
        self.texts.splice(unchanged.., rest);
        assert_eq!(self.texts, read(&mut Bookmark::default()).1);
    }
}

#[test]
fn in_a_service() {
    for seed in 0..100 {
        let (mut rng, world, mut reader) = (Rng::with_seed(seed), World::new(), Reader::default());
        let (tabs, mut ids) = (
            [world.service_chat(), world.service_chat()],
            Vec::<Rc<str>>::new(),
        );
        let read = |mark: &mut Bookmark| {
            let (unchanged, rest) = tabs[0].shown_since(mark);
            (
                unchanged,
                rest.iter().map(|message| message.content.clone()).collect(),
            )
        };
        for step in 0..60 {
            let (tab, id) = (&tabs[rng.usize(..2)], Rc::<str>::from(step.to_string()));
            let work = match rng.u8(..12) {
                0 => tab.write(vec![Entry::Head(rng.choice(&ids).cloned())]),
                1 => tab.restart(Vec::new(), None),
                2 => {
                    tab.set_preamble((0..rng.u8(..3)).map(|n| n.to_string().into()).collect());
                    tab.write(Vec::new())
                }
                _ => {
                    ids.push(id.clone());
                    tab.write(vec![
                        Message::with_id(id.clone(), Role::Assistant, id, 0.0).into(),
                    ])
                }
            };
            if rng.bool() {
                reader.check(read);
            }
            world.run(work).unwrap();
            if rng.bool() {
                world.run(tabs[0].follow()).unwrap();
                reader.check(read);
            }
        }
        assert!(reader.spared > 0, "seed {seed}");
    }
}

#[test]
fn in_a_session() {
    for seed in 0..100 {
        let (mut rng, world, mut reader) = (Rng::with_seed(seed), World::new(), Reader::default());
        let tabs = [world.session(), world.session()];
        let entity = tabs[0].entity();
        for step in 0..40 {
            match rng.u8(..10) {
                0 => drop(world.run(entity.load()).unwrap()),
                1 => {
                    let rows = json!([{ "role": "user", "content": format!("Assigned {step}") }]);
                    entity.set_messages(value!(rows)).unwrap();
                }
                _ => {
                    world.model.will_reply(says(&format!("Answer {step}")));
                    world
                        .send(&tabs[rng.usize(..2)], asks(&format!("Question {step}")))
                        .unwrap();
                }
            }
            reader.check(|mark| {
                entity.look(|chat| {
                    let (unchanged, rest) = chat.shown_since(mark, entity.generation());
                    (
                        unchanged,
                        rest.iter().map(|row| row.content.clone()).collect(),
                    )
                })
            });
        }
        assert!(reader.spared > 0, "seed {seed}");
    }
}
