#[inline(never)]
fn leak() {
    std::mem::forget(keep(Vec::<u8>::with_capacity(123_456)));
}

#[inline(never)]
fn zeroed() {
    drop(keep(vec![0u8; 654_321]));
}

#[inline(never)]
fn keep(bytes: Vec<u8>) -> Vec<u8> {
    unsafe { std::ptr::read_volatile(&bytes.as_ptr()) };
    bytes
}

fn main() {
    leak();
    zeroed();
}
