// Does a fixed amount of work, after the same to warm up.
import java.util.*;

public class Timed {
  static long fib(int n) {
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
  }

  static long work() {
    long sum = 0;
    for (int round = 0; round < 100; round++) {
      Map<Integer, Integer> seen = new TreeMap<>();
      for (int i = 0; i < 10000; i++) seen.merge(i * 7919 % 1009, 1, Integer::sum);
      sum += fib(30) + seen.size();
    }
    return sum;
  }

  public static void main(String[] arguments) {
    long sum = work();
    long start = System.nanoTime();
    sum += work();
    System.out.println("took " + (System.nanoTime() - start) / 1e9 + " " + sum);
  }
}
