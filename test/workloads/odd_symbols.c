// Assembly as people write it: a function with neither size nor type, a label inside a sized
// function, and code that has no symbol at all, right after a function of one jump.
__asm__(
    ".text\n"
    "bare_loop: dec %rdi; jnz bare_loop; ret\n"
    ".type sized_loop, @function\n"
    "sized_loop: nop\n"
    "inner_label: dec %rdi; jnz inner_label; ret\n"
    ".size sized_loop, . - sized_loop\n"
    ".type only_jumps, @function\n"
    "only_jumps: jmp .Lnameless\n"
    ".size only_jumps, . - only_jumps\n"
    ".Lnameless: dec %rdi; jnz .Lnameless; ret\n");

void bare_loop(long count);
void sized_loop(long count);
void only_jumps(long count);

__attribute__((noinline)) void _internal_name(long count) {  // NOLINT(bugprone-reserved-identifier)
  while (count-- > 0) __asm__ volatile("");
}
void public_name(long count) __attribute__((weak, alias("_internal_name")));

int main(void) {
  bare_loop(200000000);
  sized_loop(200000000);
  only_jumps(200000000);
  public_name(200000000);
  return 0;
}
