# YOKE_PLUGIN: what libyoke-sched needs besides StarPU.
AC_DEFUN([YOKE_PLUGIN], [
    AC_SEARCH_LIBS([sqrt], [m])
    AC_SEARCH_LIBS([dladdr], [dl])
    starpu_build_id=$(LC_ALL=C readelf -n "$($PKG_CONFIG --variable=libdir starpu-1.4)/libstarpu-1.4.so" |
        sed -n '/Build ID: /{s/.*: //; s/../\\x&/gp}')
    AC_DEFINE_UNQUOTED([YOKE_STARPU_BUILD_ID], ["$starpu_build_id"],
        [The linker's mark on the StarPU that the plugin is built for; empty if it has none.])
    YOKE_STARPU_HAS([STARPU_SIMGRID], [have_simgrid])
    AM_CONDITIONAL([WITH_SIMGRID], [test "$have_simgrid" = yes])
    AC_CHECK_LIB([glpk], [glp_intopt], [AC_SUBST([GLPK_LIBS], [-lglpk])],
        [AC_MSG_ERROR([GLPK was not found: install it (libglpk-dev on Debian)])])
])
