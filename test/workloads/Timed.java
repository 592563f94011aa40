// Does a fixed amount of work for each line of input.
import java.util.*;

public class Timed {
  static long fib(int n) {
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
  }

  static long work() {
    long sum = 0;
    for (int round = 0; round < 3; round++) {
      Map<Integer, Integer> seen = new TreeMap<>();
      for (int i = 0; i < 10000; i++) seen.merge(i * 7919 % 1009, 1, Integer::sum);
      sum += fib(30) + seen.size();
    }
    return sum;
  }

  public static void main(String[] arguments) {
    for (Scanner input = new Scanner(System.in); input.hasNextLine(); input.nextLine()) {
      long start = System.nanoTime();
      long sum = work();
      System.out.println("took " + (System.nanoTime() - start) / 1e9 + " " + sum);
    }
  }
}
