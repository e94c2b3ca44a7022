pkginclude_HEADERS += include/yoke/kernel.h include/yoke/solver.h include/yoke/sparse.h

# The element-wise kernels rely on the compiler to vectorise them, which a possible trap in a branch forbids.
noinst_LTLIBRARIES += libsparse.la
libyoke_la_LIBADD += libsparse.la
libsparse_la_CFLAGS = $(VECTOR_CFLAGS) -ftree-vectorize $(VECTOR_COST_CFLAGS) -fno-trapping-math -Wno-psabi
libsparse_la_SOURCES = src/sparse/apply.c src/sparse/batch.c src/sparse/builder.c src/sparse/builder.h \
	src/sparse/chain.c src/sparse/chain.h src/sparse/copies.h src/sparse/csr.c src/sparse/csr.h \
	src/sparse/cuts.c src/sparse/cuts.h src/sparse/engine.c src/sparse/engine.h src/sparse/gather.c \
	src/sparse/gather.h src/sparse/import.c src/sparse/layout.c src/sparse/matrix.c src/sparse/matrix.h \
	src/sparse/matrix_spaces.c src/sparse/matrix_spaces.h src/sparse/numbering.c src/sparse/numbering.h \
	src/sparse/operations.c src/sparse/ordering.c src/sparse/partition.c src/sparse/product.c \
	src/sparse/shipment.c src/sparse/shipment.h src/sparse/slices.c src/sparse/slices.h src/sparse/space.c \
	src/sparse/space.h src/sparse/transfers.c src/sparse/transfers.h src/sparse/transpose.c \
	src/sparse/vector.c src/sparse/solvers/aggregation.c src/sparse/solvers/amg.h \
	src/sparse/solvers/amg_cycle.c src/sparse/solvers/amg_setup.c src/sparse/solvers/bicgstab.c \
	src/sparse/solvers/cg.c src/sparse/solvers/choice.c src/sparse/solvers/dense.c src/sparse/solvers/fsai.c \
	src/sparse/solvers/gmres.c src/sparse/solvers/ilu.c src/sparse/solvers/jacobi.c \
	src/sparse/solvers/pooling.c src/sparse/solvers/solve.c src/sparse/solvers/solver.c \
	src/sparse/solvers/solver.h src/sparse/solvers/traits.c src/sparse/solvers/unknowns.c
