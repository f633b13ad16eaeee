lanestep_unit_tests(symbols lanestep_symbols)
target_compile_definitions(unit_symbols PRIVATE
  SAMPLE_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/sample.cu" SAMPLE_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")

# sample(NAME ARCH FLAG) makes NAME.ptx and NAME.cubin.
function(sample name arch flag)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/sample.cu)
  add_custom_command(OUTPUT ${name}.ptx ${name}.cubin DEPENDS ${source}
    COMMAND ${LANESTEP_NVCC} -arch=${arch} ${flag} -ptx ${source} -o ${name}.ptx
    COMMAND ${LANESTEP_NVCC} -arch=${arch} ${flag} -cubin ${name}.ptx -o ${name}.cubin)
  target_sources(unit_symbols PRIVATE ${name}.ptx)
endfunction()
sample(debug sm_90 -G)
sample(newer_debug sm_120 -G)
sample(lines sm_90 -lineinfo)

set(units ${CMAKE_CURRENT_SOURCE_DIR}/sample.cu ${CMAKE_CURRENT_SOURCE_DIR}/second.cu)
foreach(flag IN ITEMS G lineinfo)
  add_custom_command(OUTPUT linked_${flag}.cubin DEPENDS ${units}
    COMMAND ${LANESTEP_NVCC} -arch=sm_90 -${flag} -rdc=true -dlink -cubin ${units} -o linked_${flag}.cubin)
  target_sources(unit_symbols PRIVATE linked_${flag}.cubin)
endforeach()
