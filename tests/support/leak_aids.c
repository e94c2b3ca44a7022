/* Preloaded into the sanitised tests, so that other libraries' leaks can be told from Yoke's. */
#include <dlfcn.h>

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*): the sanitiser's names. Shells and mpirun lack them. */
__attribute__((weak)) void __lsan_disable(void);
__attribute__((weak)) void __lsan_enable(void);

/* A leak in a plugin that has been unloaded would be put down to whatever lies there now. */
int dlclose(void *library)
{
    (void)library;
    return 0;
}

/* Open MPI keeps texts from asprintf, whose caller the sanitiser cannot see. */
int MPI_Init_thread(int *argc, char ***argv, int wanted, int *level)
{
    __typeof__(MPI_Init_thread) *real = dlsym(RTLD_NEXT, __func__);
    if (__lsan_disable)
        __lsan_disable();
    const int status = real(argc, argv, wanted, level);
    if (__lsan_enable)
        __lsan_enable();
    return status;
}

int MPI_Init(int *argc, char ***argv)
{
    return MPI_Init_thread(argc, argv, 0, &(int){0});
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */
