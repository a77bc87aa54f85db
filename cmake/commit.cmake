# Run by firtune_stamp_commit: writes OUTPUT, where it has changed, with the commit that ROOT is at.
execute_process(COMMAND git -C "${ROOT}" describe --always --dirty --abbrev=12 --exclude=*
                OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT commit)
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT "${OUTPUT}" CONTENT "namespace ft {
const char* built_commit() { return \"${commit}\"; }
}  // namespace ft
")
