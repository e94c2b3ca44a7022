/* Safe writing: whatever fails, the earlier file survives and nothing else is left in its folder. */
#include "tests/support/support.h"

#include <yoke/io.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The library calls these three in place of the C library's, so that a test can play the file system. */
static struct faults {
    bool no_nameless_files, full_on_write, full_on_sync;
    int nameless_refusals;
} faults;

YOKE_API int openat(int folder, const char *path, int flags, ...)
{
    const bool nameless = (flags & O_TMPFILE) == O_TMPFILE;
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = nameless || flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if (!nameless || !faults.no_nameless_files)
        return (int)syscall(SYS_openat, folder, path, flags, mode);
    faults.nameless_refusals++;
    errno = EOPNOTSUPP;
    return -1;
}

YOKE_API ssize_t write(int file, const void *bytes, size_t size)
{
    if (!faults.full_on_write || lseek(file, 0, SEEK_CUR) == 0)
        return syscall(SYS_write, file, bytes, size < 4 ? size : size / 2); /* short writes are allowed */
    errno = ENOSPC;
    return -1;
}

YOKE_API int fsync(int file)
{
    if (!faults.full_on_sync)
        return (int)syscall(SYS_fsync, file);
    errno = EDQUOT;
    return -1;
}

static int start_with_an_old_file(void **state)
{
    faults = (struct faults){.no_nameless_files = *state != NULL};
    return run_command("rm -rf out && mkdir out && printf old >out/file").status;
}

static void assert_folder(const char *names, const char *contents)
{
    assert_string_equal(run_command("ls -A out | xargs echo -n").out, names);
    assert_string_equal(run_command("cat out/file").out, contents);
}

static yoke_output *open_and_write(const char *path)
{
    yoke_output *output;
    assert_ok(yoke_output_open(path, &output));
    fputs("new contents", yoke_output_stream(output));
    fflush(yoke_output_stream(output));
    return output;
}

static void the_file_changes_only_on_commit(void **state)
{
    yoke_output_discard(open_and_write("out/file"));
    yoke_output *output = open_and_write("out/file");
    assert_folder("file", "old");
    assert_ok(yoke_output_commit(output));
    assert_folder("file", "new contents");
    assert_int_equal(faults.nameless_refusals, *state ? 2 : 0);
}

static void a_full_disk_leaves_the_earlier_file(void **state)
{
    (void)state;
    faults.full_on_write = true;
    assert_fails(yoke_output_commit(open_and_write("out/file")), YOKE_ERROR_SYSTEM, "out/file",
                 "No space left");
    faults.full_on_write = false;
    faults.full_on_sync = true;
    assert_fails(yoke_output_commit(open_and_write("out/file")), YOKE_ERROR_SYSTEM, "out/file", "quota");
    assert_folder("file", "old");
}

static void a_killed_writer_leaves_nothing_behind(void **state)
{
    (void)state;
    const pid_t child = fork();
    if (child == 0) {
        open_and_write("out/file");
        raise(SIGKILL);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status));
    assert_folder("file", "old");
}

static void a_failed_rename_leaves_no_temporary_file(void **state)
{
    (void)state;
    yoke_output *output = open_and_write("out/late");
    assert_int_equal(mkdir("out/late", 0777), 0);
    assert_fails(yoke_output_commit(output), YOKE_ERROR_SYSTEM, "out/late", "directory");
    assert_folder("file late", "old");
}

static void permissions_and_links_are_kept(void **state)
{
    (void)state;
    run_command("chmod 640 out/file && ln -s file out/link && ln -s ../out/fresh out/dangling");
    umask(022);
    assert_ok(yoke_output_commit(open_and_write("out/link")));
    assert_ok(yoke_output_commit(open_and_write("out/dangling")));
    assert_folder("dangling file fresh link", "new contents");
    assert_string_equal(run_command("cd out && stat -c %%A file fresh link dangling | xargs").out,
                        "-rw-r----- -rw-r--r-- lrwxrwxrwx lrwxrwxrwx\n");
}

static void a_pipe_is_written_to_and_not_replaced(void **state)
{
    (void)state;
    assert_int_equal(mkfifo("out/pipe", 0666), 0);
    const int reader = open("out/pipe", O_RDONLY | O_NONBLOCK);
    assert_ok(yoke_output_commit(open_and_write("out/pipe")));
    char text[32] = "";
    assert_true(read(reader, text, sizeof text - 1) > 0);
    assert_string_equal(text, "new contents");
    close(reader);
}

static void unwritable_paths_fail_when_opened(void **state)
{
    (void)state;
    run_command("chmod 444 out/file && ln -s loop out/loop");
    static const char *const cases[][2] = {
        {"out/file", "read-only"},         {"out", "is a folder"},         {"out/absent/x", "does not exist"},
        {"out/file/x", "Not a directory"}, {"out/loop", "symbolic links"},
    };
    yoke_output *output;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_fails(yoke_output_open(cases[i][0], &output), YOKE_ERROR_SYSTEM, cases[i][0], cases[i][1]);
        assert_null(output);
    }
    assert_fails(yoke_output_open("", &output), YOKE_ERROR_INPUT, "name is empty");
    assert_folder("file loop", "old");
}

#define ON_A_LOCAL_DISK(test) cmocka_unit_test_setup(test, start_with_an_old_file)
/* NFS and Lustre have no nameless files. */
#define ON_NFS(test)                                               \
    {                                                              \
#test "_on_nfs", test, start_with_an_old_file, NULL, "NFS" \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_LOCAL_DISK(the_file_changes_only_on_commit),
        ON_NFS(the_file_changes_only_on_commit),
        ON_A_LOCAL_DISK(a_full_disk_leaves_the_earlier_file),
        ON_NFS(a_full_disk_leaves_the_earlier_file),
        ON_A_LOCAL_DISK(a_killed_writer_leaves_nothing_behind),
        ON_NFS(a_killed_writer_leaves_nothing_behind),
        ON_A_LOCAL_DISK(a_failed_rename_leaves_no_temporary_file),
        ON_NFS(a_failed_rename_leaves_no_temporary_file),
        ON_A_LOCAL_DISK(permissions_and_links_are_kept),
        ON_NFS(permissions_and_links_are_kept),
        ON_A_LOCAL_DISK(a_pipe_is_written_to_and_not_replaced),
        ON_A_LOCAL_DISK(unwritable_paths_fail_when_opened),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
