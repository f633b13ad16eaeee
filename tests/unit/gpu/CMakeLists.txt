lanestep_unit_tests(gpu lanestep_targets_gpu lanestep_debug)
cmake_path(GET LANESTEP_NVCC PARENT_PATH toolkit)
find_program(LANESTEP_NVDISASM nvdisasm HINTS ${toolkit} ${PROJECT_SOURCE_DIR}/.tools/debugger-api/bin)
set_source_files_properties(sass_test.cpp PROPERTIES COMPILE_DEFINITIONS NVDISASM="${LANESTEP_NVDISASM}")

# Real compiler output for each generation of SASS. The limit on registers forces spills.
set(scenes ${PROJECT_SOURCE_DIR}/tests/gpu/scenes.cu)
foreach(sm IN ITEMS 75 90 120)
  add_custom_command(OUTPUT scenes.${sm}.cubin DEPENDS ${scenes}
    COMMAND ${LANESTEP_NVCC} -G -arch=sm_${sm} -maxrregcount=24 -cubin ${scenes} -o scenes.${sm}.cubin
            -Xptxas --suppress-stack-size-warning)
  target_sources(unit_gpu PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/scenes.${sm}.cubin)
endforeach()
add_custom_command(OUTPUT scenes.linked.cubin DEPENDS ${scenes}
  COMMAND ${LANESTEP_NVCC} -G -arch=sm_90 -rdc=true -dlink -cubin ${scenes} -o scenes.linked.cubin
          -Xnvlink --suppress-stack-size-warning)
target_sources(unit_gpu PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/scenes.linked.cubin)
