// Runs two generated functions at one address, 50% each, and names them through libopagent.
// A third stretch runs there after the second was unloaded, and so has no name.
#include <opagent.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

// push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret
static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
                                     0xcf, 0x75, 0xfb, 0x5d, 0xc3};

int main(void) {
  op_agent_t agent = op_open_agent();
  unsigned char* memory =
      mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (agent == NULL || op_major_version() != 1 || op_close_agent(NULL) != -1) return 1;
  for (size_t i = 0; i < sizeof code; i++) memory[i] = code[i];
  void (*run)(long) = (void (*)(long))memory;
  const struct debug_line_info lines[] = {{(unsigned long)memory, 7, "loop.script"}};

  int failed = op_write_native_code(agent, "jit_first", (uint64_t)memory, memory, sizeof code);
  failed |= op_write_debug_line_info(agent, memory, 1, lines);
  run(600000000);
  failed |= op_write_native_code(agent, "jit_second", (uint64_t)memory, NULL, sizeof code);
  run(600000000);
  failed |= op_unload_native_code(agent, (uint64_t)memory);
  run(100000000);
  printf("%d\n", getpid());
  return failed | op_close_agent(agent);
}
