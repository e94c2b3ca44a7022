# YOKE_PLUGIN: what libyoke-sched needs besides StarPU.
AC_DEFUN([YOKE_PLUGIN], [
    AC_SEARCH_LIBS([sqrt], [m])
    AC_CHECK_LIB([glpk], [glp_intopt], [AC_SUBST([GLPK_LIBS], [-lglpk])],
        [AC_MSG_ERROR([GLPK was not found: install it (libglpk-dev on Debian)])])
])
