// The subcommands. Each lives in the file of its name under cli/commands/.
#pragma once

#include "cli/command_line.h"

namespace twite::cli {

void AddRunCommand(CommandLine& line);
void AddBenchCommand(CommandLine& line);
void AddInspectCommand(CommandLine& line);
void AddCheckCommand(CommandLine& line);
void AddCompareCommand(CommandLine& line);
void AddDevicesCommand(CommandLine& line);
void AddCompileCommand(CommandLine& line);
void AddSimCommand(CommandLine& line);
void AddPackCommand(CommandLine& line);
void AddUnpackCommand(CommandLine& line);  // Also in pack.cc.

}  // namespace twite::cli
