// Fails if the two copies of engine_unit.cpp have a table each, and not one between them.
static int units = 0;
static int tables = 0;

bool note_table(const void* address) noexcept {
  static const void* last = nullptr;
  ++units;
  if (address != last) ++tables;
  last = address;
  return true;
}

int main() { return units == 2 && tables == 1 ? 0 : 1; }
