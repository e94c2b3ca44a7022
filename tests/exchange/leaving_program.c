/* Rank 1 leaves in the middle of a step: `leaving_program killed|closes`. */
#include <yoke/yoke.h>

#include <signal.h>
#include <string.h>

static yoke_status train(yoke_runtime *runtime, bool is_killed, yoke_exchange **exchange)
{
    static float values[2][100000];
    const yoke_exchange_layer layers[] = {{values[0], 100000}, {values[1], 100000}};
    YOKE_TRY(yoke_exchange_create(runtime, layers, 2, NULL, exchange));
    for (int step = 0; step < 10; step++) {
        YOKE_TRY(yoke_exchange_begin(*exchange));
        yoke_exchange_ready(*exchange, 0);
        if (step == 4 && yoke_runtime_rank(runtime, NULL) == 1)
            return is_killed ? raise(SIGKILL) : YOKE_OK;
        yoke_exchange_ready(*exchange, 1);
        YOKE_TRY(yoke_exchange_finish(*exchange));
    }
    return YOKE_OK;
}

int main(int argc, char **argv)
{
    yoke_runtime *runtime = NULL;
    yoke_exchange *exchange = NULL;
    yoke_status status =
        yoke_runtime_create(&(yoke_runtime_options){"cpu", .cores = 1, .join_launcher = true}, &runtime);
    if (status == YOKE_OK)
        status = train(runtime, argc > 1 && strcmp(argv[1], "killed") == 0, &exchange);
    if (status != YOKE_OK)
        fprintf(stderr, "%s\n", yoke_error_message());
    yoke_exchange_destroy(exchange);
    yoke_runtime_destroy(runtime);
    return status;
}
