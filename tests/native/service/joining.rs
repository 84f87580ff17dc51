//! Joining copies of a chat is commutative, associative and idempotent, and loses nothing.

use super::calls::waiting;
use chatkeep::{
    base::value::Record,
    chat::{About, ChatCopy, Committed, Edit},
    model::Role,
    service::{branches, editing, tools::decisions::Decision},
};
use fastrand::Rng;

use crate::support::{World, asks, says, service::started};

type ChatLog = Vec<u8>;

/// The file `a` once it has what `b` has, under one name for the copy.
pub fn join(a: &[u8], b: &[u8]) -> ChatLog {
    let (read, end) = (
        |file: &[u8]| ChatCopy::read(file.to_vec()).unwrap(),
        Committed {
            length: a.len() as u64,
            mid_line: false,
        },
    );
    let joined = match read(a)
        .join(end, read(b), "new".into(), &"owner".into(), false)
        .unwrap()
        .0
    {
        Edit::None => a.to_vec(),
        Edit::Append(more) => [a, &more].concat(),
        Edit::Rewrite(file) => file,
    };
    read(&joined).into_file("copy".into()).unwrap()
}

/// A device with a clock of its own, which may be behind, and a copy of `file`.
fn device(file: &[u8], rng: &mut Rng) -> World {
    let world = if file.is_empty() {
        World::new()
    } else {
        World::with_chat(file)
    };
    world.runtime.random.set(rng.u32(..1 << 30));
    world.pass(rng.choice([0.0, 0.0, 500.0, 1e6]).unwrap());
    world
}

/// The file after some more use of a service, and the ids of the questions that were asked and erased.
fn used_by_service(
    file: &[u8],
    rng: &mut Rng,
    asked: &mut Vec<String>,
    erased: &mut Vec<String>,
) -> ChatLog {
    let world = device(file, rng);
    let tab = world.tab();
    for step in 0..rng.usize(1..6) {
        let (shown, text) = (tab.service().chat.shown(), format!("q{}x", rng.u32(..)));
        let any = rng.choice(&shown).cloned();
        let question = any.clone().filter(|message| message.role == Role::User);
        match (if step == 0 { 0 } else { rng.u8(..9) }, any, question) {
            (1, _, Some(old)) => world
                .wait(tab.edit(old.id.clone(), text.as_str()))
                .map(|()| asked.push(text))
                .unwrap(),
            (2, _, Some(old)) => world
                .wait(started(editing::erase(tab.service(), old.id.clone())))
                .map(|_| erased.push(old.content.split(' ').next().unwrap().into()))
                .unwrap(),
            (3, Some(any), _) => world
                .wait(editing::annotate(
                    tab.service(),
                    any.id.clone(),
                    Record::new().with("vote", rng.u64(..3)),
                ))
                .unwrap(),
            (4, Some(any), _) => {
                let other = branches::siblings(tab.service(), any.id.clone())
                    .unwrap()
                    .remove(0);
                world
                    .wait(started(branches::switch(tab.service(), other)))
                    .map(drop)
                    .unwrap();
            }
            (5, ..) => waiting(&tab, true)
                .into_iter()
                .for_each(|id| world.wait(tab.decide(id, Decision::Approve(None))).unwrap()),
            (6, ..) => world
                .wait(tab.enqueue(&text))
                .map(|()| asked.push(text))
                .unwrap(),
            _ => world
                .wait(tab.ask(&format!(
                    "{text} {}",
                    rng.choice(["", "tide", "book"]).unwrap()
                )))
                .map(|_| asked.push(text))
                .unwrap(),
        }
    }
    world.raw_chat().unwrap()
}

/// Turns of one `generation` may share a millisecond, but no turn has that of one which its device had seen.
fn used_by_session(file: &[u8], generation: u8, rng: &mut Rng, asked: &mut Vec<String>) -> ChatLog {
    let world = device(file, rng);
    world.pass(generation.into());
    let session = world.session();
    for _ in 0..rng.usize(1..4) {
        let text = format!("q{}x", rng.u32(..));
        world.pass(rng.choice([4.0, 4.0, 300.0]).unwrap());
        world.model.will_reply(says(&text.replace('q', "a")));
        world.send(&session, asks(&text)).unwrap();
        asked.push(text);
    }
    world.raw_chat().unwrap()
}

/// Gives the three joined.
fn assert_laws([a, b, c]: &[ChatLog; 3]) -> ChatLog {
    let text = |file: &ChatLog| String::from_utf8(file.clone()).unwrap();
    let (ab, all) = (join(a, b), join(&join(a, b), c));
    assert_eq!(text(&ab), text(&join(b, a)), "commutative");
    assert_eq!(text(&all), text(&join(a, &join(b, c))), "associative");
    for part in [a, b, c, &ab, &all] {
        assert_eq!(text(&join(&all, part)), text(&all), "idempotent");
    }
    all
}

#[test]
fn a_services_copies() {
    for seed in 0..60 {
        println!("seed {seed}");
        let (rng, asked, erased) = (&mut Rng::with_seed(seed), &mut Vec::new(), &mut Vec::new());
        let start = used_by_service(b"", rng, asked, erased);
        let [a, b] = [(); 2].map(|()| used_by_service(&start, rng, asked, erased));
        let c = used_by_service(
            &if rng.bool() { join(&a, &start) } else { start },
            rng,
            asked,
            erased,
        );
        let copies = [a, b, c];
        let all = assert_laws(&copies);
        let text = String::from_utf8(all.clone()).unwrap();
        for question in asked.iter() {
            assert_eq!(
                text.contains(question),
                !erased.contains(question),
                "{question}"
            );
        }

        let mut lines: Vec<&str> = copies
            .iter()
            .flat_map(|copy| str::from_utf8(copy).unwrap().lines())
            .map(str::trim)
            .collect();
        let repeats: Vec<&str> = lines.iter().copied().filter(|_| rng.bool()).collect();
        lines.extend(repeats);
        rng.shuffle(&mut lines[1..]);
        let shuffled = (lines.join("\n") + "\n").into_bytes();
        assert_eq!(
            String::from_utf8(join(&shuffled, &shuffled)).unwrap(),
            text,
            "shuffled and repeated"
        );

        let (joined, unsorted) = (device(&all, rng), World::with_chat(&shuffled));
        let tab = joined.tab();
        assert!(tab.service().chat.damage().unwrap().is_empty());
        assert_eq!(
            unsorted.tab().shown(),
            tab.shown(),
            "a row that comes before its parent waits for it"
        );
        assert_eq!(
            &*joined.wait(tab.ask("q1")).unwrap().message.unwrap().content,
            "a1"
        );
        assert!(
            tab.app.tool.started.borrow().is_empty(),
            "no call of another copy is started"
        );
    }
}

#[test]
fn a_sessions_copies() {
    for seed in 0..150 {
        println!("seed {seed}");
        let (rng, asked) = (&mut Rng::with_seed(seed), &mut Vec::new());
        let start = used_by_session(b"", 0, rng, asked);
        let [a, b] = [(); 2].map(|()| used_by_session(&start, 1, rng, asked));
        let c = used_by_session(
            &if rng.bool() { join(&a, &b) } else { start },
            2,
            rng,
            asked,
        );
        let rows = World::with_chat(&assert_laws(&[a, b, c]))
            .session()
            .entity()
            .transcript();
        let text = |row: &Record| row.get("content").as_str().unwrap().to_owned();
        assert!(
            rows.chunks(2)
                .all(|turn| text(&turn[0]).replace('q', "a") == text(&turn[1])),
            "turns stay whole"
        );
        let mut questions: Vec<_> = rows.iter().step_by(2).map(text).collect();
        questions.sort();
        asked.sort();
        assert_eq!(questions, *asked);
    }
}

#[test]
fn titles_and_metadata() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let [a, b, c] = [(); 3].map(|()| {
            let mut about = About::default();
            for _ in 0..rng.usize(..5) {
                about.set(
                    rng.choice(["title", "metadata.pin", "metadata.tag"])
                        .unwrap(),
                    rng.choice([None, Some("x"), Some("y")]).unwrap().into(),
                    rng.u8(..4).into(),
                );
            }
            about.to_record()
        });
        let join = |a: &Record, b: &Record| {
            let mut joined = About::read(&a.clone().into());
            joined.join(About::read(&b.clone().into()));
            joined.to_record()
        };
        assert_eq!(join(&a, &b), join(&b, &a), "seed {seed}");
        assert_eq!(
            join(&join(&a, &b), &c),
            join(&a, &join(&b, &c)),
            "seed {seed}"
        );
        assert_eq!(join(&a, &a), a, "seed {seed}");
    }
}
