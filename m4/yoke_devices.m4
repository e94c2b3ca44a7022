# YOKE_DEFINE_FLAG(MACRO, YES_OR_NO, DESCRIPTION): defines MACRO as 1 or 0, so that C can use it as a value.
AC_DEFUN([YOKE_DEFINE_FLAG], [
    AS_IF([test "$2" = yes], [flag=1], [flag=0])
    AC_DEFINE_UNQUOTED([$1], [$flag], [$3])
])

# YOKE_OPENCL: on when StarPU has an OpenCL driver and CLBlast is installed.
AC_DEFUN([YOKE_OPENCL], [
    AC_ARG_WITH([opencl], [AS_HELP_STRING([--without-opencl], [leave out the OpenCL codelets])])
    AS_IF([test "$with_opencl" != no], [YOKE_STARPU_HAS([STARPU_USE_OPENCL], [have_opencl])])
    AS_IF([test "$have_opencl" = yes], [PKG_CHECK_MODULES([OPENCL], [clblast OpenCL], [], [have_opencl=no])])
    AS_IF([test "$with_opencl,$have_opencl" = yes,no],
          [AC_MSG_ERROR([OpenCL needs CLBlast, and a StarPU built with OpenCL])])
    YOKE_DEFINE_FLAG([YOKE_WITH_OPENCL], [$have_opencl], [Whether to build the OpenCL codelets.])
])

# YOKE_CUDA: on when StarPU has a CUDA driver and nvcc is installed. cuBLAS is loaded when it is first used.
AC_DEFUN([YOKE_CUDA], [
    AC_ARG_WITH([cuda], [AS_HELP_STRING([--without-cuda], [leave out the CUDA codelets])])
    AC_ARG_VAR([NVCC], [the CUDA compiler])
    AC_ARG_VAR([NVCCFLAGS], [its flags; the default builds for every major GPU architecture])
    : "${NVCCFLAGS=-O3 -arch=all-major}"
    AS_IF([test "$with_cuda" != no], [YOKE_STARPU_HAS([STARPU_USE_CUDA], [have_cuda])])
    AS_IF([test "$have_cuda" = yes], [
        AC_PATH_PROG([NVCC], [nvcc], [], [$PATH:/usr/local/cuda/bin])
        AS_IF([test -z "$NVCC"], [have_cuda=no])
    ])
    AS_IF([test "$have_cuda" = yes], [
        AC_SUBST([cuda_libdir], [$(dirname "$(dirname "$NVCC")")/lib64])
        AC_SUBST([CUDA_LIBS], ["-L$cuda_libdir -Wl,-rpath,$cuda_libdir -lcudart"])
    ], [test "$with_cuda" = yes], [AC_MSG_ERROR([CUDA needs nvcc, and a StarPU built with CUDA])])
    YOKE_DEFINE_FLAG([YOKE_WITH_CUDA], [$have_cuda], [Whether to build the CUDA codelets.])
])
