// filter NAME MILLISECONDS: sends packets to itself through a slow BPF socket filter called NAME.
// It prints a line once the filter is loaded.
#include <linux/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../workloads/work.h"
#include "pace.h"

static int load_filter(const char* name) {
  enum { divisions = 2000 };  // A socket has room for 20 KiB.
  // No loop, because the verifier would walk through every round of it.
  static struct bpf_insn code[divisions + 3];
  struct bpf_insn* next = code;
  *next++ = (struct bpf_insn){.code = BPF_LDX | BPF_MEM | BPF_W, .src_reg = BPF_REG_1};
  for (int i = 0; i < divisions; i++)
    *next++ = (struct bpf_insn){.code = BPF_ALU64 | BPF_DIV | BPF_K, .imm = 3};
  *next++ = (struct bpf_insn){.code = BPF_ALU64 | BPF_MOV | BPF_K};  // Drops the packet.
  *next = (struct bpf_insn){.code = BPF_JMP | BPF_EXIT};
  static union bpf_attr request;
  request.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
  request.insn_cnt = sizeof code / sizeof *code;
  request.insns = (uintptr_t)code;
  request.license = (uintptr_t) "MIT";
  snprintf(request.prog_name, sizeof request.prog_name, "%s", name);
  return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request);
}

NOINLINE bool send_packet(int to) { return write(to, "x", 1) == 1; }

int main(int count, char** words) {
  if (count != 3) return 2;
  const int program = load_filter(words[1]);
  int ends[2];
  bool works = program >= 0 && socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0 &&
               setsockopt(ends[1], SOL_SOCKET, SO_ATTACH_BPF, &program, sizeof program) == 0 &&
               puts("loaded") >= 0 && fflush(stdout) == 0;
  for (long left = atol(words[2]); works && keep_going(&left);) works = send_packet(ends[0]);
  if (!works) perror(words[1]);
  return !works;
}
