# A user's project, in each language.
cmake_minimum_required(VERSION 3.16)
project(user C CXX)
find_package(yoke 0.1 REQUIRED)

function(program name source library)
    add_executable(${name} ${source})
    target_link_libraries(${name} ${library})
endfunction()

program(solve_c ${EXAMPLES}/solve.c yoke::yoke)
program(solve_cxx solve.cpp yoke::yoke)
program(policy policy.c yoke::sched)
if(NOT "$ENV{FC}" STREQUAL "")
    enable_language(Fortran)
    program(solve_fortran ${EXAMPLES}/solve.f90 yoke::yoke)
endif()
