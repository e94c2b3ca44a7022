# YOKE_PLUGIN: what libyoke-sched needs besides StarPU.
AC_DEFUN([YOKE_PLUGIN], [
    AC_SEARCH_LIBS([sqrt], [m])
])
