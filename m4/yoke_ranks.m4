# YOKE_MPI: on when MPI 3 links, with MPI_CFLAGS and MPI_LIBS, with pkg-config's flags, or with none (CC=mpicc).
AC_DEFUN([YOKE_MPI], [
    AC_ARG_WITH([mpi], [AS_HELP_STRING([--without-mpi], [build for one rank only])])
    AS_IF([test "$with_mpi" != no], [
        for module in mpi-c ompi-c mpich; do $PKG_CONFIG --exists $module && break; done
        PKG_CHECK_MODULES([MPI], [$module], [], [MPI_CFLAGS= MPI_LIBS=])
        MPI_CFLAGS=$(echo " $MPI_CFLAGS" | sed 's/ -I/ -isystem /g')
        saved_cppflags=$CPPFLAGS saved_libs=$LIBS
        CPPFLAGS="$CPPFLAGS $MPI_CFLAGS" LIBS="$MPI_LIBS $LIBS"
        AC_MSG_CHECKING([whether an MPI 3 program links])
        AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>]], [[MPI_Request r; MPI_Ibarrier(MPI_COMM_WORLD, &r);]])],
                       [have_mpi=yes], [MPI_CFLAGS= MPI_LIBS=])
        AC_MSG_RESULT([$have_mpi])
        CPPFLAGS=$saved_cppflags LIBS=$saved_libs
    ])
    AS_IF([test "$with_mpi,$have_mpi" = yes,no],
          [AC_MSG_ERROR([MPI was not found: set MPI_CFLAGS and MPI_LIBS, or CC=mpicc])])
    YOKE_DEFINE_FLAG([YOKE_WITH_MPI], [$have_mpi], [Whether several ranks can work together.])
])

# YOKE_METIS: on when METIS 5 is installed.
AC_DEFUN([YOKE_METIS], [
    AC_ARG_WITH([metis], [AS_HELP_STRING([--without-metis], [leave out graph partitioning])])
    AS_IF([test "$with_metis" != no], [
        AC_CHECK_HEADER([metis.h], [AC_CHECK_LIB([metis], [METIS_SetDefaultOptions], [have_metis=yes], [], [-lm])])
    ])
    AS_IF([test "$have_metis" = yes], [AC_SUBST([METIS_LIBS], ["-lmetis -lm"])],
          [test "$with_metis" = yes], [AC_MSG_ERROR([METIS 5 was not found: install it (libmetis-dev on Debian)])])
    YOKE_DEFINE_FLAG([YOKE_WITH_METIS], [$have_metis], [Whether METIS can partition graphs.])
])
