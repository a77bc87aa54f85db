# Run by ctest once it has listed the tests. labels.json has a pattern of test names for each label.
file(READ "${CMAKE_CURRENT_LIST_DIR}/labels.json" labels)
foreach(label gpu large exclusive slow)
  string(JSON pattern GET "${labels}" ${label})
  set(${label} ${firtune_tests_TESTS})
  list(FILTER ${label} INCLUDE REGEX "${pattern}")
endforeach()

set_tests_properties(${gpu} PROPERTIES LABELS gpu)
set_tests_properties(${large} PROPERTIES RESOURCE_LOCK gpu_memory)
set_tests_properties(${exclusive} PROPERTIES RUN_SERIAL ON)
# Tests with a cost start first, so that no long one is left to run alone at the end.
set_tests_properties(${slow} ${firtune_cpu_tests_TESTS} PROPERTIES LABELS slow COST 100)
set_tests_properties(${firtune_emulation_tests_TESTS} PROPERTIES LABELS slow COST 200)
