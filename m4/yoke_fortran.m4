# YOKE_FORTRAN: on when a compiler has the parts of Fortran 2018 that the module uses.
AC_DEFUN([YOKE_FORTRAN], [
    AC_ARG_WITH([fortran], [AS_HELP_STRING([--without-fortran], [leave out the compiled Fortran module])])
    AC_ARG_VAR([MPIFC], [MPI's wrapper of FC, for the tests and examples])
    AS_IF([test "$with_fortran" != no && test "$enable_plugin_only" = no && test -n "$FC"], [
        AC_LANG_PUSH([Fortran])
        AC_FC_SRCEXT([f90], [], [:])
        AC_MSG_CHECKING([whether $FC takes arrays of any rank and type])
        AC_COMPILE_IFELSE([[
subroutine probe(a, b) bind(C)
    use iso_c_binding
    real(c_float), pointer, asynchronous, intent(in) :: a(..)
    type(*) :: b(..)
    print *, is_contiguous(a), rank(b), findloc([.true.], .true.)
end subroutine]], [have_fortran=yes])
        AC_MSG_RESULT([$have_fortran])
        AC_LANG_POP([Fortran])
    ])
    AS_IF([test "$have_fortran" = yes], [
        AC_SUBST([AM_FCFLAGS], ["$lt_prog_compiler_pic_FC"])
        AS_IF([test "$ac_cv_fc_compiler_gnu" = yes], [AM_FCFLAGS="$AM_FCFLAGS -std=f2018 -Wall $WERROR"])
        AS_IF([test "$have_mpi" = yes], [AC_CHECK_PROGS([MPIFC], [mpifort mpif90])], [MPIFC=])
        AC_SUBST([fortran_cflags], ['-I${libdir}/yoke/fortran'])
        AC_SUBST([fortran_libs], [-lyoke-fortran])
    ], [test "$with_fortran" = yes], [AC_MSG_ERROR([no Fortran 2018 compiler was found: set FC])], [FC= MPIFC=])
    AC_SUBST([have_fortran])
    AC_DEFINE_UNQUOTED([FORTRAN_COMPILER], ["$FC"], [For the tests; empty without Fortran.])
    AC_DEFINE_UNQUOTED([MPI_FORTRAN_COMPILER], ["$MPIFC"], [For the tests; empty without Fortran or MPI.])
])
