libyoke_la_SOURCES += src/comm/comm.c src/comm/comm.h src/comm/transport.h
libyoke_la_LIBADD += $(MPI_LIBS) $(METIS_LIBS)
if WITH_MPI
libyoke_la_SOURCES += src/comm/mpi.c
else
libyoke_la_SOURCES += src/comm/no_mpi.c
endif
