// 300 threads, one after another, that each run for 0.8 ms on one CPU and 0.8 ms on another.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <time.h>

static cpu_set_t allowed;

static double cpu_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void* hop(void* unused) {
  for (int cpu = 0, stays = 0; stays < 2; cpu = (cpu + 1) % CPU_SETSIZE) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    sched_setaffinity(0, sizeof only, &only);
    for (const double end = cpu_seconds() + 0.0008; cpu_seconds() < end;) continue;
    stays++;
  }
  return unused;
}

int main(void) {
  sched_getaffinity(0, sizeof allowed, &allowed);
  for (int i = 0; i < 300; i++) {
    pthread_t thread;
    pthread_create(&thread, NULL, hop, NULL);
    pthread_join(thread, NULL);
  }
}
