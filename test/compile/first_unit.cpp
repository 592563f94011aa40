#include "whole_engine.hpp"

const void* events_in_second_unit();

// A definition that is not inline fails the link, and a table that is per unit fails this.
int main() try {
  return events_in_second_unit() == &opcore::detail::generic_events() ? 0 : 1;
} catch (const std::exception&) {
  return 2;
}
