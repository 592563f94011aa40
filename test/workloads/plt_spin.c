// Spends 200 ms inside the PLT stub of strlen, by pointing the stub's table slot at the stub.
// Whether an ordinary stub ever gets a sample depends on the processor. x86-64 only.
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

struct __attribute__((packed)) jump {
  uint16_t opcode;
  int32_t distance;
};

void call_strlen(void);
__asm__(
    ".text; .type call_strlen, @function; call_strlen: .cfi_startproc; call strlen@PLT; ret; "
    ".cfi_endproc; .size call_strlen, . - call_strlen");

int main(void) {
  const char* call = (const char*)call_strlen;
  const char* stub = call + 5 + ((const struct jump*)(call - 1))->distance;
  const char* jump = stub;
  while (((const struct jump*)jump)->opcode != 0x25ff) jump++;
  char* slot = (char*)jump + 6 + ((const struct jump*)jump)->distance;
  mprotect(slot - (uintptr_t)slot % 4096, 4096, PROT_READ | PROT_WRITE);
  const struct sigaction leave = {.sa_handler = _exit};
  sigaction(SIGVTALRM, &leave, NULL);
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {0, 200000}}, NULL);
  *(const char* volatile*)slot = stub;
  call_strlen();
  return 1;
}
