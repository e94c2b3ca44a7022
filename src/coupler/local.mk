pkginclude_HEADERS += include/yoke/coupler.h
