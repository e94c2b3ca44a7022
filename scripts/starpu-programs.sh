# shellcheck shell=bash
# Builds StarPU's own examples and tests, unchanged, to run under Yoke's policies. Needs starpu.sh.

# A name, its sources in StarPU's tree, and after the colon the arguments that make it quick and check itself.
starpu_program_table() {
    local blas=examples/common/blas.c contexts=examples/sched_ctx_utils/sched_ctx_utils.c
    echo cholesky examples/cholesky/cholesky_{implicit,models,kernels}.c $contexts $blas \
        : -size 256 -nblocks 8 -check
    echo cholesky_tag examples/cholesky/cholesky_{tag,models,kernels}.c $blas : -size 256 -nblocks 8
    echo lu examples/lu/{lu_example_float,slu_implicit,slu_implicit_pivot,slu_kernels}.c $blas \
        : -size 256 -nblocks 8 -check
    echo lu_pivot examples/lu/{lu_example_double,dlu,dlu_pivot,dlu_kernels}.c $blas \
        : -size 256 -nblocks 4 -piv -check
    echo mult examples/basic_examples/mult.c :
    echo sgemm examples/mult/sgemm.c $blas : -size 256 -nblocks 4 -iter 3 -check
    echo cg examples/cg/cg.c $blas : -n 256 -nblocks 4
    echo spmv examples/spmv/spmv{,_kernels}.c : -size 65536
    echo dot_product examples/reductions/dot_product.c :
    echo minmax_reduction examples/reductions/minmax_reduction.c :
    echo incrementer examples/incrementer/incrementer{,_kernels_opencl}.c :
    echo multiformat examples/basic_examples/multiformat{,_opencl,_conversion_codelets{,_opencl}}.c :
    local name
    for name in sched_ctx sched_ctx_{remove,delete,empty,without_sched_policy} \
        nested_sched_ctxs two_cpu_contexts; do
        echo "$name examples/sched_ctx/$name.c :"
    done
    for name in execute_all_tasks prio simple_deps workerids; do
        echo "$name tests/sched_policies/$name.c :"
    done
    echo sched_ctx_hierarchy tests/sched_ctx/sched_ctx_hierarchy.c :
    for name in main/{regenerate{,_pipeline},subgraph_repeat,execute_on_a_specific_worker} \
        main/{pause_resume,task_end_dep} datawizard/{increment_redux,commute}; do
        echo "${name#*/}" "tests/$name.c" tests/variable/increment{,_opencl}.c :
    done
    echo scratch tests/datawizard/scratch{,_opencl}.c :
    echo mpi_stencil mpi/examples/stencil/stencil5.c : -iter 20
    echo mpi_mult mpi/examples/matrix_mult/mm.c : 128 32
}

# compile_starpu_program BUILD NAME SOURCE...
compile_starpu_program() {
    local build=$1 name=$2 compiler=cc package=starpu-1.4 flags
    shift 2
    [[ $name != mpi_* ]] || compiler=mpicc package=starpumpi-1.4
    read -ra flags <<<"$(pkg-config --cflags --libs $package) -Wl,-rpath,$(pkg-config --variable=libdir $package)"
    if [[ $build != */build-simulation ]]; then
        flags+=(-DSTARPU_QUICK_CHECK=1 -DSTARPU_SYSTEM_BLAS=1 -lblas -lOpenCL -fopenmp)
    fi
    # These go through the list of StarPU's own policies, and would pass without running ours.
    if [[ $1 = tests/sched_policies/* ]]; then
        flags+=(-Dstarpu_sched_get_predefined_policies=starpu_get_sched_lib_policies
            "-L$build/.libs" -lyoke-sched "-Wl,-rpath,$build/.libs")
    fi
    logged "$build/quickstart.log" env -C "${starpu_source:?}" $compiler -O1 -w -D_GNU_SOURCE \
        "-I$build/starpu-programs" -Iexamples -Isrc -Impi/examples "$@" "${flags[@]}" -lm \
        -o "$build/starpu-programs/$name"
}

# build_starpu_programs BUILD [NAME...]: leaves each program, and its NAME.command, in BUILD/starpu-programs.
build_starpu_programs() {
    local build=${root:?}/$1 name line sources launcher
    local folder=$build/starpu-programs
    shift
    fetch_starpu_source
    cmp -s "$build/settings" "$folder/settings" || rm -rf "$folder"
    mkdir -p "$folder/common"
    cp "$build/settings" "$folder/settings"
    # The tests include StarPU's private configuration, but need only its public part.
    echo '#include <starpu_config.h>' >"$folder/common/config.h"
    # They are built without their CUDA kernels, which need StarPU's own build system.
    printf '#include_next <starpu_config.h>\n#undef STARPU_USE_CUDA\n' >"$folder/starpu_config.h"
    while read -r name line; do
        [[ $# = 0 || " $* " = *" $name "* ]] || continue
        read -ra sources <<<"${line%%:*}"
        [ -x "$folder/$name" ] || compile_starpu_program "$build" "$name" "${sources[@]}"
        launcher=
        [[ $name != mpi_* ]] || launcher='mpirun --allow-run-as-root --oversubscribe --bind-to none -n 2'
        echo "STARPU_OPENCL_PROGRAM_DIR='$starpu_source' $launcher '$folder/$name' ${line#*:}" \
            >"$folder/$name.command"
    done < <(starpu_program_table)
}

# Runs them all under each policy, on a StarPU with MPI and the plugin alone. Part of quickstart.
check_conformance() {
    local folder=build-conformance test=tests/schedulers/test_starpu_programs
    install_dependencies
    install_packages libblas-dev libopenmpi-dev openmpi-bin
    use_starpu starpu-mpi --enable-mpi --disable-cuda --without-fxt --enable-maxcpus=256
    build_in $folder --enable-plugin-only
    build_starpu_programs $folder
    logged $folder/quickstart.log make -C $folder $test
    YOKE_TEST_SECONDS=0 YOKE_BUILD_DIR=$root/$folder tests/support/run $folder/$test
}
