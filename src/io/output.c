/* Safe writing. The bytes go to a file that has no name, so a killed process leaves nothing behind; on
 * commit it gets a temporary name beside the target, is synced, and is renamed over it. */
#include "schedulers/held_signals.h"
#include "src/io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

struct yoke_output {
    char *path;              /* as given, for messages */
    char name[NAME_MAX + 1]; /* in `folder`, once links are followed */
    char temporary[32];      /* in `folder` */
    int folder;              /* -1 for a device or a pipe, which is written directly */
    int file;
    int write_error; /* errno of the first failed write, which stdio would forget */
    FILE *stream;
};

static yoke_status cannot_write(const yoke_output *output)
{
    return YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s: cannot write it: %m", output->path);
}

static ssize_t write_bytes(void *cookie, const char *bytes, size_t size)
{
    yoke_output *output = cookie;
    size_t done = 0;
    while (done < size && !output->write_error) {
        const ssize_t written = write(output->file, bytes + done, size - done);
        if (written >= 0)
            done += written;
        else if (errno != EINTR)
            output->write_error = errno;
    }
    return (ssize_t)done;
}

static int seek_bytes(void *cookie, off64_t *offset, int origin)
{
    *offset = lseek(((yoke_output *)cookie)->file, *offset, origin);
    return *offset < 0 ? -1 : 0;
}

/* Sets `folder` and `name` from a path, which is relative to the folder so far. False sets errno. */
static bool enter(yoke_output *output, char *path)
{
    char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    if (!*name || strlen(name) > NAME_MAX) {
        errno = *name ? ENAMETOOLONG : EISDIR;
        return false;
    }
    memcpy(output->name, name, strlen(name) + 1);
    if (slash)
        slash[1] = '\0';
    const int previous = output->folder;
    const int folder =
        openat(previous < 0 ? AT_FDCWD : previous, slash ? path : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    if (previous >= 0)
        close(previous);
    output->folder = folder;
    return true;
}

/* Unlike realpath, this also follows a link to a file that does not exist yet. */
static yoke_status follow_links(yoke_output *output)
{
    enum { MAX_LINKS = 40 };
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", output->path);
    for (int links = 0; links <= MAX_LINKS; links++) {
        if (!enter(output, path))
            return errno == ENOENT ? YOKE_FAIL(YOKE_ERROR_SYSTEM,
                                               "%s: cannot write it: its folder does not exist", output->path)
                                   : cannot_write(output);
        const ssize_t length = readlinkat(output->folder, output->name, path, sizeof path - 1);
        if (length < 0)
            return YOKE_OK;
        path[length] = '\0';
    }
    errno = ELOOP;
    return cannot_write(output);
}

static int create_temporary(const yoke_output *output, mode_t mode)
{
    return openat(output->folder, output->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

static yoke_status open_nameless(yoke_output *output, mode_t mode)
{
    uint64_t random;
    if (getentropy(&random, sizeof random) != 0)
        return cannot_write(output);
    sprintf(output->temporary, ".yoke-%016" PRIx64, random);
    output->file = openat(output->folder, ".", O_RDWR | O_TMPFILE | O_CLOEXEC, mode);
    HOLD_SIGNALS;
    /* The file systems of clusters (NFS, Lustre) lack O_TMPFILE. */
    if (output->file < 0 && (output->file = create_temporary(output, mode)) >= 0)
        unlinkat(output->folder, output->temporary, 0);
    return output->file < 0 ? cannot_write(output) : YOKE_OK;
}

static yoke_status open_file(yoke_output *output)
{
    struct stat old;
    const bool exists = stat(output->path, &old) == 0;
    if (!exists && errno != ENOENT)
        return cannot_write(output);
    if (exists && S_ISDIR(old.st_mode))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s: cannot write it: it is a folder", output->path);
    if (exists && !S_ISREG(old.st_mode)) {
        output->file = open(output->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        return output->file < 0 ? cannot_write(output) : YOKE_OK;
    }
    /* A rename would replace a protected file, and access() lets root write to anything. */
    if (exists && (!(old.st_mode & 0222) || access(output->path, W_OK) != 0))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s: cannot write it: it is read-only", output->path);
    YOKE_TRY(follow_links(output));
    return open_nameless(output, exists ? old.st_mode & 0777 : 0666);
}

yoke_status yoke_output_open(const char *path, yoke_output **result)
{
    *result = NULL;
    if (!path || !*path)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the output file's name is empty");
    yoke_output *output = malloc(sizeof *output);
    if (!output)
        return out_of_memory(path);
    *output = (yoke_output){.path = strdup(path), .folder = -1, .file = -1};
    output->stream =
        fopencookie(output, "w", (cookie_io_functions_t){.write = write_bytes, .seek = seek_bytes});
    const yoke_status status = output->path && output->stream ? open_file(output) : out_of_memory(path);
    if (status == YOKE_OK)
        *result = output;
    else
        yoke_output_discard(output);
    return status;
}

FILE *yoke_output_stream(yoke_output *output)
{
    return output->stream;
}

const char *yoke_output_path(const yoke_output *output)
{
    return output->path;
}

/* For a file that was unlinked, and so can never be linked again. False sets errno. */
static bool copy_to_temporary(yoke_output *output)
{
    struct stat facts;
    const int source = output->file;
    const int copy = fstat(source, &facts) == 0 ? create_temporary(output, facts.st_mode & 0777) : -1;
    if (copy < 0)
        return false;
    output->file = copy;
    off_t offset = 0;
    while (offset < facts.st_size) {
        errno = EIO; /* for an early end, which sets none */
        if (sendfile(copy, source, &offset, facts.st_size - offset) <= 0 && errno != EINTR)
            break;
    }
    close(source);
    return offset == facts.st_size;
}

/* The slow step, so it comes while the file still has no name. */
static yoke_status sync_bytes(yoke_output *output)
{
    fflush(output->stream);
    errno = output->write_error;
    return output->write_error || (output->folder >= 0 && fsync(output->file) != 0) ? cannot_write(output)
                                                                                    : YOKE_OK;
}

/* As far as it is allowed: only root gives files away, and some file systems have no permissions. */
static void inherit_permissions(const yoke_output *output)
{
    struct stat old;
    if (fstatat(output->folder, output->name, &old, 0) != 0)
        return;
    const bool same_group =
        fchown(output->file, old.st_uid, old.st_gid) == 0 || fchown(output->file, -1, old.st_gid) == 0;
    /* Another group gets no more than it had as "others". */
    fchmod(output->file, old.st_mode & (same_group ? 0777 : 0707 | (old.st_mode & 07) << 3));
}

static yoke_status name_temporary(yoke_output *output)
{
    char link[32];
    sprintf(link, "/proc/self/fd/%d", output->file);
    if (linkat(AT_FDCWD, link, output->folder, output->temporary, AT_SYMLINK_FOLLOW) != 0 &&
        !(copy_to_temporary(output) && fsync(output->file) == 0))
        return cannot_write(output);
    inherit_permissions(output);
    return YOKE_OK;
}

/* Whatever takes room on the disk is done for all of them before the first replaces its target. */
static yoke_status replace_targets(yoke_output *const *outputs, int count)
{
    HOLD_SIGNALS;
    yoke_status status = YOKE_OK;
    for (int i = 0; i < count && status == YOKE_OK; i++)
        if (outputs[i]->folder >= 0)
            status = name_temporary(outputs[i]);
    for (int i = 0; i < count; i++) {
        const yoke_output *output = outputs[i];
        if (output->folder >= 0 && status == YOKE_OK &&
            renameat(output->folder, output->temporary, output->folder, output->name) != 0)
            status = cannot_write(output);
        if (output->folder >= 0 && status != YOKE_OK)
            unlinkat(output->folder, output->temporary, 0);
    }
    return status;
}

yoke_status yoke_output_commit_all(yoke_output *const *outputs, int count)
{
    yoke_status status = YOKE_OK;
    for (int i = 0; i < count && status == YOKE_OK; i++)
        status = sync_bytes(outputs[i]);
    if (status == YOKE_OK)
        status = replace_targets(outputs, count);
    for (int i = 0; i < count; i++)
        yoke_output_discard(outputs[i]);
    return status;
}

yoke_status yoke_output_commit(yoke_output *output)
{
    return yoke_output_commit_all(&output, 1);
}

void yoke_output_discard(yoke_output *output)
{
    if (!output)
        return;
    output->write_error = ECANCELED; /* so that closing writes nothing more */
    if (output->stream)
        fclose(output->stream);
    if (output->file >= 0)
        close(output->file);
    if (output->folder >= 0)
        close(output->folder);
    free(output->path);
    free(output);
}
