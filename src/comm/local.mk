libyoke_la_SOURCES += src/comm/comm.h src/comm/single.c
