# Adds the suites of this folder to CTest, one test each. In your CMakeLists.txt:
#
#     enable_testing()
#     include(casewright/casewright.cmake)
#
# A Unity suite needs UNITY_DIR, the folder of unity.c.

set(CASEWRIGHT_DIR "${CMAKE_CURRENT_LIST_DIR}")

# Compiles one file of a suite with flags of its own.
function(casewright_object program name source)
  add_library(${program}_${name} OBJECT "${source}")
  target_compile_options(${program}_${name} PRIVATE @FAITHFUL@ ${ARGN})
  target_link_libraries(${program} PRIVATE ${program}_${name})
endfunction()

file(GLOB CASEWRIGHT_SUITES CONFIGURE_DEPENDS "${CASEWRIGHT_DIR}/suites/*.cmake")
foreach(suite IN LISTS CASEWRIGHT_SUITES)
  include("${suite}")
endforeach()
