/* Moves an earlier run's results out of a new run's way, and removes them once it has succeeded. */
#include "output_earlier.h"

#include "output.h"

#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#define EARLIER "earlier-run-"
#define NUMBER "+([0-9])"

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

/* Whether a run of this case writes or removes it; without a case, whether any run does. */
static bool is_result(const char *name, const void *context)
{
    const struct flow_case *flow_case = context;
    bool has_forces = !flow_case, has_nusselt = !flow_case;
    for (int group = 0; flow_case && group < flow_case->boundary_count; group++) {
        has_forces |= flow_case->boundaries[group].forces;
        has_nusselt |= flow_case->boundaries[group].nusselt;
    }
    return strcmp(name, "checkpoint.yoke") == 0 || matches("history-" NUMBER "-????????.yoke", name) ||
           strcmp(name, "fields.pvd") == 0 ||
           matches("fields-[0-9][0-9][0-9][0-9][0-9]" NUMBER ".vtu", name) ||
           (strcmp(name, "slice.png") == 0 && (!flow_case || flow_case->output.slice_axis != NO_SLICE)) ||
           (strcmp(name, "probes.csv") == 0 && (!flow_case || flow_case->probe_count > 0)) ||
           (strcmp(name, "forces.csv") == 0 && has_forces) ||
           (strcmp(name, "nusselt.csv") == 0 && has_nusselt);
}

static bool is_snapshot(const char *name, const void *unused)
{
    (void)unused;
    return matches("step-[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]" NUMBER ".npy", name);
}

static bool is_a(mode_t type, const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && (facts.st_mode & S_IFMT) == type;
}

struct move {
    const struct flow_case *flow_case;
    bool (*chosen)(const char *name, const void *flow_case);
    struct path destination;
};

/* What may not be overwritten may not be moved either: an input, or a file that is protected. */
static yoke_status check_result(const char *folder, const char *name, const void *context)
{
    const struct flow_case *flow_case = context;
    const struct path path = format_path("%s/%s", folder, name);
    return is_result(name, flow_case) && is_a(S_IFREG, path.text)
               ? check_output(path.text, (const char *[]){flow_case->output.probes, NULL})
               : YOKE_OK;
}

static yoke_status move_file(const char *folder, const char *name, const void *context)
{
    const struct move *move = context;
    const struct path path = format_path("%s/%s", folder, name);
    if (!move->chosen(name, move->flow_case) || !is_a(S_IFREG, path.text))
        return YOKE_OK;
    YOKE_TRY(make_folder(move->destination.text));
    if (rename(path.text, format_path("%s/%s", move->destination.text, name).text) != 0)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s: cannot move it to %s: %m", path.text,
                         move->destination.text);
    return YOKE_OK;
}

yoke_status earlier_set_aside(const struct flow_case *flow_case, struct path *folder)
{
    const char *directory = flow_case->output.directory;
    if (!is_a(S_IFDIR, directory))
        return YOKE_OK;
    YOKE_TRY(visit_files(directory, check_result, flow_case));
    struct path unused;
    int number = 0;
    do
        unused = format_path("%s/" EARLIER "%d", directory, ++number);
    while (access(unused.text, F_OK) == 0);

    const struct path snapshots = format_path("%s/snapshots", directory);
    yoke_status status = visit_files(directory, move_file, &(struct move){flow_case, is_result, unused});
    if (status == YOKE_OK && flow_case->output.snapshot_steps > 0 && is_a(S_IFDIR, snapshots.text))
        status =
            visit_files(snapshots.text, move_file,
                        &(struct move){flow_case, is_snapshot, format_path("%s/snapshots", unused.text)});
    if (is_a(S_IFDIR, unused.text))
        *folder = unused;
    return status;
}

static yoke_status clear_folder(struct path folder, bool (*chosen)(const char *name, const void *context))
{
    if (!is_a(S_IFDIR, folder.text))
        return YOKE_OK;
    YOKE_TRY(remove_files(folder.text, chosen, NULL));
    rmdir(folder.text);
    return YOKE_OK;
}

static yoke_status discard_run(const char *directory, const char *name, const void *unused)
{
    (void)unused;
    if (!matches(EARLIER NUMBER, name))
        return YOKE_OK;
    YOKE_TRY(clear_folder(format_path("%s/%s/snapshots", directory, name), is_snapshot));
    return clear_folder(format_path("%s/%s", directory, name), is_result);
}

yoke_status earlier_discard(const char *directory)
{
    return visit_files(directory, discard_run, NULL);
}
