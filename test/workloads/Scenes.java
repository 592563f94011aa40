// usage: Scenes SCENE SECONDS
import java.net.URL;
import java.net.URLClassLoader;
import java.util.*;
import java.util.stream.*;
import java.util.zip.Deflater;

public class Scenes {
  static long end;
  static long sink;

  static boolean goesOn() {
    return System.nanoTime() < end;
  }

  static long three(long x, int rounds) {
    for (int i = 0; i < rounds; i++) x = x * x * x * x * x + 3; // longer
    return x;
  }

  static long one(long x, int rounds) {
    for (int i = 0; i < rounds; i++) x = x * x * x * x * x + 3;
    return x;
  }

  static long both(long x, int rounds) {
    return one(three(x, 3 * rounds), rounds);
  }

  static long fib(int n) {
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
  }

  static int collections() {
    Map<String, Integer> seen = new HashMap<>();
    for (int i = 0; i < 100000; i++) seen.merge("k" + (i % 20000), 1, Integer::sum);
    return seen.size()
        + new Random(1).ints(100000).boxed().sorted().collect(Collectors.toList()).size();
  }

  static int compress(byte[] data) {
    Deflater deflater = new Deflater();
    deflater.setInput(data);
    deflater.finish();
    int size = deflater.deflate(new byte[2 * data.length]);
    deflater.end();
    return size;
  }

  static long descend(int depth) {
    if (depth > 0) return descend(depth - 1) + 1;
    while (goesOn()) sink += fib(25);
    return 0;
  }

  // It is compiled, since it is called often.
  static long dive(int depth) {
    if (depth > 0) return dive(depth - 1) + 1;
    for (int i = 0; i < 1000000; i++) sink = sink * sink + 3;
    return 0;
  }

  public static class A {
    public static int spin(int x) {
      for (int i = 0; i < 10000000; i++) x = x * x + i;
      return x;
    }
  }

  public static class B {
    public static int spin(int x) {
      for (int i = 0; i < 10000000; i++) x = x * x + i;
      return x;
    }
  }

  // The class is loaded and unloaded again and again, so the next one gets its addresses.
  static void reload(String name) throws Exception {
    URL[] here = {Scenes.class.getProtectionDomain().getCodeSource().getLocation()};
    for (long until = System.nanoTime() + 300000000; System.nanoTime() < until; System.gc())
      try (URLClassLoader loader = new URLClassLoader(here, null)) {
        sink += (int) loader.loadClass(name).getMethod("spin", int.class).invoke(null, 3);
      }
  }

  static int onlyA() throws Exception {
    reload("Scenes$A");
    return 0;
  }

  static int onlyB() throws Exception {
    reload("Scenes$B");
    return 0;
  }

  static void nap() throws InterruptedException {
    Thread.sleep(20);
  }

  public static void main(String[] arguments) throws Exception {
    end = System.nanoTime() + (long) (Double.parseDouble(arguments[1]) * 1e9);
    byte[] data = new byte[200000];
    new Random(1).nextBytes(data);
    // Rounds of one length could keep step with the samples.
    Random dice = new Random(1);
    System.out.println("running");
    while (goesOn()) {
      switch (arguments[0]) {
        case "split" -> sink = both(sink + 1, 3000 + dice.nextInt(4000));
        case "mixed" -> sink += fib(32) + collections() + compress(data);
        case "deep" -> descend(2000);
        case "deeper" -> dive(6000);
        case "reload" -> sink += onlyA() + onlyB();
        default -> nap();
      }
    }
  }
}
