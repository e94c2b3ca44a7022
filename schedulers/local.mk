lib_LTLIBRARIES += libyoke-sched.la
pkginclude_HEADERS += include/yoke/gradients.h include/yoke/ratio.h include/yoke/split.h include/yoke/status.h

libyoke_sched_la_SOURCES = schedulers/status.c \
	schedulers/alpha.c schedulers/hash.h schedulers/held_signals.h \
	schedulers/bursts.c schedulers/bursts.h \
	schedulers/context.c schedulers/context.h \
	schedulers/cost.c schedulers/cost.h \
	schedulers/cut.c schedulers/cut.h \
	schedulers/engine.c schedulers/engine.h \
	schedulers/gradients.c schedulers/gradients.h \
	schedulers/homes.c schedulers/homes.h \
	schedulers/hooks.c schedulers/hooks.h \
	schedulers/host.c schedulers/host.h \
	schedulers/kernels.c schedulers/kernels.h \
	schedulers/learner.c schedulers/learner.h \
	schedulers/machine.c schedulers/machine.h \
	schedulers/place.c schedulers/place.h \
	schedulers/policies.c schedulers/split.c \
	schedulers/queue.c schedulers/queue.h \
	schedulers/report.c schedulers/report.h \
	schedulers/round.c schedulers/round.h \
	schedulers/settings.c schedulers/settings.h \
	schedulers/state.c schedulers/state.h \
	schedulers/statistics.c schedulers/statistics.h \
	schedulers/tabu.c schedulers/tabu.h \
	schedulers/take.c schedulers/take.h \
	schedulers/transfer.c schedulers/transfer.h
libyoke_sched_la_LIBADD = $(STARPU_LIBS)
# StarPU closes the plugin on later look-ups, while its policies are still in use.
libyoke_sched_la_LDFLAGS = -Wl,-z,nodelete
