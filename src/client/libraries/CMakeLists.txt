find_path(LANESTEP_KISSFFT_INCLUDE_DIR kissfft/kissfft.hh)

# Each folder is compiled as one file, since NVIDIA's headers are most of the work.
function(library_objects folder)
  set(target lanestep_libraries_${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${target} OBJECT ${sources})
  lanestep_configure(${target})
  target_link_libraries(${target} PUBLIC lanestep_support cuda_headers)
  target_compile_options(${target} PRIVATE -Wno-deprecated-declarations)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# stand_in(NAME FOLDER folder [USES folder...] HEADERS header... [UNDECLARED entry...] VERSIONS major...)
# Makes libNAME.so.MAJOR for each version, if the toolkit has that library's headers.
function(stand_in name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" FOLDER "USES;HEADERS;UNDECLARED;VERSIONS")
  set(entries)
  foreach(header IN LISTS arg_HEADERS)
    if(NOT EXISTS ${LANESTEP_CUDA_INCLUDE_DIR}/${header})
      message(NOTICE "This toolkit has no ${header}, so the simulator will lack lib${name}.")
      return()
    endif()
    file(READ ${LANESTEP_CUDA_INCLUDE_DIR}/${header} text)
    string(REGEX MATCHALL "API[ \n]+${name}[A-Z][A-Za-z0-9_]*" found "${text}")
    list(TRANSFORM found REPLACE "API[ \n]+(.*)" "LACKING(\\1)\n")
    list(APPEND entries ${found})
  endforeach()
  list(TRANSFORM arg_UNDECLARED REPLACE "(.+)" "LACKING(\\1)\n")
  list(APPEND entries ${arg_UNDECLARED})
  list(REMOVE_DUPLICATES entries)
  list(JOIN entries "" entries)
  configure_file(lacking.cpp.in ${name}_lacking.cpp @ONLY)

  set(objects)
  foreach(folder IN ITEMS common ${arg_USES} ${arg_FOLDER})
    if(NOT TARGET lanestep_libraries_${folder})
      library_objects(${folder})
    endif()
    list(APPEND objects lanestep_libraries_${folder})
  endforeach()

  # A program finds a library by its soname and by a symbol version of the same name.
  foreach(major IN LISTS arg_VERSIONS)
    set(library lanestep_${name}_${major})
    set(script ${CMAKE_CURRENT_BINARY_DIR}/${library}.map)
    file(CONFIGURE OUTPUT ${script}
      CONTENT "lib${name}.so.${major} { global: ${name}*; local: *; };\n")
    add_library(${library} SHARED ${CMAKE_CURRENT_BINARY_DIR}/${name}_lacking.cpp)
    target_link_libraries(${library} PRIVATE ${objects} lanestep_cuda)
    target_link_options(${library} PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections
      LINKER:--version-script=${script} LINKER:--no-undefined LINKER:-z,nodelete)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${major}
      DEFINE_SYMBOL "" LIBRARY_OUTPUT_DIRECTORY ${LANESTEP_LIB_DIR} BUILD_RPATH_USE_ORIGIN ON)
    add_dependencies(lanestep_libraries ${library})
  endforeach()
endfunction()

add_custom_target(lanestep_libraries)

# cuSOLVER must be able to load, to be told that it cannot run.
stand_in(cublas FOLDER blas USES algebra HEADERS cublas_api.h cublasXt.h cublas.h
  UNDECLARED cublasSetEnvironmentMode VERSIONS 11 12 13)
stand_in(cublasLt FOLDER lt USES algebra HEADERS cublasLt.h VERSIONS 12 13)

if(LANESTEP_KISSFFT_INCLUDE_DIR)
  stand_in(cufft FOLDER fft HEADERS cufft.h cufftXt.h VERSIONS 10 11 12)
else()
  message(NOTICE "KISS FFT (libkissfft-dev) was not found, so the simulator will lack libcufft.")
endif()
if(TARGET lanestep_libraries_fft)
  target_include_directories(lanestep_libraries_fft SYSTEM PRIVATE ${LANESTEP_KISSFFT_INCLUDE_DIR})
endif()

stand_in(curand FOLDER rand HEADERS curand.h VERSIONS 10)
if(TARGET lanestep_libraries_rand)
  target_compile_definitions(lanestep_libraries_rand PRIVATE
    LANESTEP_TOOLKIT_LIBRARIES="${LANESTEP_CUDA_INCLUDE_DIR}/../lib")
endif()
