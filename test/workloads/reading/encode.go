// Spends its time in the standard library, through generated wrappers and inlined calls.
package main

import (
	"encoding/json"
	"sort"
)

type order struct {
	Number int
	Name   string
}

func main() {
	orders := make([]order, 30000)
	for round := 0; round < 30; round++ {
		for i := range orders {
			orders[i] = order{i * 7919 % 10007, "name"}
		}
		sort.Slice(orders, func(i, j int) bool { return orders[i].Number < orders[j].Number })
		if _, err := json.Marshal(orders); err != nil {
			panic(err)
		}
	}
}
