lib_LTLIBRARIES += libyoke-sched.la
pkginclude_HEADERS += include/yoke/split.h include/yoke/status.h

libyoke_sched_la_SOURCES = schedulers/status.c
libyoke_sched_la_LIBADD = $(STARPU_LIBS)
# StarPU closes the plugin on later look-ups, while its policies are still in use.
libyoke_sched_la_LDFLAGS = -Wl,-z,nodelete
