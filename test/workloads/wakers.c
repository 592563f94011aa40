// Each thread waits in a function of its own, for one kind of waker. The first reads its input.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <pthread.h>
#include <unistd.h>

#define SITE __attribute__((noinline, used))

static int ends[2], receiver, sender;
static char byte;

SITE static void* awaits_pipe(void* none) { return byte = (char)read(ends[0], &byte, 1), none; }
SITE static void* awaits_packet(void* none) { return byte = (char)read(receiver, &byte, 1), none; }
SITE static void* awaits_timer(void* none) { return byte = (char)usleep(300000), none; }
SITE static void awaits_exit(pthread_t other) { byte = (char)pthread_join(other, NULL); }
SITE static void awaits_input(void) { byte = (char)read(0, &byte, 1); }
SITE static void writes_to_pipe(void) { byte = (char)write(ends[1], "x", 1); }
SITE static void sends_packet(void) { byte = (char)write(sender, "x", 1); }

SITE static void* helper(void* none) {
  pthread_setname_np(pthread_self(), "helper");
  usleep(300000);
  sends_packet();
  sleep(3);  // The recorder has then stored the start of the waits that this thread ends.
  writes_to_pipe();
  return none;
}

int main(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  receiver = socket(AF_INET, SOCK_DGRAM, 0);
  sender = socket(AF_INET, SOCK_DGRAM, 0);
  if (pipe(ends) || bind(receiver, &address, size) || getsockname(receiver, &address, &size) ||
      connect(sender, &address, size))
    return 1;
  void* (*const jobs[])(void*) = {helper, awaits_pipe, awaits_packet, awaits_timer};
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, jobs[i], NULL);
  awaits_input();
  awaits_exit(threads[0]);
  for (int i = 1; i < 4; ++i) pthread_join(threads[i], NULL);
}
