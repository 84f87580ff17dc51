//! The waits between exchanges.

use chatkeep::{
    base::error::{Kind, Result},
    sync::{DAMAGED, Next, Pace, Report},
};

fn polled(had_work: bool) -> Result<Report> {
    Ok(Report {
        has_pulled: true,
        had_work,
        ..Report::default()
    })
}

/// The shortest waits for the next poll, in seconds, after each of `count` polls that find nothing.
fn idle_waits(pace: &mut Pace, count: usize, is_watched: bool) -> Vec<f64> {
    let wait = |_| f64::from(pace.after(&polled(false), is_watched, 0).poll.unwrap()) / 900.0;
    (0..count).map(wait).collect()
}

#[test]
fn polls_slow_down_while_nothing_happens_and_most_when_nobody_looks() {
    let mut pace = Pace::default();
    assert_eq!(
        idle_waits(&mut pace, 6, true),
        [4.0, 8.0, 16.0, 32.0, 60.0, 60.0]
    );
    assert_eq!(
        idle_waits(&mut pace, 5, false),
        [120.0, 240.0, 480.0, 600.0, 600.0]
    );
    assert_eq!(pace.after(&polled(true), false, 0).poll, Some(1800));
    assert_eq!(pace.after(&polled(true), false, 399).poll, Some(2199));
}

#[test]
fn a_push_leaves_the_planned_poll_standing() {
    let pushed = Report {
        had_work: true,
        ..Report::default()
    };
    assert_eq!(
        Pace::default().after(&Ok(pushed), true, 0),
        Next {
            poll: None,
            after_change: Some(500)
        }
    );
}

#[test]
fn changes_wait_for_the_poll_after_a_failure_unless_it_concerns_one_chat() {
    let wait = |outcome| Pace::default().after(&outcome, true, 0).after_change;
    assert_eq!(wait(Err(Kind::RateLimited.error("no"))), None);
    let failure = Some(DAMAGED.error("no"));
    assert_eq!(
        wait(Ok(Report {
            failure,
            ..Report::default()
        })),
        Some(500)
    );
}
