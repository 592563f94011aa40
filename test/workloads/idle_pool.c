// Ten threads "parked" wait for work that never comes, while two threads "rival" take turns with a
// lock. Prints a line when all have started, and runs until it is killed.
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#include "work.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t work;

NOINLINE void* wait_for_work(void* unused) {
  sem_wait(&work);
  return unused;
}

NOINLINE void* contend(void* unused) {
  for (;;) {
    pthread_mutex_lock(&lock);
    usleep(20000);
    pthread_mutex_unlock(&lock);
    usleep(5000);
  }
  return unused;
}

int main(void) {
  sem_init(&work, 0, 0);
  for (int i = 0; i < 12; ++i) {
    pthread_t thread;
    pthread_create(&thread, NULL, i < 10 ? wait_for_work : contend, NULL);
    pthread_setname_np(thread, i < 10 ? "parked" : "rival");
  }
  puts("started");
  fflush(stdout);
  pause();
  return 0;
}
