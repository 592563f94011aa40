// x86-64 functions without unwind rules, each in a way that hand-written assembly has. All take a
// number of steps.
.macro function name
  .globl \name
  .type \name, @function
\name:
.endm
.macro spin
1: dec %rdi
  jnz 1b
.endm
  .text

// The entry's stack pointer is kept in a register.
function realigned
  sub $0x60, %rsp
  mov %rbx, (%rsp)
  mov %rsp, %rbx
  sub $0x7000, %rsp
  and $-4096, %rsp
  spin
  mov %rbx, %rsp
  mov (%rsp), %rbx
  add $0x60, %rsp
  ret
  .size realigned, . - realigned

// It is kept on the realigned stack, and the frame pointer holds data.
function spilled
  push %rbp
  mov %rsp, %rax
  and $-64, %rsp
  sub $128, %rsp
  mov %rax, 120(%rsp)
  mov $12345, %ebp
  spin
  mov 120(%rsp), %rsp
  pop %rbp
  ret
  .size spilled, . - spilled

// The only way on is a computed jump.
function computed
  push %rbx
  push %r12
  spin
  lea 2f(%rip), %rax
  jmp *%rax
2: pop %r12
  pop %rbx
  ret
  .size computed, . - computed

// It calls without a frame or an aligned stack.
function nested
  call spilled
  ret
  .size nested, . - nested

// It never returns, and the next function would.
function endless
  sub $24, %rsp
  spin
  xor %edi, %edi
  call exit@plt
  .size endless, . - endless

function neighbour
  ret
  .size neighbour, . - neighbour

  .section .note.GNU-stack, "", @progbits
