noinst_PROGRAMS += examples/forecast examples/velocity_field
examples_forecast_LDADD = libyoke.la libyoke-sched.la
examples_velocity_field_LDADD = libyoke.la libyoke-sched.la

noinst_PROGRAMS += examples/own_model
examples_own_model_LDADD = libyoke.la libyoke-sched.la -lm

noinst_PROGRAMS += examples/own_solver examples/solve
examples_own_solver_LDADD = libyoke.la libyoke-sched.la $(STARPU_LIBS)
examples_solve_LDADD = libyoke.la libyoke-sched.la

noinst_PROGRAMS += examples/train
examples_train_LDADD = libyoke.la libyoke-sched.la

noinst_PROGRAMS += examples/exchange
examples_exchange_LDADD = libyoke.la libyoke-sched.la $(STARPU_LIBS) -lm

if WITH_MPI
noinst_PROGRAMS += examples/coupled
examples_coupled_LDADD = libyoke.la libyoke-sched.la $(MPI_LIBS) -lm
endif
