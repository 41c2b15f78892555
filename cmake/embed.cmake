# Writes text files into a C++ source that defines codegen::Assets().
#
#   cmake -DROOT=folder -DFILES=relative/a.h|relative/b.h -DOUTPUT=assets.cc -P embed.cmake

string(REPLACE "|" ";" files "${FILES}")
set(entries "")
foreach(file IN LISTS files)
  file(READ "${ROOT}/${file}" text)
  string(REPLACE "../include/" "" file "${file}")
  string(APPEND entries "      {\"${file}\", R\"twite_asset(${text})twite_asset\"},\n")
endforeach()

file(WRITE "${OUTPUT}" "#include \"codegen/assets.h\"

namespace twite::codegen {

std::span<const Asset> Assets() {
  static constexpr Asset kAssets[] = {
${entries}  };
  return kAssets;
}

}  // namespace twite::codegen
")
