// usage: heap SCENE [SCALE]. Allocates amounts that test_heap.py knows.
#include <dlfcn.h>
#include <malloc.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cfenv>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string_view>
#include <thread>
#include <vector>

#ifdef __clang__
#define SITE extern "C" [[gnu::noinline]]
#else
#define SITE extern "C" [[gnu::noipa]]
#endif

template <class T>
T* kept(T* block) {
  asm volatile("" : : "r"(block) : "memory");
  return block;
}

// It leaks on purpose, and frees with realloc.
// NOLINTBEGIN(clang-analyzer-unix.Malloc,*.NewDeleteLeaks,*.portability.UnixAPI)
long scale = 1;
std::array<void*, 400'000> blocks;

SITE void churn() {
  for (long i = 0; i < 20'000 * scale; ++i) std::free(kept(std::malloc(100)));
}
SITE void hold() {
  for (long i = 0; i < 1000 * scale; ++i) blocks[i] = new char[1000];  // held
}
SITE void big() { std::free(kept(std::calloc(300'000, scale))); }
SITE void leak() {
  for (long i = 0; i < 1000 * scale; ++i) kept(std::malloc(200));
}
SITE void known() {
  churn();
  hold();
  big();
  for (long i = 0; i < 1000 * scale; ++i) delete[] static_cast<char*>(blocks[i]);
  leak();
  churn();
  kept(&scale);
}

struct alignas(256) aligned {
  std::array<char, 512> content;
};

// Each allocates 1024 bytes twice, and frees one of them.
#define FORM(name, allocate, release) \
  SITE void form_##name() {           \
    kept(allocate);                   \
    auto* block = kept(allocate);     \
    release;                          \
    kept(&scale);                     \
  }
[[gnu::always_inline]] inline void* posix_block() {
  void* block = nullptr;
  return posix_memalign(&block, 64, 1024) == 0 ? block : nullptr;
}
using kibibyte = std::array<char, 1024>;
using pair = std::array<aligned, 2>;
FORM(malloc, std::malloc(1024), std::free(block))
FORM(calloc, std::calloc(4, 256), std::free(block))
FORM(realloc, std::realloc(kept<void>(nullptr), 1024), kept(std::realloc(block, 0)))
FORM(reallocarray, reallocarray(kept<void>(nullptr), 2, 512), std::free(block))
FORM(posix_memalign, posix_block(), std::free(block))
FORM(aligned_alloc, std::aligned_alloc(128, 1024), std::free(block))
FORM(memalign, memalign(128, 1024), std::free(block))
FORM(valloc, valloc(1024), std::free(block))
FORM(new, new kibibyte, delete block)
FORM(array, new char[1024], delete[] block)
FORM(nothrow, new (std::nothrow) kibibyte, operator delete(block, std::nothrow))
FORM(aligned, new pair, delete block)
FORM(aligned_array, new (std::nothrow) aligned[2], delete[] block)

SITE void forms() {
  for (auto form : {form_malloc, form_calloc, form_realloc, form_reallocarray, form_posix_memalign,
                    form_aligned_alloc, form_memalign, form_valloc, form_new, form_array,
                    form_nothrow, form_aligned, form_aligned_array})
    form();
}

// These end in tail calls.
SITE void* first_owner() { return std::malloc(3000); }
SITE void* grower(void* block) {
  blocks[0] = block;
  return std::realloc(block, 70'000);  // grown
}
SITE void* delegate(void* block) { return grower(block); }
SITE void* survivor() { return kept(std::malloc(5000)); }
SITE void resizing() {
  delegate(first_owner());
  if (std::realloc(survivor(), SIZE_MAX / 2) != nullptr) std::abort();
}

SITE void produce(long first) {
  for (long i = first; i < first + 10'000; ++i) blocks[i] = std::malloc(64);
}
SITE void threads() {
  for (const bool frees : {false, true}) {
    std::vector<std::thread> all;
    for (long i = 0; i < 8; ++i)
      all.emplace_back([=] {
        if (!frees) return produce(10'000 * i);
        for (long at = i; at < 80'000; at += 8) std::free(blocks[at]);
      });
    for (std::thread& each : all) each.join();
    // A thread that ends frees more than a block, so the peak could else be before the last few.
    if (!frees) big();
  }
}

SITE void* inherited() { return kept(std::malloc(7000)); }
SITE void in_child() { kept(std::malloc(11'000)); }
SITE void before_exec() { kept(std::malloc(13'000)); }
SITE void forks() {
  void* block = inherited();
  for (long i = 0; i < scale; ++i) {
    if (fork() == 0) {
      std::free(block);
      in_child();
      _exit(0);
    }
    wait(nullptr);
  }
  std::free(block);
  before_exec();
  execl("/proc/self/exe", "heap", "resizing", nullptr);
}

SITE void descend(long depth) {
  std::array<char, 1000> locals;
  depth != 0 ? descend(depth - 1) : leak();
  kept(locals.data());
}
SITE void on_fiber() { leak(); }
SITE void stacks() {
  descend(150);
  ucontext_t home;
  ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack = {std::malloc(1 << 20), 0, 1 << 20};
  fiber.uc_link = &home;
  makecontext(&fiber, on_fiber, 0);
  swapcontext(&home, &fiber);
}

// Prints what a program can notice of its allocator.
SITE void manners() {
  std::printf("dlerror %d\n", dlerror() != nullptr);
  dlopen("no-such-library", RTLD_NOW);
  std::feclearexcept(FE_ALL_EXCEPT);
  errno = EDOM;
  churn();
  delete kept(new int);
  std::printf("errno %d, flags %d, ", errno, std::fetestexcept(FE_ALL_EXCEPT));
  std::printf("%s\n", dlerror());
  std::printf("%zu %p ", malloc_usable_size(std::malloc(100)), std::calloc(SIZE_MAX / scale, 2));
  std::printf("%d %d\n", errno, dup(0));
  std::set_new_handler([] {
    std::puts("handler");
    std::set_new_handler(nullptr);
  });
  try {
    kept(new char[SIZE_MAX / 4 / scale]);
  } catch (const std::bad_alloc& failure) {
    std::puts(failure.what());
  }
  leak();
}

// Allocates and frees far more than the channel holds, once there is a line of input.
SITE void on_cue() {
  hold();
  std::puts("ready");
  std::fflush(stdout);
  std::getchar();
  for (int i = 0; i < 10; ++i) churn();
  for (long i = 0; i < 1000 * scale; ++i) delete[] static_cast<char*>(blocks[i]);
  std::puts("done");
}

int main(int count, char** words) {
  if (count > 2) scale = std::atol(words[2]);
  using named = std::pair<const char*, void (*)()>;
  for (const auto& [name, scene] : {named{"known", known},
                                    {"forms", forms},
                                    {"resizing", resizing},
                                    {"threads", threads},
                                    {"forks", forks},
                                    {"stacks", stacks},
                                    {"manners", manners},
                                    {"on_cue", on_cue}})
    if (std::string_view{words[1]} == name) scene();
}
// NOLINTEND(clang-analyzer-unix.Malloc,*.NewDeleteLeaks,*.portability.UnixAPI)
