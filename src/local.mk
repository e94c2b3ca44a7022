lib_LTLIBRARIES += libyoke.la

libyoke_la_SOURCES =
libyoke_la_LIBADD = libyoke-sched.la $(STARPU_LIBS) $(JANSSON_LIBS)
