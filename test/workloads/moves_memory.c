// Spends its time in the C library's memmove, whose code has a name for memcpy too.
#include <string.h>
static char block[1 << 16];
int main(int count, char** words) {
  for (int i = 0; i < 200000; i++) memmove(block + 64, block, sizeof block - 64 * (size_t)count);
  return block[100] == words[0][0];
}
