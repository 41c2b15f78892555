# Writes OUTPUT, which defines package::BuildFingerprint as a hash of the files listed in LIST.

file(STRINGS ${LIST} paths)
set(hashes "")
foreach(path IN LISTS paths)
  file(SHA256 ${path} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 hash "${hashes}")
string(SUBSTRING ${hash} 0 16 low)
string(SUBSTRING ${hash} 16 16 high)
file(WRITE ${OUTPUT} "#include \"package/format.h\"

twite::Digest twite::package::BuildFingerprint() { return {0x${low}, 0x${high}}; }
")
