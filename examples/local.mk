noinst_PROGRAMS += examples/forecast examples/velocity_field
examples_forecast_LDADD = libyoke.la libyoke-sched.la
examples_velocity_field_LDADD = libyoke.la libyoke-sched.la
