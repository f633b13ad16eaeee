file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(lanestep ${sources})
lanestep_configure(lanestep)
set_target_properties(lanestep PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${LANESTEP_BIN_DIR})
set_source_files_properties(main.cpp check_command.cpp PROPERTIES
  COMPILE_DEFINITIONS LANESTEP_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(build/nvcc.cpp PROPERTIES
  COMPILE_DEFINITIONS LANESTEP_BUILD_NVCC="${LANESTEP_NVCC}" SKIP_PRECOMPILE_HEADERS ON)
foreach(library IN ITEMS support image wire ptx symbols capture sim device check history debug
    target_sim targets_gpu target_core remote)
  target_link_libraries(lanestep PRIVATE lanestep_${library})
endforeach()
