use chatkeep::base::task::Queue;
use futures_executor::block_on;
use futures_lite::future::poll_once;

#[test]
fn tickets_are_served_in_the_order_taken_and_may_leave_early() {
    let queue = Queue::default();
    let (first, second, third) = (queue.join(), queue.join(), queue.join());
    let mut third = Box::pin(third.served());
    assert!(block_on(poll_once(&mut third)).is_none());

    drop(second);
    assert!(block_on(poll_once(&mut third)).is_none());
    drop(block_on(first.served()));
    drop(block_on(poll_once(&mut third)).unwrap());
    assert!(queue.is_idle());
}
