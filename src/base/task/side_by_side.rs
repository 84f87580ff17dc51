//! Runs many tasks with a few under way at a time.

use std::{cell::RefCell, future::poll_fn, task::Poll};

use super::Task;
use crate::base::error::Result;

/// Gives what `work` made of each item, in their order. After a failure it starts no more, waits for those
/// under way, and gives that failure.
pub async fn side_by_side<Item, T>(
    at_once: usize,
    items: impl IntoIterator<Item = Item>,
    work: impl AsyncFn(Item) -> Result<T>,
) -> Result<Vec<T>> {
    let (work, results) = (&work, &RefCell::new(Vec::new()));
    let mut tasks = items.into_iter().enumerate().map(|(at, item)| {
        results.borrow_mut().push(None);
        Box::pin(async move {
            let result = work(item).await?;
            results
                .borrow_mut()
                .get_mut(at)
                .into_iter()
                .zip([result])
                .for_each(|(slot, result)| *slot = Some(result));
            Ok(())
        }) as Task<()>
    });
    run(at_once, &mut tasks).await?;
    Ok(results.take().into_iter().flatten().collect())
}

/// This part has no type parameters, so the wasm holds one copy of it.
async fn run<'a>(at_once: usize, tasks: &mut dyn Iterator<Item = Task<'a, ()>>) -> Result<()> {
    let (mut running, mut outcome) = (Vec::<Task<()>>::new(), Ok(()));
    poll_fn(|context| {
        let mut at = 0;
        loop {
            if outcome.is_ok() && running.len() < at_once {
                running.extend(tasks.next());
            }
            let Some(task) = running.get_mut(at) else {
                return if running.is_empty() {
                    Poll::Ready(())
                } else {
                    Poll::Pending
                };
            };
            match task.as_mut().poll(context) {
                Poll::Pending => at += 1,
                Poll::Ready(ended) => {
                    drop(running.remove(at));
                    outcome = outcome.clone().and(ended);
                }
            }
        }
    })
    .await;
    outcome
}
