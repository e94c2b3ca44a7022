# The fusion planner, which needs GLPK and no StarPU.
pkginclude_HEADERS += include/yoke/fusion.h

fusion_sources = schedulers/fusion.c schedulers/fusion_baselines.c schedulers/fusion_glpk.c \
	schedulers/fusion_lp.c schedulers/fusion_model.c schedulers/fusion_model.h \
	schedulers/fusion_programme.c schedulers/fusion_programme.h schedulers/fusion_recurrence.c
libyoke_sched_la_SOURCES += $(fusion_sources)
libyoke_sched_la_LIBADD += $(GLPK_LIBS)

EXTRA_PROGRAMS += bench/fusion
CLEANFILES += bench/fusion
bench_fusion_LDADD = libyoke-sched.la
