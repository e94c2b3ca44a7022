pkginclude_HEADERS += include/yoke/exchange.h

libyoke_la_SOURCES += src/exchange/exchange.c src/exchange/agreement.c src/exchange/agreement.h \
	$(exchange_core_sources) schedulers/statistics.c
