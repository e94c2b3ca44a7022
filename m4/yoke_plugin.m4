# YOKE_PLUGIN: what libyoke-sched needs besides StarPU.
AC_DEFUN([YOKE_PLUGIN], [
    AC_SEARCH_LIBS([sqrt], [m])
    AC_SEARCH_LIBS([dladdr], [dl])
    AC_DEFINE_UNQUOTED([YOKE_STARPU_LIBRARY], ["$($PKG_CONFIG --variable=libdir starpu-1.4)/libstarpu-1.4.so"],
        [The StarPU that the plugin is built for.])
    YOKE_STARPU_HAS([STARPU_SIMGRID], [have_simgrid])
    AM_CONDITIONAL([WITH_SIMGRID], [test "$have_simgrid" = yes])
    AC_CHECK_LIB([glpk], [glp_intopt], [AC_SUBST([GLPK_LIBS], [-lglpk])],
        [AC_MSG_ERROR([GLPK was not found: install it (libglpk-dev on Debian)])])
])
