// x86-64 functions on which a careless probe miscounts, or changes the result.
#include <stdio.h>

#define FUNCTION(name, code)                                                                       \
  __asm__(".text\n.globl " #name "\n.type " #name ",@function\n" #name ":\n" code "\n.size " #name \
          ",.-" #name)

// The loop's head is the function's first instruction.
FUNCTION(odd_loop, "dec %rdi; jnz odd_loop; ret");
// The same, and it leaves through a pointer.
FUNCTION(odd_loop_and_leave, "dec %rdi; jnz odd_loop_and_leave; jmp *%rsi");
FUNCTION(odd_empty, "ret");
// The kernel cannot step the first instruction.
FUNCTION(odd_atomic, "lock incq (%rdi); ret");
// Its table reads as four return instructions.
FUNCTION(odd_table, "mov 1f(%rip), %eax; ret; 1: .long 0xc3c3c3c3");
// So does this one, which another function reads.
FUNCTION(odd_holder, "ret; held: .long 0xc3c3c3c3");
FUNCTION(odd_reader, "mov held(%rip), %eax; ret");
FUNCTION(trap_at_once, "ud2");

void odd_loop(long);
void odd_loop_and_leave(long, void (*)(void));
void odd_empty(void);
void odd_atomic(long*);
unsigned odd_table(void);
void odd_holder(void);
unsigned odd_reader(void);

static void nothing(void) {}
void (*volatile leaver)(long, void (*)(void)) = odd_loop_and_leave;

int main(void) {
  long sum = 0;
  for (int i = 0; i < 50; ++i) {
    odd_loop(5);
    leaver(5, nothing);
    odd_empty();
    odd_atomic(&sum);
    odd_holder();
    sum += odd_table();
    sum += odd_reader();
  }
  printf("%ld\n", sum);
  return 0;
}
