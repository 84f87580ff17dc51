use futures_lite::future::BoxedLocal;

use super::{Latch, Task};

/// Starts all the tasks at once through `spawn`. It ends only when every one has, with the first failure.
pub fn all<T: 'static>(
    spawn: impl Fn(BoxedLocal<()>),
    tasks: Vec<Task<'static, T>>,
) -> Task<'static, Vec<T>> {
    let start = |task: Task<'static, T>| {
        let (latch, outcome) = Latch::new();
        spawn(Box::pin(async { latch.settle(task.await) }));
        outcome
    };
    let running: Vec<_> = tasks.into_iter().map(start).collect();
    Box::pin(async {
        let mut outcomes = Vec::new();
        for task in running {
            outcomes.push(task.await);
        }
        outcomes.into_iter().collect()
    })
}
