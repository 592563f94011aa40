// Compiles as it is. With -DMISUSE the compiler must print the text behind each "error:".
#include <opcore/analysis/aggregate.hpp>
#include <opcore/analysis/policies.hpp>
#include <opcore/analysis/samples.hpp>
#include <opcore/model/memory_source.hpp>

struct no_symbols {
  static std::optional<opcore::symbol> find_symbol(const opcore::image& /*owner*/,
                                                   opcore::file_offset /*at*/) {
    return {};
  }
};

struct policy_without_label {
  static int key(const opcore::sample_view& /*taken*/) { return 0; }
};

void use(opcore::memory_source& source, no_symbols& table) {
  opcore::aggregate(opcore::samples(source, table), opcore::by::symbol);
#ifdef MISUSE
  opcore::samples(table, table);    // error: SampleSource<Source>
  opcore::samples(source, source);  // error: SymbolTable<Table>
  opcore::aggregate(opcore::samples(source, table),
                    policy_without_label{});       // error: AggregationPolicy<Policy>
  opcore::file_offset{} == opcore::elf_address{};  // error: link_space
#endif
}
