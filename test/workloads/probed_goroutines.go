// Goroutines that outgrow their stacks, move between threads, and panic.
package main

import (
	"fmt"
	"sync"
	"time"
)

//go:noinline
func climb(depth int) int {
	var ballast [100]int
	ballast[depth%100] = depth
	if depth == 0 {
		time.Sleep(10 * time.Millisecond)
		return 0
	}
	return climb(depth-1) + ballast[(depth*7)%100] + 1
}

//go:noinline
func fail() { panic("as planned") }

//go:noinline
func survive() {
	defer func() { _ = recover() }()
	fail()
}

func main() {
	var all sync.WaitGroup
	results := make([]int, 8)
	for i := range results {
		all.Add(1)
		go func(slot *int) {
			defer all.Done()
			survive()
			*slot = climb(199)
		}(&results[i])
	}
	all.Wait()
	fmt.Println(results)
}
