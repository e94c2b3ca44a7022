bin_PROGRAMS += apps/yoke

apps_yoke_SOURCES = apps/command.c apps/command.h apps/main.c apps/shared.c apps/shared.h
apps_yoke_SOURCES += apps/infer.c apps/info.c apps/model.c
apps_yoke_LDADD = libyoke.la libyoke-sched.la $(JANSSON_LIBS)
