// usage: migrating_fiber THREADS. One fiber with a deep stack, which one or two threads take turns
// to run. leaf_a runs only under job_a, and leaf_b only under job_b.
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <ucontext.h>

#include "work.h"

static ucontext_t fiber, schedulers[2];
static sem_t turns[2];
static volatile int current, is_done;
static int threads;
volatile uint64_t sink;

NOINLINE void leaf_a(void) { sink = churn(100000000) + 1; }
NOINLINE void leaf_b(void) { sink = churn(100000000) + 2; }

NOINLINE void descend(int depth, void (*leaf)(void)) {
  volatile char pad[256];
  pad[0] = (char)depth;
  if (depth != 0) {
    descend(depth - 1, leaf);
  } else {
    swapcontext(&fiber, &schedulers[current]);
    leaf();
    swapcontext(&fiber, &schedulers[current]);
  }
  sink += (uint64_t)pad[0];
}

NOINLINE void job_a(void) {
  descend(400, leaf_a);
  sink++;
}

NOINLINE void job_b(void) {
  descend(400, leaf_b);
  sink--;
}

NOINLINE void run_fiber(void) {
  for (int i = 0; i < 4; i++) {
    job_a();
    job_b();
  }
  is_done = 1;
}

static void* work(void* turn) {
  const int own = (int)((sem_t*)turn - turns);
  while (!is_done) {
    sem_wait(turn);
    current = own;
    if (!is_done) swapcontext(&schedulers[own], &fiber);
    sem_post(&turns[(own + 1) % threads]);
  }
  return NULL;
}

int main(int count, char** words) {
  static char stack[1 << 20];
  threads = count == 2 ? atoi(words[1]) : 1;
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  fiber.uc_link = &schedulers[0];
  makecontext(&fiber, run_fiber, 0);
  sem_init(&turns[0], 0, 1);
  sem_init(&turns[1], 0, 0);
  pthread_t other;
  if (threads == 2) pthread_create(&other, NULL, work, &turns[1]);
  work(&turns[0]);
}
