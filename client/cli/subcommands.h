// The arguments and flags of each subcommand.
#pragma once

#include <CLI/CLI.hpp>

#include "client/cli/commands.h"

namespace nearwell::cli {

// Adds every subcommand to `app`. Parsing fills in `arguments`, and sets `command` to the chosen
// one.
void AddSubcommands(CLI::App& app, Arguments& arguments, Command& command);

// Formats the help footer for `commands`, which has one on each line.
std::string FormatExamples(std::string_view commands);

}  // namespace nearwell::cli
