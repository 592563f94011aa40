// Parses, copies and prints JSON with nlohmann::json, whose names run to thousands of characters.
#include <cstdio>
#include <nlohmann/json.hpp>

int main() {
  nlohmann::json rows;
  nlohmann::ordered_json ordered;
  for (int i = 0; i < 20000; ++i) {
    rows.push_back({{"id", i}, {"name", std::to_string(i)}, {"scores", {i * 0.5, i % 7, true}}});
    if (i < 2000) ordered[std::to_string(i)] = {i, "text"};
  }
  std::size_t size = 0;
  for (int round = 0; round < 6; ++round) {
    const std::string text = rows.dump(round % 2);
    size += nlohmann::json::parse(text).size() + nlohmann::ordered_json::parse(text).size();
    size += nlohmann::json::from_cbor(nlohmann::json::to_cbor(rows)).size() + ordered.dump().size();
  }
  std::printf("%zu\n", size);
}
