// Calls whose number and length are known. Usage: probed SCENE [COUNT]
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif
#define NO_TAIL_CALL __asm__ volatile("")

static long count;
static volatile long sink;

KEPT void counted_leaf(void) { ++sink; }
KEPT void never_called(void) { sink += 2; }

KEPT void* first_caller(void* unused) {
  for (long i = 0; i < count * 3 / 5; ++i) counted_leaf();
  return unused;
}

KEPT void* second_caller(void* unused) {
  for (long i = count * 3 / 5; i < count; ++i) counted_leaf();
  return unused;
}

static void threads(void) {
  pthread_t both[2];
  if (pthread_create(&both[0], NULL, first_caller, NULL) != 0 ||
      pthread_create(&both[1], NULL, second_caller, NULL) != 0)
    abort();
  for (int i = 0; i < 2; ++i) pthread_join(both[i], NULL);
}

static long nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

KEPT void timed_nap(int milliseconds) {
  usleep(1000 * milliseconds);
  NO_TAIL_CALL;
}

// Prints how long each call took as its caller sees it.
static void naps(void) {
  for (long i = 0; i < count; ++i) {
    const long before = nanoseconds();
    timed_nap(i == 0 ? 80 : 10);
    printf("%ld\n", nanoseconds() - before);
  }
}

KEPT void descend(int depth) {
  depth == 0 ? timed_nap(10) : descend(depth - 1);
  NO_TAIL_CALL;
}

static void recursion(void) {
  const long before = nanoseconds();
  for (long i = 0; i < count; ++i) descend(9);
  printf("%ld\n", nanoseconds() - before);
}

void (*volatile nap_pointer)(int) = timed_nap;
KEPT void tail_within(void) { timed_nap(5); }
KEPT void tail_to_library(void) { usleep(5000); }
KEPT void tail_through_pointer(void) { nap_pointer(5); }
KEPT void tail_unseen(void) { usleep(1); }
void (*volatile unseen_pointer)(void) = tail_unseen;

KEPT int tail_odd(long n);
KEPT int tail_even(long n) { return n == 0 ? 1 : tail_odd(n - 1); }
KEPT int tail_odd(long n) { return n == 0 ? 0 : tail_even(n - 1); }

KEPT void tail_calls(void) {
  for (long i = 0; i < count; ++i) {
    tail_within();
    tail_to_library();
    tail_through_pointer();
    unseen_pointer();
    sink = tail_even(9);
  }
}

static jmp_buf way_out;
KEPT void may_jump_out(long i) {
  if (i % 2 != 0) longjmp(way_out, 1);
  timed_nap(1);
  NO_TAIL_CALL;
}

static void jumps(void) {
  for (volatile long i = 0; i < count; ++i)
    if (setjmp(way_out) == 0) may_jump_out(i);
}

static ucontext_t contexts[2];
KEPT void switch_from(int self) {
  swapcontext(&contexts[self], &contexts[1 - self]);
  NO_TAIL_CALL;
}

static void partner(void) {
  for (;;) switch_from(1);
}

static void coroutines(void) {
  static char stack[65536];
  getcontext(&contexts[1]);
  contexts[1].uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  makecontext(&contexts[1], partner, 0);
  for (long i = 0; i < count; ++i) switch_from(0);
}

static void calls_in_turn(void) {
  for (long i = 0; i < count; ++i) {
    counted_leaf();
    sched_yield();
  }
}

// Eight processes in four generations share one CPU, and end at different times.
static void forks(void) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  for (int i = 0; i < 3; ++i) {
    if (fork() < 0) abort();
    calls_in_turn();
  }
  while (wait(NULL) > 0) calls_in_turn();
}

// The recorder is stopped meanwhile, so its buffers overflow.
static void flood(void) {
  kill(getppid(), SIGSTOP);
  for (long i = 0; i < count; ++i) counted_leaf();
  kill(getppid(), SIGCONT);
}

// Each line of input asks for the calls, and gets the function's first byte as an answer.
static void on_cue(void) {
  for (char line[8]; fgets(line, sizeof line, stdin) != NULL; fflush(stdout)) {
    threads();
    printf("%02x\n", *(volatile unsigned char*)counted_leaf);
  }
}

static int compare(const void* a, const void* b) { return strcmp(a, b); }

// Uses a good part of the C library.
static void library(void) {
  char words[64][24];
  for (int i = 0; i < 64; ++i) snprintf(words[i], sizeof *words, "%.5g", 1e6 / (i * 37 % 64 + 1));
  qsort(words, 64, sizeof *words, compare);
  for (int i = 0; i < 64; ++i) printf("%s %a\n", words[i], strtod(words[i], NULL));
  threads();
}

int main(int argc, char** argv) {
  const struct {
    const char* name;
    void (*play)(void);
  } scenes[] = {{"threads", threads},       {"naps", naps},   {"recursion", recursion},
                {"tail_calls", tail_calls}, {"jumps", jumps}, {"coroutines", coroutines},
                {"forks", forks},           {"flood", flood}, {"on_cue", on_cue},
                {"library", library}};
  count = argc > 2 ? atol(argv[2]) : 10;
  for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; ++i)
    if (strcmp(argv[1], scenes[i].name) == 0) scenes[i].play();
  return 0;
}
