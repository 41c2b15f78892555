#include "cli/commands.h"

int main(int argc, char** argv) {
  twite::cli::CommandLine line;
  AddRunCommand(line);
  AddBenchCommand(line);
  AddInspectCommand(line);
  AddCheckCommand(line);
  AddCompareCommand(line);
  AddDevicesCommand(line);
  AddPackCommand(line);
  AddUnpackCommand(line);
  AddCompileCommand(line);
  AddSimCommand(line);
  return static_cast<int>(line.Run(argc, argv));
}
