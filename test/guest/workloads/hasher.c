// hasher ALGORITHM MILLISECONDS: has the kernel hash blocks, so most time is spent in a module.
#include <linux/if_alg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../../workloads/work.h"
#include "pace.h"

NOINLINE bool hash_block(int hash) {
  static char block[32768];
  char digest[64];
  return write(hash, block, sizeof block) == sizeof block && read(hash, digest, sizeof digest) > 0;
}

int main(int count, char** words) {
  if (count != 3) return 2;
  struct sockaddr_alg address = {.salg_family = AF_ALG, .salg_type = "hash"};
  snprintf((char*)address.salg_name, sizeof address.salg_name, "%s", words[1]);
  const int algorithm = socket(AF_ALG, SOCK_SEQPACKET, 0);
  bool works = bind(algorithm, (struct sockaddr*)&address, sizeof address) == 0;
  const int hash = works ? accept(algorithm, NULL, NULL) : -1;
  for (long left = atol(words[2]); works && keep_going(&left);) works = hash_block(hash);
  if (!works) perror(words[1]);
  return !works;
}
