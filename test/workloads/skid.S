// Never run. Its labels are places for made-up samples.
	.text
	.globl _start
	.type _start, @function
_start:
	.cfi_startproc
	.cfi_undefined rip
	call outer
in_start:
	hlt
	.cfi_endproc
	.size _start, . - _start

	.type outer, @function
outer:
	.cfi_startproc
	sub $24, %rsp
	.cfi_def_cfa_offset 32
before_call:
	nop
	call inner
after_call:
	nop
later:
	add $24, %rsp
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
	.size outer, . - outer

	.type inner, @function
inner:
	.cfi_startproc
	push %rbx
	.cfi_def_cfa_offset 16
in_inner:
	pop %rbx
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
	.size inner, . - inner

	.type unrelated, @function
unrelated:
	.cfi_startproc
	ret
	.cfi_endproc
	.size unrelated, . - unrelated
