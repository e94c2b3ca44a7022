AC_INIT([Yoke], [0.1.0], [], [yoke])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_PROG_FC
AM_PROG_AR
LT_INIT([disable-static])
PKG_INSTALLDIR

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])
# At -O2 gcc vectorises only the simplest loops. clang lacks the option, and does not need it.
AC_CHECK_DECL([__clang__], [], [AC_SUBST([VECTOR_COST_CFLAGS], ['-fvect-cost-model=dynamic -funswitch-loops'])])
AC_ARG_ENABLE([plugin-only],
    [AS_HELP_STRING([--enable-plugin-only], [build the scheduler plugin alone, for a site's own StarPU])],
    [], [enable_plugin_only=no])
AM_CONDITIONAL([WITH_LIBRARY], [test "$enable_plugin_only" = no])

YOKE_STARPU
YOKE_PLUGIN
have_opencl=no have_cuda=no have_mpi=no have_metis=no have_onnx=no
AS_IF([test "$enable_plugin_only" = no], [
    PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11])
    AC_CHECK_LIB([csv], [csv_parse], [AC_SUBST([CSV_LIBS], [-lcsv])],
        [AC_MSG_ERROR([libcsv was not found: install it (libcsv-dev on Debian)])])
    PKG_CHECK_MODULES([IMAGE], [libpng >= 1.6 libtiff-4 >= 4.5])
    PKG_CHECK_MODULES([CASE], [inih muparser >= 2.3])
    AC_CHECK_DECLS([ini_max_line], [], [], [[#include <ini.h>]])
    PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.1])
    YOKE_MPI
    YOKE_METIS
    YOKE_OPENCL
    YOKE_CUDA
    YOKE_ONNX
])
have_fortran=no
YOKE_FORTRAN
AM_CONDITIONAL([WITH_FORTRAN], [test "$have_fortran" = yes])
AM_CONDITIONAL([WITH_OPENCL], [test "$have_opencl" = yes])
AM_CONDITIONAL([WITH_CUDA], [test "$have_cuda" = yes])
AM_CONDITIONAL([WITH_MPI], [test "$have_mpi" = yes])
AM_CONDITIONAL([WITH_METIS], [test "$have_metis" = yes])
AM_CONDITIONAL([WITH_ONNX], [test "$have_onnx" != no])
AM_CONDITIONAL([WITH_X86], [test "$host_cpu" = x86_64])
AM_CONDITIONAL([CROSS_COMPILING], [test "$cross_compiling" = yes])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])

AC_CONFIG_FILES([Makefile yoke.pc yoke-sched.pc])
AC_OUTPUT

cat <<SUMMARY

Yoke $PACKAGE_VERSION
  StarPU           $starpu_version in $starpu_prefix
  plugin only      $enable_plugin_only
  OpenCL, CLBlast  $have_opencl
  CUDA, cuBLAS     $have_cuda
  MPI              $have_mpi
  METIS            $have_metis
  ONNX Runtime     $have_onnx
  Fortran          $have_fortran
  traces (FxT)     $have_fxt
  tests (cmocka)   $have_cmocka
SUMMARY
