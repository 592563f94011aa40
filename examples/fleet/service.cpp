// A stand-in for a service. Its second version, built with -DVERSION=2, parses three times as long.
#ifndef VERSION
#define VERSION 1
#endif

[[gnu::always_inline]] inline void work(long steps) {
  while (steps-- > 0) asm volatile("");
}

[[gnu::noinline]] void parse_request() { work(VERSION == 1 ? 1'000'000 : 3'000'000); }
[[gnu::noinline]] void look_up() { work(3'500'000); }
[[gnu::noinline]] void render_reply() { work(2'000'000); }

int main() {
  for (int request = 0; request < 400; ++request) {
    parse_request();
    look_up();
    render_reply();
  }
  return 0;
}
