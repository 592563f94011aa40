// Something to profile: counts the words of a made-up text, and finds the most frequent one.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

// Plain structs keep the function names in a report short.
struct text {
  std::vector<std::string> words;
};
struct census {
  std::map<std::string, int> counts;
};

[[gnu::noinline]] text make_text(std::size_t length) {
  text made;
  for (std::uint64_t random = 1; made.words.size() < length;) {
    std::string& word = made.words.emplace_back();
    while (word.size() < 4) {
      random = random * 6364136223846793005U + 1;
      word += static_cast<char>('a' + (random >> 33U) % 16);
    }
  }
  return made;
}

[[gnu::noinline]] census count_words(const text& of) {
  census found;
  for (const std::string& word : of.words) ++found.counts[word];
  return found;
}

[[gnu::noinline]] int highest_count(const census& of) {
  int highest = 0;
  for (const auto& entry : of.counts) highest = std::max(highest, entry.second);
  return highest;
}

int main() {
  const int highest = highest_count(count_words(make_text(4'000'000)));
  std::printf("The most frequent word occurs %d times.\n", highest);
}
