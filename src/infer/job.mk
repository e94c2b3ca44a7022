# The part of inference that needs no StarPU, and so also runs on simulated ranks.
job_sources = src/infer/courier.c src/infer/courier.h src/infer/engine.h src/infer/job.c src/infer/job.h \
	src/infer/pace.c src/infer/pace.h src/infer/shares.c src/infer/shares.h src/infer/workgroups.c \
	src/infer/workgroups.h schedulers/cost.c
