# The part of the gradient exchange that needs no StarPU, and so also runs on simulated ranks.
exchange_core_sources = src/exchange/allreduce.c src/exchange/allreduce.h src/exchange/arithmetic.c \
	src/exchange/arithmetic.h src/exchange/core.c src/exchange/core.h src/exchange/link.c \
	src/exchange/link.h src/exchange/planner.c src/exchange/planner.h
