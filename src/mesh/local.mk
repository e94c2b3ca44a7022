pkginclude_HEADERS += include/yoke/mesh.h
