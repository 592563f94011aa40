(* A function and an operator, in OCaml. *)
let[@inline never] rec ( +! ) a n = if n = 0 then a else ( +! ) ((a * 3) + 1) (n - 1)

let[@inline never] sum_items n =
  let sum = ref 0 in
  for i = 1 to n do sum := (!sum * 7) + i done;
  !sum

let () = print_int (sum_items 100_000_000 + (1 +! 100_000_000))
