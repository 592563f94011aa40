// The definitions of opcore::compiled that draw on a terminal.
#include <opcore/formats/detail/browser/session.hpp>
#include <opcore/formats/detail/terminal/live_table.hpp>
