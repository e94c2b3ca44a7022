lib_LTLIBRARIES += libyoke.la

libyoke_la_SOURCES =
libyoke_la_LIBADD = libyoke-sched.la $(STARPU_LIBS) $(JANSSON_LIBS)
# gcc exports a function that has target_clones, even if it is hidden.
libyoke_la_LDFLAGS = -export-symbols-regex '^yoke_'
