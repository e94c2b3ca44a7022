/* Records a run with FxT and turns the record into DIRECTORY/paje.trace.
 *
 * Each rank works in DIRECTORY/rank-N. StarPU's converter prints and aborts, so it runs as a program. */
#include "trace.h"

#include "src/io/input.h"
#include "src/io/paje.h"
#include "src/runtime/environment.h"
#include "src/runtime/home.h"

#include <yoke/runtime.h>

#include <starpu.h>

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define TOOL "starpu_fxt_tool"
#define RECORD "fxt"          /* StarPU adds "_0", or StarPU-MPI's rank */
#define PART "converted.paje" /* a rank's trace, once it is complete */
#define UNFINISHED_PART "converting.paje"

/* StarPU keeps the record's path in 1024 bytes. */
enum { MAX_DIRECTORY_BYTES = 960 };

struct yoke_recording {
    char directory[MAX_DIRECTORY_BYTES]; /* absolute, as the program may change its own */
    int rank, ranks;
    bool met; /* every rank has recorded PAJE_MEETING */
    struct environment changes;
};

struct path {
    char text[MAX_DIRECTORY_BYTES + 64];
};

static struct path rank_path(const yoke_recording *recording, int rank, const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/rank-%d/%s", recording->directory, rank, name);
    return path;
}

static struct path own_path(const yoke_recording *recording, const char *name)
{
    return rank_path(recording, recording->rank, name);
}

static yoke_status open_trace(const yoke_recording *recording, yoke_output **output)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/paje.trace", recording->directory);
    return yoke_output_open(path.text, output);
}

static yoke_status cannot_record(const char *directory)
{
    return YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s: cannot write a trace there: %m", directory);
}

/* Counts this rank's records that are not empty, and lists those first. Call globfree afterwards. */
static size_t find_records(const yoke_recording *recording, glob_t *records)
{
    char pattern[2 * sizeof(struct path)], *end = pattern;
    const struct path stem = own_path(recording, RECORD "_");
    for (const char *c = stem.text; *c; c++)
        end += sprintf(end, strchr("*?[\\", *c) ? "\\%c" : "%c", *c);
    memcpy(end, "*", 2);
    *records = (glob_t){0};
    glob(pattern, 0, NULL, records);
    size_t count = 0;
    for (size_t i = 0; i < records->gl_pathc; i++) {
        char *path = records->gl_pathv[i];
        struct stat facts;
        if (stat(path, &facts) == 0 && facts.st_size > 0) {
            records->gl_pathv[i] = records->gl_pathv[count];
            records->gl_pathv[count++] = path;
        }
    }
    return count;
}

/* StarPU would abort on a folder that it cannot write to, and only when the run is over. */
static yoke_status prepare_folder(yoke_recording *recording, const char *directory)
{
    char absolute[PATH_MAX];
    if (!make_folders(directory) || !realpath(directory, absolute))
        return cannot_record(directory);
    if (strlen(absolute) >= sizeof recording->directory)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: the path is too long for a trace", directory);
    memcpy(recording->directory, absolute, strlen(absolute) + 1);
    const struct path folder = own_path(recording, "");
    if (!make_folders(folder.text) || access(folder.text, W_OK | X_OK) != 0)
        return cannot_record(directory);
    yoke_output *output;
    YOKE_TRY(open_trace(recording, &output));
    yoke_output_discard(output);

    unlink(own_path(recording, PART).text);
    glob_t records;
    const size_t count = find_records(recording, &records);
    /* Earlier records are emptied, as FxT complains if one that this process made has gone. */
    yoke_status status = YOKE_OK;
    for (size_t i = 0; i < count && status == YOKE_OK; i++)
        if (truncate(records.gl_pathv[i], 0) != 0)
            status = cannot_record(directory);
    globfree(&records);
    return status;
}

yoke_status recording_start(const char *directory, int rank, int ranks, yoke_recording **started)
{
    *started = NULL;
    if (!YOKE_WITH_FXT)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "this StarPU cannot record traces: configure it with --with-fxt");
    if (!directory || !*directory)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the trace folder's name is empty");
    yoke_recording *recording = calloc(1, sizeof *recording);
    if (!recording)
        return out_of_memory(directory);
    recording->rank = rank;
    recording->ranks = ranks;
    const yoke_status status = prepare_folder(recording, directory);
    if (status != YOKE_OK) {
        free(recording);
        return status;
    }
    environment_set(&recording->changes, "STARPU_FXT_TRACE", "1");
    environment_set(&recording->changes, "STARPU_FXT_PREFIX", own_path(recording, "").text);
    environment_set(&recording->changes, "STARPU_FXT_SUFFIX", RECORD);
    environment_set(&recording->changes, "STARPU_GENERATE_TRACE", "0");
    *started = recording;
    return YOKE_OK;
}

yoke_status yoke_recording_start(const char *directory, yoke_recording **started)
{
    int ranks;
    const int rank = yoke_launcher_rank(&ranks);
    return recording_start(directory, rank, ranks, started);
}

void recording_mark_meeting(yoke_recording *recording)
{
    if (!recording)
        return;
    recording->met = true;
    starpu_fxt_trace_user_event_string(PAJE_MEETING);
}

/* Returns 0 or an errno. The tool's own paths have room for 256 bytes, so it runs inside the folder. */
static int start_tool(const char *folder, char *const *records, size_t count, pid_t *tool)
{
    char *const options[] = {TOOL, "-no-flops", "-o", UNFINISHED_PART, "-i"};
    const size_t option_count = sizeof options / sizeof *options;
    char **arguments = calloc(option_count + count + 1, sizeof *arguments);
    if (!arguments)
        return ENOMEM;
    memcpy(arguments, options, sizeof options);
    for (size_t i = 0; i < count; i++)
        arguments[option_count + i] = strrchr(records[i], '/') + 1;

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, folder);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, TOOL ".log", O_WRONLY | O_CREAT | O_TRUNC,
                                     0666);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    const char *own = YOKE_STARPU_PREFIX "/bin/" TOOL;
    const int error =
        posix_spawnp(tool, access(own, X_OK) == 0 ? own : TOOL, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    free(arguments);
    return error;
}

static yoke_status convert(const yoke_recording *recording)
{
    const struct path folder = own_path(recording, "");
    glob_t records;
    pid_t tool = 0;
    const size_t recorded = find_records(recording, &records);
    const int error = recorded ? start_tool(folder.text, records.gl_pathv, recorded, &tool) : 0;
    globfree(&records);
    if (!recorded)
        return YOKE_FAIL(
            YOKE_ERROR_SYSTEM,
            "%s: nothing was recorded; the program must start and shut down a StarPU built with FxT",
            recording->directory);
    if (error)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s: cannot run " TOOL ": %s", folder.text, strerror(error));
    int outcome = 0; /* stays so if the host ignores SIGCHLD */
    while (waitpid(tool, &outcome, 0) < 0 && errno == EINTR)
        continue;
    if (outcome != 0 ||
        rename(own_path(recording, UNFINISHED_PART).text, own_path(recording, PART).text) != 0)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s: " TOOL " could not convert the record; see %s",
                         recording->directory, own_path(recording, TOOL ".log").text);
    return YOKE_OK;
}

/* Each rank's clock starts with its StarPU. Delays make them all read the same at the meeting. */
static yoke_status add_parts(const yoke_recording *recording, struct paje_merger *merger)
{
    double *met_ms = calloc(recording->ranks, sizeof *met_ms), latest_ms = 0;
    yoke_status status = merger && met_ms ? YOKE_OK : out_of_memory(recording->directory);
    for (int rank = 0; met_ms && recording->met && rank < recording->ranks && status == YOKE_OK; rank++) {
        status = paje_meeting_time(rank_path(recording, rank, PART).text, &met_ms[rank]);
        latest_ms = met_ms[rank] > latest_ms ? met_ms[rank] : latest_ms;
    }
    for (int rank = 0; met_ms && rank < recording->ranks && status == YOKE_OK; rank++)
        status = paje_merger_add(merger, rank_path(recording, rank, PART).text, latest_ms - met_ms[rank]);
    free(met_ms);
    return status;
}

static yoke_status merge(const yoke_recording *recording)
{
    yoke_output *output;
    YOKE_TRY(open_trace(recording, &output));
    struct paje_merger *merger = paje_merger_create(yoke_output_stream(output), recording->ranks);
    const yoke_status status = add_parts(recording, merger);
    paje_merger_free(merger);
    if (status == YOKE_OK)
        return yoke_output_commit(output);
    yoke_output_discard(output);
    return YOKE_ERROR_SYSTEM; /* a damaged part is not the user's input */
}

static bool every_rank_has_converted(const yoke_recording *recording)
{
    for (int rank = 0; rank < recording->ranks; rank++)
        if (access(rank_path(recording, rank, PART).text, F_OK) != 0)
            return false;
    return true;
}

yoke_status yoke_recording_finish(yoke_recording *recording)
{
    if (!recording)
        return YOKE_OK;
    environment_restore(&recording->changes);
    yoke_status status = convert(recording);
    if (status == YOKE_OK && every_rank_has_converted(recording))
        status = merge(recording);
    free(recording);
    return status;
}

void yoke_recording_discard(yoke_recording *recording)
{
    if (recording)
        environment_restore(&recording->changes);
    free(recording);
}
