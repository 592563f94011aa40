// Truth: decode takes twice as long as encode. All three coroutines are inlined into main.
use std::future::Future;
use std::hint::black_box;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

#[inline(always)]
fn burn(n: u64) {
    let mut x = 0u64;
    for i in 0..black_box(n) {
        x = black_box(x + i);
    }
}

async fn decode(n: u64) { burn(2 * n) }
async fn encode(n: u64) { burn(n) }
async fn handle(n: u64) { decode(n).await; encode(n).await }

struct Idle;
impl Wake for Idle {
    fn wake(self: Arc<Self>) {}
}

fn main() {
    let waker = Waker::from(Arc::new(Idle));
    let mut dice = 1u64;
    for _ in 0..6000 {
        dice = dice.wrapping_mul(6364136223846793005).wrapping_add(1);
        let mut task = handle(30_000 + (dice >> 33) % 60_000);
        let pinned = unsafe { std::pin::Pin::new_unchecked(&mut task) };
        let _ = black_box(pinned.poll(&mut Context::from_waker(&waker)));
    }
}
