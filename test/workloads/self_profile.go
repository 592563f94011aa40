// Writes cpu.pb.gz, heap.pb.gz and, in the format before profile.proto, heap.txt with Go's own
// profiler. Truth: hoard holds 64 blocks of 1 MiB, and step is inlined into spin.
package main

import (
	"context"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
)

var (
	kept [64][]byte
	sink uint64
)

func step(x uint64) uint64 {
	for range 1000 {
		x = x*6364136223846793005 + 1
	}
	return x
}

//go:noinline
func spin() {
	for range 400000 {
		sink = step(sink)
	}
}

//go:noinline
func hoard() {
	for i := range kept {
		kept[i] = make([]byte, 1<<20)
	}
}

func write(name string, fill func(*os.File) error) {
	file, err := os.Create(name)
	if err == nil {
		err = fill(file)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	runtime.MemProfileRate = 1
	hoard()
	runtime.GC()
	write("heap.pb.gz", func(f *os.File) error { return pprof.Lookup("heap").WriteTo(f, 0) })
	write("heap.txt", func(f *os.File) error { return pprof.Lookup("heap").WriteTo(f, 1) })
	runtime.MemProfileRate = 0
	write("cpu.pb.gz", func(f *os.File) error { return pprof.StartCPUProfile(f) })
	pprof.Do(context.Background(), pprof.Labels("thread", "spinner"), func(context.Context) { spin() })
	pprof.StopCPUProfile()
}
