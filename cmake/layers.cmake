# firtune_layer(TARGET FOLDER [RECURSE] [EXCLUDE regex] [USES targets...] [NEEDS targets...])
#
# A static library of FOLDER's sources. Its include path holds a link to FOLDER and nothing else of the
# project, so a file can include another folder only if its target USES that folder's: the arrows between
# the folders are enforced by the compiler. NEEDS are libraries that its users do not see.
function(firtune_layer target folder)
  cmake_parse_arguments(ARG "RECURSE" "EXCLUDE" "USES;NEEDS" ${ARGN})
  set(glob GLOB)
  if(ARG_RECURSE)
    set(glob GLOB_RECURSE)
  endif()
  file(${glob} sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${folder}/*.cpp")
  if(ARG_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "${ARG_EXCLUDE}")
  endif()

  set(view "${PROJECT_BINARY_DIR}/layers/${target}")
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY "${view}/${parent}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}" "${view}/${folder}" SYMBOLIC)

  add_library(${target} STATIC ${sources})
  target_include_directories(${target} PUBLIC "${view}")
  target_link_libraries(${target} PUBLIC ${ARG_USES} PRIVATE ${ARG_NEEDS} firtune_warnings)
endfunction()

# firtune_unity(TARGETS...): compiles the sources of each folder together, since most of a small file's time
# goes to the templates that all of them instantiate. So private names must differ within such a folder.
# Generated files, and files with flags of their own, are still compiled alone.
function(firtune_unity)
  if(NOT FIRTUNE_UNITY)
    return()
  endif()
  foreach(target IN LISTS ARGN)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    # GCC takes an included source for a header, whose classes should not hold private types.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
      get_source_file_property(generated "${source}" GENERATED)
      if(NOT generated AND source MATCHES "([^/]+)/[^/]+$")
        set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${CMAKE_MATCH_1}")
      endif()
    endforeach()
  endforeach()
endfunction()

# firtune_embed(TARGET FUNCTION GLOBS...): gives TARGET a function that returns the text of those files.
function(firtune_embed target function)
  list(TRANSFORM ARGN PREPEND "${PROJECT_SOURCE_DIR}/" OUTPUT_VARIABLE globs)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" ${globs})
  list(TRANSFORM files PREPEND "${PROJECT_SOURCE_DIR}/" OUTPUT_VARIABLE inputs)
  list(JOIN files "," joined)
  set(output "${PROJECT_BINARY_DIR}/embedded/${function}.cpp")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DFILES=${joined}" "-DFUNCTION=${function}"
            "-DOUTPUT=${output}" -P "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
    DEPENDS ${inputs} "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
    COMMENT "Embedding ${function}"
    VERBATIM)
  target_sources(${target} PRIVATE "${output}")
endfunction()

# firtune_stamp_commit(TARGET): gives TARGET built_commit(), which every build brings up to date.
function(firtune_stamp_commit target)
  set(output "${PROJECT_BINARY_DIR}/embedded/built_commit.cpp")
  add_custom_target(
    ${target}_commit
    COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DOUTPUT=${output}"
            -P "${PROJECT_SOURCE_DIR}/cmake/commit.cmake"
    BYPRODUCTS "${output}"
    COMMENT "Reading the commit"
    VERBATIM)
  target_sources(${target} PRIVATE "${output}")
  add_dependencies(${target} ${target}_commit)
endfunction()
