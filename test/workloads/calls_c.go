// Go calls C, which calls back. Then goroutines grow their stacks.
package main

/*
extern void goCallback(void);
static __attribute__((noinline)) void c_hot(void) {
	// It uses the frame pointer's register for something else.
	for (long i = 0; i < 1500000000; i++) __asm__ volatile("" ::: "rbp");
}
static __attribute__((noinline)) void c_entry(void) {
	c_hot();
	goCallback();
	__asm__ volatile("");
}
*/
import "C"

var sink int

//export goCallback
//go:noinline
func goCallback() {
	for i := 0; i < 1000000000; i++ {
		sink += i
	}
}

//go:noinline
func viaC() { C.c_entry() }

//go:noinline
func deep(n int) int {
	var pad [64]int
	pad[n%64] = n
	if n == 0 {
		return 0
	}
	return deep(n-1) + pad[3]
}

func main() {
	viaC()
	done := make(chan int)
	for i := 0; i < 20000; i++ {
		go func() { done <- deep(100) }()
		<-done
	}
}
