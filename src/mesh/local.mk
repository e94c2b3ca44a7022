pkginclude_HEADERS += include/yoke/mesh.h

libyoke_la_SOURCES += src/mesh/box.c src/mesh/cells.c src/mesh/draft.c src/mesh/draft.h src/mesh/faces.c \
	src/mesh/groups.c src/mesh/locate.c src/mesh/periodic.c src/mesh/quality.c src/mesh/shapes.c src/mesh/shapes.h
libyoke_la_SOURCES += src/mesh/gmsh.c src/mesh/gmsh.h src/mesh/gmsh_elements.c src/mesh/gmsh_nodes.c \
	src/mesh/scanner.c src/mesh/scanner.h
